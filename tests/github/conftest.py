import pytest

from gatekeeper.ci.results import Results
from gatekeeper.github.app import App
from gatekeeper.github.client import GitHub
from tests.github.scripted import Scripted


@pytest.fixture
def server():
    with Scripted() as server:
        yield server


@pytest.fixture
def elsewhere():
    with Scripted() as server:
        yield server


@pytest.fixture
def client(server, tmp_path):
    """A user's client of the scripted server."""
    return GitHub.with_token("secret-token", server.url, tmp_path / "cache")


@pytest.fixture
def new_app(github, tmp_path):
    """Each call gives the App as another process on this machine would have it."""
    return lambda: App(github.app.id, github.app.private_key, github.api_url, tmp_path / "cache")


@pytest.fixture
def api(new_app, repo):
    return new_app().installation(repo.installation.id).repo(repo.full_name)


@pytest.fixture
def results(github, api):
    return Results(api, own_app_id=github.app.id)


@pytest.fixture
def pr(repo):
    repo.add_workflow("ci.yml", "CI", jobs=["lint", "test"], branch="rel-1.0")
    return repo.open_pr("rel-1.0", "Title")
