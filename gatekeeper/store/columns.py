"""The metadata that all tables share, and column types that behave alike on both databases."""

import json
import re
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

# Alembic can alter only the constraints that have names.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    }
)

# 64 bits on both. SQLite numbers rows itself only in a column that is called INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff\uffff]")
_ESCAPED = re.compile(r"\uffff([0-9a-f]{4})")


def utc_now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is not None and value.tzinfo is None:
            raise ValueError("a stored time needs a time zone")
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and as_utc(value)


def as_utc(stored: datetime) -> datetime:
    """SQLite keeps no zone, and PostgreSQL answers in the session's."""
    return stored.astimezone(UTC) if stored.tzinfo else stored.replace(tzinfo=UTC)


class Text(sa.TypeDecorator[str]):
    """Any Python string. NULs and lone surrogates are kept as U+FFFF and four hex digits."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _UNSTORABLE.sub(lambda found: f"\uffff{ord(found[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


class Json(sa.TypeDecorator[object]):
    """A value of any type that pydantic knows, kept as text because JSONB refuses NULs."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @cached_property
    def _adapter(self) -> TypeAdapter[object]:
        return TypeAdapter(self.shape)

    def process_bind_param(self, value: object, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        # Pydantic's own JSON writer and reader refuse lone surrogates.
        return json.dumps(self._adapter.dump_python(value, mode="json"), separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> object:
        return None if value is None else self._adapter.validate_python(json.loads(value))
