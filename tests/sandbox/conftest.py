import os
import subprocess

import pytest
import requests


class Client(requests.Session):
    """Calls the REST API. `~` at the start of a path stands for the repository."""

    def __init__(self, github, token, repository="acme/runtime"):
        super().__init__()
        self.trust_env = False
        self.github, self.repository = github, repository
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        path = url.replace("~", f"/repos/{self.repository}")
        return super().request(
            method, self.github.api_url + path if path[0] == "/" else url, **options
        )


@pytest.fixture
def connect(github):
    clients = []

    def connect(token):
        clients.append(Client(github, token))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def app(connect, github, repo):
    """A client with an installation token."""
    return connect(github.installation_token(repo))


@pytest.fixture
def received(github):
    """The headers and body of each webhook that arrives."""
    received = []
    github.webhooks.connect(lambda headers, body: received.append((headers, body)) or 202)
    return received


@pytest.fixture
def git(tmp_path):
    def git(*arguments, check=True):
        identity = ["-c", "user.name=developer", "-c", "user.email=developer@example.com"]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "GIT_TERMINAL_PROMPT": "0",
        }
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, text=True, capture_output=True, check=check
        )

    return git
