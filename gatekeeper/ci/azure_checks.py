"""Tells from names and links which pipeline, build and job each of Azure's checks stands for."""

import re
from collections.abc import Collection, Sequence

from gatekeeper.ci.copies import oldest_first
from gatekeeper.ci.provider import Report
from gatekeeper.gate.grouping import grouped

BUILD_ID = re.compile(r"[?&]buildId=([0-9]{1,12})\b", re.IGNORECASE)
JOB_ID = re.compile(r"[?&](?:jobId|j)=([^&]*)", re.IGNORECASE)


def split_names(reports: Sequence[Report]) -> dict[str, tuple[str, str]]:
    """Each name's pipeline and job. The job is empty for a pipeline's own check."""
    names = {report.name for report in reports}
    of_jobs = {report.name for report in reports if JOB_ID.search(report.url)}
    # Both parts of `Pipeline (Job)` may hold brackets, so the pipeline's own check shows the seam.
    wholes = [
        name
        for name in names - of_jobs
        if any(other.startswith(f"{name} (") for other in names) or not name.endswith(")")
    ]
    return {name: (name, "") if name in wholes else _split(name, wholes) for name in names}


def _split(name: str, wholes: Collection[str]) -> tuple[str, str]:
    owners = [whole for whole in wholes if name.startswith(f"{whole} (")]
    seam = len(max(owners, key=len)) + 1 if owners else _last_bracket(name)
    job = name[seam + 1 : -1]
    # Azure itself names a repository's second pipeline `owner.repo (1)`.
    if seam < 2 or not name.endswith(")") or job.isdecimal():
        return name, ""
    return name[:seam].rstrip(), job


def _last_bracket(name: str) -> int:
    """Where the bracket opens that the name's last character closes."""
    depth = 0
    for place in reversed(range(len(name))):
        depth += {")": 1, "(": -1}.get(name[place], 0)
        if depth == 0:
            return place
    return 0


def by_build(reports: Sequence[Report]) -> list[list[Report]]:
    names = split_names(reports)
    wholes = [report for report in oldest_first(reports) if not names[report.name][1]]
    builds = {_build(report) for report in wholes}
    newest = {report.name: _build(report) for report in wholes}

    def key(report: Report) -> tuple[str, str]:
        pipeline, build = names[report.name][0], _build(report)
        if build in builds or JOB_ID.search(report.url):
            return pipeline, build
        # Its link places it in no known build, so it goes with its pipeline's check.
        return pipeline, newest.get(pipeline, build)

    return list(grouped(reports, key).values())


def _build(report: Report) -> str:
    number = BUILD_ID.search(report.url)
    return f"{report.url.partition('?')[0].lower()}?{number[1]}" if number else ""
