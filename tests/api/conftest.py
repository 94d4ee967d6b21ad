import pytest

from tests.api.support import caller


@pytest.fixture
def manager(world):
    return caller(world, "manager")


@pytest.fixture
def anonymous(world):
    return caller(world, None)
