import pytest

from tests.picks.repos import Repo


@pytest.fixture
def blank(tmp_path):
    return Repo(tmp_path / "origin")


@pytest.fixture
def repo(blank):
    return blank.start()
