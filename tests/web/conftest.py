import pytest

from gatekeeper.sandbox import logs
from gatekeeper.web.access import Access
from tests.support.visitors import Visitor

REPO = "/repos/acme/runtime"
RELEASE_PAGE = f"{REPO}/releases/rel-1.0"
TEST = "tests/test_ops.py::test_neg"


def page_of(pr):
    return f"{REPO}/pulls/{pr.number}"


def let_a_minute_pass(world):
    """As far as what GitHub said about people is concerned."""
    world.app.extensions["gatekeeper"].access = Access()


def fail(pr, test=TEST, jobs=("test",), **options):
    run = pr.start_run("CI", jobs=list(jobs))
    run.finish(failing=dict.fromkeys(jobs, logs.pytest_failure(test, **options)))
    return run


@pytest.fixture
def blocked(world):
    """A PR with one new failure, into a branch where that job passes."""
    world.repo.start_run("CI", "rel-1.0").finish()
    pr = world.open_pick()
    fail(pr)
    world.drain()
    return pr


@pytest.fixture
def manager(world):
    return Visitor(world.app, "manager")


@pytest.fixture
def anyone(world):
    return Visitor(world.app)
