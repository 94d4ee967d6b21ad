"""The demo's repository with its past, and how its pipelines behave."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from gatekeeper.sandbox import GitHub, PullRequest, Repository, Run
from gatekeeper.sandbox.providers import Azure, Jenkins
from gatekeeper.sandbox.providers.builds import Build
from gatekeeper.sandbox.stories import failures
from gatekeeper.sandbox.stories.source import CHANGES, first_files

RELEASE, OLD_RELEASE = "rel-1.19.0", "rel-1.18.0"
REQUEST_LABEL = "release:1.19.0"
CPU, WINDOWS, AZURE, JENKINS = "Linux CPU", "Windows", "amd-gpu-training", "gpu-tests"
HOURS_BETWEEN_CHANGES = 6
RERUN_SECONDS = 3


class Pipelines(NamedTuple):
    """Those that every PR gets."""

    cpu: Run
    windows: Run
    azure: Build
    jenkins: Build

    def finish(self, cpu_failures: dict[str, str] | None = None) -> None:
        self.cpu.finish(cpu_failures)
        finish(self.windows, self.azure, self.jenkins)


class Project:
    def __init__(self, repo: Repository, azure: Azure, jenkins: Jenkins) -> None:
        self.repo, self.azure, self.jenkins = repo, azure, jenkins
        self.landed: dict[str, PullRequest] = {}
        self.pulls: dict[str, PullRequest] = {}
        self.pace = 0.0
        self._timers: list[threading.Timer] = []
        self._cut_releases()
        self._land_changes()
        self._pick_first_round()
        self._open_issues()
        repo.github.advance(seconds=-repo.github.shift.total_seconds())
        repo.on_rerun = self._answer_rerun
        azure.on_rerun = jenkins.on_rerun = lambda build: self._soon(build.finish)

    @staticmethod
    def create_repository(github: GitHub) -> Repository:
        github.advance(days=-60)
        return github.create_repo("acme/runtime", first_files())

    def close(self) -> None:
        for timer in self._timers:
            timer.cancel()
            timer.join()

    def open_pull(self, name: str, *changes: str, title: str | None = None) -> PullRequest:
        picks = [self.landed[change] for change in changes]
        pull = self.pulls[name] = self.repo.open_pr(
            RELEASE,
            title or f"[1.19.0] {picks[0].title}",
            picks=picks,
            body="Cherry-picks:\n" + "".join(f"\n- #{each.number} {each.title}" for each in picks),
            branch=f"pick/{name.replace(' ', '-')}",
        )
        return pull

    def start_ci(self, pull: PullRequest) -> Pipelines:
        return Pipelines(
            pull.start_run(CPU),
            pull.start_run(WINDOWS),
            self.azure.start(AZURE, ["Train on MI300", "Unit tests"], pull=pull),
            self.jenkins.start(JENKINS, ["Build", "GPU tests"], pull=pull),
        )

    def test_branch(self, branch: str, cpu_failures: dict[str, str] | None = None) -> None:
        self.repo.start_run(CPU, branch).finish(cpu_failures)
        self.azure.start(AZURE, ["Train on MI300", "Unit tests"], branch=branch).finish()
        self.jenkins.start(JENKINS, ["Build", "GPU tests"], branch=branch).finish()

    def _cut_releases(self) -> None:
        repo = self.repo
        repo.branch(OLD_RELEASE)
        repo.tag("v1.18.0", OLD_RELEASE)
        repo.github.advance(days=52)
        repo.land({"VERSION": "1.19.0\n"}, "Begin version 1.19.0", by="manager")
        repo.branch(RELEASE)
        repo.require_check("rel-*", app=repo.github.app)
        self.test_branch(RELEASE)

    def _land_changes(self) -> None:
        for name, change in CHANGES.items():
            self.repo.github.advance(hours=HOURS_BETWEEN_CHANGES)
            files = {change.path: change.before + change.new + change.after}
            labels = [REQUEST_LABEL] if change.requested else []
            self.landed[name] = self.repo.land(files, change.title, labels=labels)
            self.repo.start_run(CPU, "main").finish()
            gpu = self.jenkins.start(JENKINS, ["Build", "GPU tests"], branch="main")
            if name == "thread pool":
                hit_illegal_access(gpu)
            gpu.finish()

    def _pick_first_round(self) -> None:
        repo = self.repo
        # The older line gets a fix that nobody asked for in 1.19.0, which the ledger should notice.
        repo.pick(OLD_RELEASE, self.landed["external data"])
        self.test_branch(OLD_RELEASE)
        repo.tag("v1.18.1", OLD_RELEASE)
        repo.github.advance(hours=HOURS_BETWEEN_CHANGES)
        self.cut_point = repo.tip(RELEASE)
        pull = self.open_pull("round 1", "arena limit", "gather", title="Cherry-pick round 1")
        self.start_ci(pull).finish()
        pull.merge("rebase", bypass=True)
        self.test_branch(RELEASE)

    def _open_issues(self) -> None:
        self.known_issue = self.repo.open_issue(
            "GPU tests sometimes hit an illegal memory access",
            failures.KNOWN_ISSUE,
            labels=["Known Build Error"],
        )
        blocker = self.repo.open_issue(
            "Models exported with 1.18 load three times slower",
            "Loading a 2 GB model took 4 s in 1.18.1, and takes 13 s on `rel-1.19.0`.",
            labels=["release-blocker"],
            by="manager",
        )
        blocker.set_milestone("1.19.0")

    def _answer_rerun(self, run: Run) -> None:
        if run.workflow.name == "CUDA":
            # The GPU runners are busy, so this rerun is still going when the demo ends.
            return
        # Nothing here is flaky: what failed before fails again.
        failed = [job for job in run.attempts[-2].jobs.values() if job.conclusion == "failure"]
        self._soon(lambda: run.finish({job.name: job.output for job in failed}))

    def _soon(self, action: Callable[[], object]) -> None:
        if not self.pace:
            action()
            return
        timer = threading.Timer(RERUN_SECONDS * self.pace, action)
        self._timers.append(timer)
        timer.start()


def finish(*pipelines: Run | Build) -> None:
    for pipeline in pipelines:
        pipeline.finish()


def hit_illegal_access(build: Build) -> None:
    build.succeed("Build")
    build.fail("GPU tests", failures.GPU_LOG, tests=failures.GPU_FAILURES)
