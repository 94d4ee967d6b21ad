"""Loopback stand-ins for GitHub and Slack, for the demo, the tests and the benchmarks."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.hub import GitHub
from gatekeeper.sandbox.github.pulls import PullRequest
from gatekeeper.sandbox.github.repository import Repository
from gatekeeper.sandbox.github.runs import Run
from gatekeeper.sandbox.slack.workspace import Slack

__all__ = ["GitHub", "PullRequest", "Refused", "Repository", "Run", "Sandbox", "Slack"]


class Sandbox(ExitStack):
    """Both stand-ins, listening from the moment it is made until it is closed."""

    def __init__(
        self, directory: Path | None = None, github_port: int = 0, slack_port: int = 0
    ) -> None:
        super().__init__()
        with ExitStack() as stack:
            directory = directory or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.github = GitHub(directory, github_port)
            stack.callback(self.github.close)
            self.slack = Slack(slack_port)
            stack.callback(self.slack.close)
            self.push(stack.pop_all())

    def environment(self) -> dict[str, str]:
        """The settings that point the service at the stand-ins."""
        app = self.github.app
        return {
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_URL": self.github.url,
            "GITHUB_APP_ID": str(app.id),
            "GITHUB_PRIVATE_KEY": app.private_key,
            "GITHUB_WEBHOOK_SECRET": app.webhook_secret,
            "GITHUB_CLIENT_ID": app.client_id,
            "GITHUB_CLIENT_SECRET": app.client_secret,
            # Tests play hours in seconds, and the stand-in counts no points.
            "GATEKEEPER_RATE_FACTOR": "1000",
            "SLACK_API_URL": self.slack.api_url,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
        }
