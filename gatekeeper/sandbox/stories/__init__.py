"""The demo: a machine-learning runtime on its way to release 1.19.0."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from gatekeeper.sandbox import PullRequest, Sandbox
from gatekeeper.sandbox.providers import Azure, Jenkins
from gatekeeper.sandbox.stories.aftermath import Aftermath
from gatekeeper.sandbox.stories.plots import STORIES
from gatekeeper.sandbox.stories.project import RELEASE, Project

SECONDS_PER_BEAT = 1.1


class Demo(ExitStack):
    """Builds the repository and its past at once. `play` then adds the day's events."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.release = RELEASE
        super().__init__()
        with ExitStack() as stack:
            self.repo = Project.create_repository(sandbox.github)
            self.azure = stack.enter_context(Azure(self.repo))
            self.jenkins = stack.enter_context(Jenkins(self.repo))
            self._project = Project(self.repo, self.azure, self.jenkins)
            stack.callback(self._project.close)
            self.push(stack.pop_all())

    @property
    def pulls(self) -> dict[str, PullRequest]:
        """The stories' pull requests, by a short name, once they have been opened."""
        return self._project.pulls

    def environment(self) -> dict[str, str]:
        return self.sandbox.environment() | self.azure.environ | self.jenkins.environ

    def play(self, narrate: Callable[[str], object] = print, pace: float = 1.0) -> None:
        """`pace` stretches every pause. At 0 there are none, and reruns are answered at once."""
        self._project.pace = pace
        for story in STORIES:
            for beat in story(self._project):
                narrate(beat)
                time.sleep(SECONDS_PER_BEAT * pace)

    def aftermath(self) -> Aftermath:
        return Aftermath(self._project)
