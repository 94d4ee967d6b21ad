"""Once the stories have ended, CI passes whatever the user starts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.sandbox.stories.project import RELEASE, Project

LOOK_EVERY_SECONDS = 2
# The rerun that the stories left waiting stays so for long enough to be seen.
GPUS_BUSY_FOR_LOOKS = 60


class Aftermath:
    def __init__(self, project: Project) -> None:
        self._project, self._repo = project, project.repo
        self._seen = {self._repo.tip(RELEASE), *(each.head for each in self._repo.open_pulls())}
        self._looks = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        ended = threading.Event()

        def keep_looking() -> None:
            while not ended.wait(LOOK_EVERY_SECONDS):
                self.look()

        thread = threading.Thread(target=keep_looking, name="ci")
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def look(self) -> None:
        self._looks += 1
        with self._repo.github.change():
            # GitHub starts nothing for a PR that conflicts.
            new = [p for p in self._repo.open_pulls() if self._is_new(p.head) and p.test_merge()]
            runs = [run for run in self._repo.actions.runs.values() if not run.conclusion]
        for pull in new:
            self._project.start_ci(pull).finish()
        if self._is_new(self._repo.tip(RELEASE)):
            self._project.test_branch(RELEASE)
        if self._looks >= GPUS_BUSY_FOR_LOOKS:
            for run in runs:
                if run.workflow.name == "CUDA":
                    run.finish()

    def _is_new(self, sha: str) -> bool:
        is_new = sha not in self._seen
        self._seen.add(sha)
        return is_new
