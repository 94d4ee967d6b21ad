import pytest

from gatekeeper.sandbox.providers import Azure, Buildkite, CircleCI, Jenkins
from tests.providers.viewer import Viewer


@pytest.fixture
def pull(repo):
    return repo.open_pr("rel-1.0", "Fix the gather kernel", files={"gather.py": "axis = 0\n"})


@pytest.fixture(params=[Azure, Jenkins, CircleCI, Buildkite], ids=lambda kind: kind.__name__)
def kind(request):
    """Override this in a module, or parametrize it, to test one provider."""
    return request.param


@pytest.fixture
def ci(kind, repo):
    with kind(repo) as stand_in:
        yield stand_in


@pytest.fixture
def view(ci, pull):
    return Viewer(ci, pull)
