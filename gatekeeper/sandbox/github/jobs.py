"""An Actions job: a check run that also has steps and a log."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.github.checks import Annotation, CheckRun

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.runs import Run

STEPS = ("Checkout", "Build", "Run tests")
SET_UP, CLEAN_UP = "Set up job", "Complete job"
CANCELED = "The operation was canceled."


class Planned(NamedTuple):
    needs: tuple[str, ...] = ()
    steps: tuple[str, ...] = STEPS
    # The job has `if: always()`, so it runs even after a job that it needs has failed.
    always: bool = False


@dataclass(eq=False, slots=True, kw_only=True)
class Job(CheckRun):
    run: Run = field(repr=False)
    attempt: int
    steps: tuple[str, ...]
    stopped_at: str | None = None
    output: str | bytes = field(default="", repr=False)
    uploads: tuple[int, ...] = ()
    log_expired: bool = False

    @property
    def html_url(self) -> str:
        return f"{self.run.html_url}/job/{self.id}"

    @property
    def step_results(self) -> list[tuple[str, str, str | None]]:
        """Each step's name, status and conclusion."""
        names = (SET_UP, *self.steps)
        if self.conclusion == "skipped" or self.status == "queued":
            return []
        if self.status != "completed":
            done = [(name, "completed", "success") for name in names[:-1]]
            return [*done, (names[-1], "in_progress", None)]
        stop = names.index(self.stopped_at) if self.stopped_at else len(names)
        ended = "failure" if self.conclusion == "failure" else "cancelled"
        conclusions = ["success"] * stop + [ended] + ["skipped"] * len(names)
        results = [*zip(names, conclusions, strict=False), (CLEAN_UP, "success")]
        return [(name, "completed", conclusion) for name, conclusion in results]

    @property
    def log(self) -> bytes:
        """Bytes are served as given. Text is framed as the runner would frame it."""
        if isinstance(self.output, bytes):
            return self.output
        is_checked_out = self.stopped_at not in (SET_UP, self.steps[0]) or len(self.steps) == 1
        checkout = logs.checkout(self.run.checked_out) if is_checked_out else ""
        parts = (logs.RUNNER_BANNER, checkout, self.output, *map(logs.upload, self.uploads))
        lines = [line for part in parts if part for line in part.removesuffix("\n").split("\n")]
        stamp = f"{self.started_at:%Y-%m-%dT%H:%M:%S}"
        stamped = (f"{stamp}.{number:07}Z {line}\n" for number, line in enumerate(lines))
        return "".join(stamped).encode("utf-8-sig")

    def succeed(self, log: str | bytes | None = None) -> None:
        self._end("success", logs.pytest_success() if log is None else log, None, ())

    def fail(
        self,
        log: str | bytes | None = None,
        *,
        step: str | None = None,
        annotations: Iterable[Annotation] = (),
    ) -> None:
        """Fail at a step, by default the last. The steps after it are skipped."""
        log = logs.pytest_failure() if log is None else log
        errors = re.findall(r"^##\[error\](.*)", log, re.M) if isinstance(log, str) else []
        self._end("failure", log, step or self.steps[-1], tuple(annotations) or errors[:10])

    def cancel(self, reason: str | None = None, log: str = "") -> None:
        annotations = [reason, CANCELED] if reason else [CANCELED]
        self._end("cancelled", f"{log}##[error]{CANCELED}\n", self.steps[-1], annotations)

    def time_out(self, minutes: int = 360, log: str = "") -> None:
        # Actions reports a time-out as a cancellation. Only the annotation tells them apart.
        self.cancel(f"The job has exceeded the maximum execution time of {minutes}m0s", log)

    def skip(self) -> None:
        self._end("skipped", b"", None, ())

    def expire_log(self) -> None:
        self.log_expired = True

    def announce(self, action: str, by: str | None = None, **extra: object) -> None:
        CheckRun.announce(self, action, by, **extra)
        self.run.announce_job(self)

    def _end(
        self, conclusion: str, log: str | bytes, step: str | None, annotations: Iterable[Annotation]
    ) -> None:
        with self.github.change():
            if step and step not in (SET_UP, *self.steps):
                self.steps = (*self.steps[:-1], step)
            self.output, self.stopped_at, self.annotations = log, step, ()
            self.complete(conclusion, annotations)
