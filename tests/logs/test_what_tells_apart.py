"""Output in which one word tells two failures apart, and one number does not.

In `telling_apart.txt`, a sample starts at `###`. `{word}` and `{n}` mark the two, and its `=>`
line has the kind of the root cause, and the test that it names.
"""

from pathlib import Path

import pytest

from gatekeeper.logs import read_test_failures
from tests.logs.logs import explained, failed_step, read, samples_in

# So that nothing is told apart merely by how the output ends.
ENDING = "\nStopping the server\n\nSee the manual\nfor what to do\nabout this.\n"


def samples():
    for sample in samples_in(Path(__file__).parent / "telling_apart.txt"):
        title, expected, output = sample.split("\n", 2)
        yield pytest.param(output.replace("{rows}", "row\n" * 50), expected[3:], id=title)


def log(output, word="left", n=1):
    return failed_step(output.replace("{word}", word).replace("{n}", str(n)) + ENDING, day=n)


@pytest.mark.parametrize(("output", "expected"), list(samples()))
def test_the_word_counts_and_the_number_does_not(output, expected):
    assert explained(log(output, n=7), by=log(output))
    assert not explained(log(output, word="right"), by=log(output))
    root = read(log(output)).causes[0]
    assert f"{root.kind} {root.test or ''}".strip() == expected


@pytest.mark.parametrize(
    "error",
    [
        "KeyError: 'col{n}'",
        "AssertionError: " + "row " * 300 + "{n}",
        *(
            "AssertionError\n" + "row\n" * 20 + last
            for last in ("+{n}", "  left: {n}", "Sum() = {n}, want 0")
        ),
    ],
    ids=lambda error: error[-20:],
)
def test_a_number_that_is_the_error_counts(error):
    output = f"FAIL: test_adds (sums.Sums)\n{error}\nRan 1 test in 0.1s"
    assert not explained(log(output, n=7), by=log(output))


def test_a_reported_doctest_may_move():
    def report(line, got):
        error = f"00{line} >>> add(1, 2)\nGot:\n    {got}\nsums.py:{line}: DocTestFailure"
        return read_test_failures([("sums.add", error)]).fingerprints

    assert report(4, got=2) == report(7, got=2) != report(4, got=1)


def test_a_stack_is_shown_and_placed_by_the_projects_own_frames():
    [cause] = read(
        "Direct leak of 4 byte(s) in 1 object(s) allocated from:\n"
        "    #0 0x7f0130 in malloc ../src/libsanitizer/asan/asan_malloc_linux.cpp:69\n"
        "    #1 0x5627e0 in take /src/pool.c:9\n"
    ).causes
    assert (cause.path, cause.path_line) == ("/src/pool.c", 9)
    assert cause.excerpt.endswith("allocated from:\n    #1 0x5627e0 in take /src/pool.c:9")
