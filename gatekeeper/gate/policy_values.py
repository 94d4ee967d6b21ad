"""What each key of the policy may hold."""

import datetime
import re
import zoneinfo
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gatekeeper.gate.findings import Kind, LogRule
from gatekeeper.gate.policy import Policy, Reruns, Slack
from gatekeeper.gate.user_patterns import BadPattern, compile_pattern, ordinary_lines_matched

MAX_ENTRIES = 200
MAX_TEXT = 1000

KeyPath = tuple[str | int, ...]
Reader = Callable[[object, KeyPath], object]


class BadValue(Exception):
    """`problem` follows the key's name. `known` is set where the key is not one of that table's."""

    def __init__(self, path: KeyPath, problem: str, known: "Table | None" = None) -> None:
        super().__init__(problem)
        self.path = path
        self.problem = problem
        self.known = known


def shown(value: object) -> str:
    """A value from the file, short and on one line."""
    text = repr(value)
    return text if len(text) <= 60 else text[:59] + "…"


@dataclass(frozen=True)
class Table:
    build: Callable[..., object]
    readers: Mapping[str, Reader]

    def __call__(self, value: object, path: KeyPath) -> Any:
        if not isinstance(value, dict):
            raise BadValue(path, f"must be a table, with keys such as {next(iter(self.readers))}.")
        for key in value:
            if key not in self.readers:
                raise BadValue((*path, key), "is not a setting.", self)
        return self.build(**{key: self.readers[key](value[key], (*path, key)) for key in value})


def _verbatim(value: object, path: KeyPath) -> str:
    if not isinstance(value, str):
        raise BadValue(path, f"must be text, not {shown(value)}. Put it in quotes.")
    if not value.strip():
        raise BadValue(path, "holds empty text. Fill it in or remove it.")
    if len(value) > MAX_TEXT:
        raise BadValue(path, f"holds text of over {MAX_TEXT} characters. Shorten it.")
    return value


def _text(value: object, path: KeyPath) -> str:
    return _verbatim(value, path).strip()


def _flag(value: object, path: KeyPath) -> bool:
    if not isinstance(value, bool):
        raise BadValue(path, f"must be true or false, without quotes, not {shown(value)}.")
    return value


def _number(low: int, high: int) -> Reader:
    def read(value: object, path: KeyPath) -> int:
        if type(value) is not int or not low <= value <= high:
            raise BadValue(path, f"must be a whole number from {low} to {high}, without quotes.")
        return value

    return read


def _choice(*choices: str) -> Reader:
    def read(value: object, path: KeyPath) -> str:
        word = _text(value, path).lower()
        for choice in choices:
            if choice == word:
                return choice
        raise BadValue(path, f"can't be {shown(value)}. Use one of {', '.join(choices)}.")

    return read


def _list(read_entry: Reader) -> Callable[[object, KeyPath], tuple[object, ...]]:
    def read(value: object, path: KeyPath) -> tuple[object, ...]:
        if not isinstance(value, list):
            return (read_entry(value, path),)
        if len(value) > MAX_ENTRIES:
            raise BadValue(path, f"has over {MAX_ENTRIES} entries. Shorten it.")
        entries = (read_entry(entry, (*path, index)) for index, entry in enumerate(value))
        return tuple(dict.fromkeys(entries))

    return read


def _branch_pattern(value: object, path: KeyPath) -> str:
    pattern = _text(value, path).removeprefix("refs/heads/")
    # Such a pattern would match no branch, and so leave the release ungated without a word.
    if re.search(r"[\s,?\[\\^~:]|^!|\$$", pattern):
        raise BadValue(
            path,
            f"holds {shown(pattern)}, which is no branch's name. "
            "Give each name its own entry; only * is a wildcard.",
        )
    return pattern


def _branches(value: object, path: KeyPath) -> tuple[object, ...]:
    if value == []:
        raise BadValue(path, "is empty. Name a branch, or remove it to gate the usual spellings.")
    return _list(_branch_pattern)(value, path)


def _branch(value: object, path: KeyPath) -> str:
    name = _branch_pattern(value, path)
    if "*" in name:
        raise BadValue(path, f"takes no wildcard. Write out the branches of {shown(name)}.")
    return name


def _login(value: object, path: KeyPath) -> str:
    login = _text(value, path).removeprefix("@")
    if not re.fullmatch(r"[\w.-]+(\[bot\])?", login, re.ASCII):
        raise BadValue(path, f"holds {shown(login)}. List GitHub logins one by one, not teams.")
    return login


def _label_template(value: object, path: KeyPath) -> str:
    template = _text(value, path)
    rest, placeholders = re.subn(r"\{(branch|version)\}", "", template)
    if not placeholders or "{" in rest or "}" in rest:
        raise BadValue(
            path, f"holds {shown(template)}. Use {{branch}} or {{version}}, and no other braces."
        )
    return template


def _time(value: object, path: KeyPath) -> datetime.time:
    if isinstance(value, datetime.time):
        return value
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value).strip()):
        return datetime.time(int(clock[1]), int(clock[2]))
    raise BadValue(path, f'must be a 24-hour time such as "09:00", not {shown(value)}.')


def _timezone(value: object, path: KeyPath) -> str:
    name = _text(value, path)
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValue(
            path, f'must be an IANA name such as "Europe/Berlin", not {shown(name)}.'
        ) from None
    return name


def _rule_pattern(value: object, path: KeyPath) -> str:
    pattern = _verbatim(value, path)
    try:
        ordinary = ordinary_lines_matched(compile_pattern(pattern).search)
    except BadPattern as error:
        raise BadValue(path, f"{error}") from None
    # A project may well count one such line, a warning for instance, as a failure.
    if len(ordinary) > 2:
        raise BadValue(path, f"matches ordinary lines, such as {shown(ordinary[-1])}. Narrow it.")
    return pattern


def _log_rule(value: object, path: KeyPath) -> LogRule:
    keys = _LOG_RULE(value, path)
    if "pattern" not in keys:
        raise BadValue(path, "has a rule with no `pattern`. Add one.")
    if "example" in keys and not compile_pattern(keys["pattern"]).search(keys["example"]):
        raise BadValue((*path, "example"), "is not matched by its pattern. Correct one of them.")
    return LogRule(keys["pattern"], keys.get("kind", Kind.UNKNOWN))


_LOG_RULE = Table(dict, {"pattern": _rule_pattern, "kind": _choice(*Kind), "example": _verbatim})

POLICY = Table(
    Policy,
    {
        "branches": _branches,
        "required": _list(_text),
        "ignore": _list(_text),
        "managers": _list(_login),
        "sources": _list(_branch),
        "mode": _choice("enforce", "observe"),
        "require_request": _flag,
        "require_up_to_date": _flag,
        "second_person": _flag,
        "frozen": _list(_branch_pattern),
        "deadline_hours": _number(1, 24 * 30),
        "start_deadline_minutes": _number(1, 60 * 24 * 7),
        "baseline_days": _number(1, 365),
        "waiver_days": _number(1, 365),
        "known_issue_label": _text,
        "blocker_labels": _list(_text),
        "request_labels": _list(_label_template),
        "manual_steps": _list(_text),
        "reruns": Table(
            Reruns,
            {
                "per_job": _number(0, 10),
                "per_pull": _number(0, 1000),
                "per_day": _number(0, 10_000),
            },
        ),
        "slack": Table(Slack, {"channel": _text, "time": _time, "timezone": _timezone}),
        "log_rules": _list(_log_rule),
    },
)
