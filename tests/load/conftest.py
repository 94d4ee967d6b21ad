import time

import pytest
import time_machine


@pytest.fixture
def clock():
    with time_machine.travel(time.time()) as clock:
        yield clock
