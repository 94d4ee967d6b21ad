"""Structured logs that follow an event to its job, and the queue's figures for Prometheus."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import lru_cache

import structlog
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import SecretStr

from gatekeeper.errors import GatekeeperError
from gatekeeper.settings import Settings
from gatekeeper.store import queue
from gatekeeper.store.database import Database

# Shorter than this, a secret would be found in ordinary words.
SHORTEST_HIDDEN = 8
_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GITHUB_TOKEN = r"\b(?:gh[opsur]|github_pat)_[\w.-]{20,}"
_URL_PASSWORD = r"(?<=://)[^/\s@]{0,200}:[^/\s@]{1,500}(?=@)"
_AUTHORIZATION = r"(?<=\bBasic )[\w+/=]{20,}|(?<=\bBearer )[\w.~+/=-]{20,}"


def configure_logging(settings: Settings | None = None) -> None:
    """Log to standard error, ours and the libraries' alike: as JSON, unless it is a terminal."""
    level = logging.getLevelNamesMapping()[settings.log_level.upper() if settings else "INFO"]
    common: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(common, settings))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    # github3.py logs each request's arguments, and waitress warns of every burst.
    for chatty in ("alembic", "github3", "rq", "urllib3", "waitress.queue"):
        logging.getLogger(chatty).setLevel(logging.ERROR)


class _Formatter(structlog.stdlib.ProcessorFormatter):
    def __init__(self, common: list[structlog.typing.Processor], settings: Settings | None) -> None:
        renderer = (
            structlog.dev.ConsoleRenderer(
                colors=False,
                repr_native_str=True,
                exception_formatter=structlog.dev.plain_traceback,
            )
            if sys.stderr.isatty()
            else structlog.processors.JSONRenderer()
        )
        super().__init__(
            processors=[self.remove_processors_meta, renderer], foreign_pre_chain=common
        )
        self._settings = settings
        # Those of the CI providers are read from the environment, site by site.
        self._tokens = tuple(
            value.strip() for name, value in os.environ.items() if "_TOKEN" in name
        )

    def format(self, record: logging.LogRecord) -> str:
        settings = self._settings
        # The set-up page can add the App's secrets at any time.
        with suppress(GatekeeperError):
            settings = settings and settings.current()
        line = _secrets(settings, self._tokens).sub("[hidden]", super().format(record))
        return _TERMINAL_CONTROLS.sub("?", line)


@lru_cache(maxsize=4)
def _secrets(settings: Settings | None, tokens: tuple[str, ...]) -> re.Pattern[str]:
    known = [each.get_secret_value() for _, each in settings or () if isinstance(each, SecretStr)]
    spellings = {
        re.escape(spelling)
        for secret in (*known, *tokens)
        if len(secret) >= SHORTEST_HIDDEN
        for spelling in (secret, json.dumps(secret)[1:-1])
    }
    longest_first = sorted(spellings, key=len, reverse=True)
    return re.compile("|".join([*longest_first, _GITHUB_TOKEN, _URL_PASSWORD, _AUTHORIZATION]))


def following(delivery: str | None) -> AbstractContextManager[None]:
    """Name a webhook's delivery in every line that is logged inside the block."""
    return structlog.contextvars.bound_contextvars(delivery=delivery)


def queue_metrics(database: Database) -> Collector:
    return _QueueCollector(database)


class _QueueCollector(Collector):
    """Reads SQL at each scrape, so that any web process answers for all workers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._database.reading() as conn:
            figures = queue.figures(conn)
        for name, meaning, value in (
            ("lag_seconds", "How long the oldest due task has waited.", figures.lag_seconds),
            ("due", "Tasks that wait for a worker.", figures.due),
            ("running", "Tasks that a worker holds.", figures.running),
            ("failing", "Tasks whose last run failed.", figures.failing),
            ("scheduled", "Tasks that are due later.", figures.scheduled),
        ):
            yield GaugeMetricFamily(f"gatekeeper_queue_{name}", meaning, value)
