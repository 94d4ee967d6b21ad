"""A log's reading, as `gatekeeper explain` prints it."""

import json

import click

from gatekeeper.cli.terminal import inert
from gatekeeper.gate.findings import Finding, Progress, Reading

# The log to compare with: its path and its reading.
Known = tuple[str, Reading] | None

LISTED = 15
_PROGRESS = {
    Progress.FINISHED: "The tests ran to the end.",
    Progress.STOPPED_EARLY: "The run stopped early, so it may hide other failures.",
    Progress.NO_TESTS_SEEN: "No test run was seen in what failed.",
}


def as_json(path: str, reading: Reading, known: Known) -> str:
    findings = [_finding_fields(finding) for finding in reading.findings]
    fields: dict[str, object] = {
        "log": path,
        "kind": reading.kind,
        "progress": reading.progress,
        "failed_step": reading.failed_step,
        "partial": reading.partial,
        "findings": findings,
    }
    if known:
        new = _new(reading, known[1])
        for finding in findings:
            finding["new"] = finding["fingerprint"] in new
        fields |= {"against": known[0], "explained": _explained(reading, known[1])}
    return json.dumps(fields)


def for_person(path: str, reading: Reading, known: Known, *, show_all: bool) -> str:
    new = _new(reading, known[1]) if known else None
    causes = sorted(reading.causes, key=lambda f: bool(new) and f.fingerprint not in (new or ()))
    lines = [click.style(_plain(_headline(path, reading)), bold=True)]
    shown = causes if show_all else causes[:LISTED]
    for rank, finding in enumerate(shown):
        lines += _finding_lines(finding, new, with_excerpt=show_all or rank == 0)
        if rank == 0 and len(shown) > 1:
            lines += ["", "Also:"]
    if len(causes) > len(shown):
        lines.append(f"  … and {len(causes) - len(shown)} more; --all shows them.")
    if show_all or not causes:
        lines += [
            _plain(f"  line {f.line} (a consequence): {f.text}")
            for f in reading.findings
            if f.consequence
        ]
    if causes:
        lines += ["", _PROGRESS[reading.progress]]
    if reading.partial:
        lines.append(_plain(f"This reading is partial, and excuses nothing: {reading.partial}."))
    if known:
        lines.append(_plain(_comparison(reading, *known)))
    return "\n".join(lines) + "\n"


def _finding_fields(finding: Finding) -> dict[str, object]:
    return {
        "line": finding.line,
        "kind": finding.kind,
        "test": finding.test,
        "text": finding.text,
        "fingerprint": finding.fingerprint,
        "consequence": finding.consequence,
        "excerpt": finding.excerpt,
        "path": finding.path,
        "path_line": finding.path_line,
    }


def _new(reading: Reading, known: Reading) -> frozenset[str]:
    return reading.fingerprints - known.fingerprints


def _explained(reading: Reading, known: Reading) -> bool:
    return bool(reading.causes) and not reading.partial and not _new(reading, known)


def _headline(path: str, reading: Reading) -> str:
    step = f' in the step "{reading.failed_step}"' if reading.failed_step else ""
    if not (count := len(reading.causes)):
        return f"{path}: no cause of failure found{step}"
    return f"{path}: {count} {'finding' if count == 1 else 'findings'}{step}"


def _finding_lines(
    finding: Finding, new: frozenset[str] | None, *, with_excerpt: bool
) -> list[str]:
    mark = ""
    if new is not None:
        mark = (
            click.style("new   ", fg="red", bold=True) if finding.fingerprint in new else "known "
        )
    lines = [f"  {mark}line {finding.line} ({finding.kind}): {_plain(finding.text)}"]
    if with_excerpt:
        if finding.path:
            lines.append(
                _plain(
                    f"    at {finding.path}"
                    + (f":{finding.path_line}" if finding.path_line else "")
                )
            )
        if finding.excerpt != finding.text:
            lines += [f"    | {_plain(line)}" for line in finding.excerpt.split("\n")]
    return lines


def _comparison(reading: Reading, path: str, known: Reading) -> str:
    if new := len(_new(reading, known)):
        caveat = f" That reading is partial: {known.partial}." if known.partial else ""
        return (
            f"{new} of {len(reading.causes)} {'is' if new == 1 else 'are'} not in {path}.{caveat}"
        )
    if _explained(reading, known):
        return f"Nothing is new: every finding is also in {path}."
    return f"That is too little to say whether {path} explains it."


def _plain(text: str) -> str:
    """A log's text can't move the cursor, or reorder what the terminal shows."""
    return inert(text.replace("\n", " "))
