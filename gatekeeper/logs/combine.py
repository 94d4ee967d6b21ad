"""One reading of a job, out of those of its steps' logs and its test reports."""

from dataclasses import replace

from gatekeeper.gate.findings import Finding, Kind, Progress, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.names import pair_names
from gatekeeper.logs.reports import only_names


def combine(*readings: Reading) -> Reading:
    """Logs keep their order and their fingerprints; reports add what the logs do not say."""
    logs = [reading for reading in readings if not reading.from_report]
    reports = [reading for reading in readings if reading.from_report]
    findings = _with_reports(_distinct(logs), _distinct(reports)) if reports else _distinct(logs)
    has_errors = bool(reports) and not any(map(only_names, findings))
    return Reading(
        findings=tuple(sorted(findings, key=lambda finding: finding.consequence)),
        progress=_progress(readings),
        failed_step=next((r.failed_step for r in readings if r.failed_step), None),
        partial=_partial(readings, has_errors=has_errors),
        from_report=bool(reports) and not logs,
        workloads=tuple(each for reading in logs for each in reading.workloads),
    )


def _partial(readings: tuple[Reading, ...], *, has_errors: bool) -> str | None:
    """Reports can make up for the errors that a log leaves out, and for nothing else."""
    reasons = [reading.partial for reading in readings if reading.partial]
    names_only = limits.NAMES_ONLY if reasons and not has_errors else None
    return next((reason for reason in reasons if reason != limits.NAMES_ONLY), names_only)


def _progress(readings: tuple[Reading, ...]) -> Progress:
    seen = {reading.progress for reading in readings}
    if Progress.STOPPED_EARLY in seen:
        return Progress.STOPPED_EARLY
    if Progress.FINISHED not in seen:
        return Progress.NO_TESTS_SEEN
    # Tests that ended elsewhere don't vouch for a step that broke before it could run any.
    untested = (r.kind for r in readings if r.progress is Progress.NO_TESTS_SEEN)
    return Progress.STOPPED_EARLY if {Kind.BUILD, Kind.INFRA} & set(untested) else Progress.FINISHED


def _distinct(readings: list[Reading]) -> list[Finding]:
    first: dict[tuple[str, bool], Finding] = {}
    for reading in readings:
        for finding in reading.findings:
            first.setdefault((finding.fingerprint, finding.consequence), finding)
    return list(first.values())


def _with_reports(logged: list[Finding], reported: list[Finding]) -> list[Finding]:
    places = [at for at, finding in enumerate(logged) if finding.test and not finding.consequence]
    pairs = pair_names(
        [finding.test or "" for finding in reported], [logged[at].test or "" for at in places]
    )
    for index, partner in pairs.items():
        at = places[partner]
        if only_names(logged[at]) and not only_names(reported[index]):
            logged[at] = replace(reported[index], line=logged[at].line)
    return logged + [finding for index, finding in enumerate(reported) if index not in pairs]
