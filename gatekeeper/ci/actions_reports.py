"""JUnit reports from a workflow run's artifacts, which name neither their job nor its attempt."""

import io
import re
import threading
from collections.abc import Iterable, Iterator, Set
from datetime import datetime

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.gate.findings import Reading
from gatekeeper.gate.runs import Job, Outcome, Run
from gatekeeper.github.actions import Actions, Artifact
from gatekeeper.github.errors import Refused
from gatekeeper.github.parallel import in_parallel
from gatekeeper.logs import read_reports_zip

MAX_ARTIFACT_BYTES = 20 * 2**20
MAX_ARTIFACTS_PER_JOB = 10
_REPORT_NAME = re.compile(r"unit|test|report|result|surefire|xml", re.IGNORECASE)
_UPLOADED = re.compile(rb"Artifact ID is (\d{1,20})\s")
_OVERLAP = 64


def note_uploads(log: Iterable[bytes], uploads: set[int]) -> Iterator[bytes]:
    """Pass a log through, collecting the ids that actions/upload-artifact prints."""
    tail = b""
    for chunk in log:
        window = tail + chunk
        uploads.update(map(int, _UPLOADED.findall(window)))
        tail = window[-_OVERLAP:]
        yield chunk


class Reports:
    def __init__(self, actions: Actions) -> None:
        self._actions = actions
        self._locks: dict[str, threading.Lock] = {}
        self._listed: dict[str, tuple[Run, list[Artifact]]] = {}

    def of(self, run: Run, job: Job, uploads: Set[int]) -> list[Reading]:
        """What the reports that are certainly this execution's say."""
        if not uploads and not _ran_alone_at_its_end(run, job):
            return []
        own = [
            artifact
            for artifact in self._artifacts(run)
            if _may_hold_reports(artifact)
            and (artifact.id in uploads if uploads else _only_uploader(run, artifact) == job.id)
        ]
        if len(own) > MAX_ARTIFACTS_PER_JOB:
            return [Reading(partial=f"it uploaded over {MAX_ARTIFACTS_PER_JOB} test reports")]
        # A report of passes alone is left out: it may be from a step before the one that failed.
        readings = in_parallel(self._read, own)
        return [each for each in readings if each and (each.findings or each.partial)]

    def _artifacts(self, run: Run) -> list[Artifact]:
        """One listing serves all of a run's failures, for as long as the run is unchanged."""
        with self._locks.setdefault(run.id, threading.Lock()):
            seen, artifacts = self._listed.get(run.id, (None, []))
            if seen != run:
                try:
                    artifacts = self._actions.artifacts(int(run.id))
                except Refused:
                    artifacts = []
                self._listed[run.id] = (run, artifacts)
            return artifacts

    def _read(self, artifact: Artifact) -> Reading | None:
        archive = io.BytesIO()
        try:
            for chunk in self._actions.artifact_zip(artifact.id):
                archive.write(chunk)
                if archive.tell() > MAX_ARTIFACT_BYTES:
                    return None
            archive.seek(0)
            return read_reports_zip(archive)
        except Unavailable:
            raise
        except GatekeeperError:
            # It has expired, or is no archive of reports.
            return None


def _may_hold_reports(artifact: Artifact) -> bool:
    small = artifact.size_in_bytes <= MAX_ARTIFACT_BYTES
    return small and not artifact.expired and bool(_REPORT_NAME.search(artifact.name))


def _ran_alone_at_its_end(run: Run, job: Job) -> bool:
    return _running_at(run, job.finished_at) == [job.id]


def _only_uploader(run: Run, artifact: Artifact) -> str | None:
    running = _running_at(run, artifact.created_at)
    return running[0] if len(running) == 1 else None


def _running_at(run: Run, moment: datetime | None) -> list[str]:
    return [
        job.id
        for job in run.jobs
        if moment
        and job.started_at
        and job.outcome is not Outcome.SKIPPED
        and job.started_at <= moment <= (job.finished_at or moment)
    ]
