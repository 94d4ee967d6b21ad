"""A project's own rules. Their patterns go to RE2 alone, and get a share of time."""

import time
from collections.abc import Iterator, Sequence

import re2

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import LogRule
from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.rules.rule import Role, Rule
from gatekeeper.logs.window import Window

PIECE = 32 * 1024
# A fast pattern is never cut short, however long the log: each byte earns this much more time.
SECONDS_PER_BYTE = 5e-8


def check_rule(pattern: str) -> None:
    """Raises GatekeeperError unless the pattern can serve as a rule."""
    if _compile(pattern).search(b""):
        raise GatekeeperError(
            f"The log rule {pattern!r} matches an empty line. Name the text that it must find."
        )


def _compile(pattern: str) -> "re2._Regexp":
    if len(pattern) > limits.RULE_LENGTH:
        raise GatekeeperError(
            f"A log rule's pattern is over {limits.RULE_LENGTH} characters long. Shorten it."
        )
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(f"(?m){pattern}".encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")
        raise GatekeeperError(
            f"The log rule {pattern!r} is not a valid RE2 pattern ({reason}). "
            "Correct it; RE2 has no look-around and no back-references."
        ) from None


class PolicyRules:
    def __init__(self, rules: Sequence[LogRule]) -> None:
        self._rules = [
            (_compile(rule.pattern), Rule("", rule.pattern, Role.FAILURE, rule.kind))
            for rule in rules
        ]
        self._seconds = limits.RULE_SECONDS

    def find(self, window: Window, start: int, end: int) -> dict[int, tuple[bytes, Rule]]:
        """The lines that match, by where they start. Raises LimitReached."""
        found: dict[int, tuple[bytes, Rule]] = {}
        while self._rules and start < end:
            stop = window.line_end(start + PIECE, end)
            text = b"\n".join(map(clean, window.data[start:stop].splitlines()))
            self._seconds += len(text) * SECONDS_PER_BYTE
            for pattern, rule in self._rules:
                if self._search(pattern, rule, text):
                    for at, line in window.after(start, stop):
                        if at not in found and self._search(pattern, rule, line):
                            found[at] = (line, rule)
            start = stop
        return found

    def _search(self, pattern: "re2._Regexp", rule: Rule, text: bytes) -> bool:
        began = time.thread_time()
        found = any(
            pattern.search(text, at, at + 2 * PIECE) for at in self._starts(text, rule, began)
        )
        self._seconds -= time.thread_time() - began
        return found

    def _starts(self, text: bytes, rule: Rule, began: float) -> Iterator[int]:
        for at in range(0, len(text), PIECE):
            if time.thread_time() - began > self._seconds:
                raise limits.LimitReached(f"the policy's log rule {rule.example!r} is too slow")
            yield at
