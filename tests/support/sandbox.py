"""Fixtures that give a test its own GitHub and Slack."""

import pytest

from gatekeeper.sandbox import Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def github(sandbox):
    return sandbox.github


@pytest.fixture
def slack(sandbox):
    return sandbox.slack


@pytest.fixture
def repo(github):
    """acme/runtime, with `main` and `rel-1.0`. Release branches require the Gatekeeper check."""
    repo = github.create_repo("acme/runtime")
    repo.branch("rel-1.0")
    repo.require_check("rel-*", app=github.app)
    return repo
