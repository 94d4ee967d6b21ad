"""The short messages that a CI service attaches to a job: annotations, and a timeline's issues."""

from collections.abc import Sequence
from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.combine import combine
from gatekeeper.logs.fingerprint import make_finding
from gatekeeper.logs.message import as_text, gist, place
from gatekeeper.logs.rules import classify
from gatekeeper.logs.rules.rule import Role

NOTE_LINES = 50
# A cancellation accompanies time-outs and lost runners, so it is the cause only when alone.
_LATER = {Kind.CANCELLED: 1, Kind.UNKNOWN: 2}


def read_notes(messages: Sequence[str]) -> Reading:
    """A finding's line is the number of its message. Notes diagnose; they prove no progress."""
    findings: list[Finding] = []
    after_infra = False
    for number, message in enumerate(messages[: limits.FINDINGS], 1):
        if finding := _read_note(number, message):
            follows = after_infra and finding.kind is Kind.UNKNOWN
            findings.append(replace(finding, consequence=True) if follows else finding)
            after_infra |= finding.kind is Kind.INFRA
    findings.sort(key=lambda finding: _LATER.get(finding.kind, 0))
    partial = f"there are over {limits.FINDINGS} notes" if len(messages) > limits.FINDINGS else None
    return combine(Reading(tuple(findings), partial=partial))


def _read_note(number: int, message: str) -> Finding | None:
    raw = message.encode(errors="replace").splitlines()[:NOTE_LINES]
    lines = [line for line in map(clean, raw) if line]
    if not lines:
        return None
    rules = [classify(line) for line in lines]
    if rules[0] and rules[0].role is Role.NOTICE:
        return None
    kinds = (rule.kind for rule in rules if rule and rule.kind is not Kind.UNKNOWN)
    texts = [as_text(line) for line in lines]
    path, path_line = place(texts)
    return make_finding(
        number,
        next(kinds, Kind.UNKNOWN),
        texts[0],
        "\n".join(gist(texts)) or texts[0],
        consequence=all(rule and rule.role is Role.CONSEQUENCE for rule in rules),
        excerpt="\n".join(texts),
        path=path,
        path_line=path_line,
    )
