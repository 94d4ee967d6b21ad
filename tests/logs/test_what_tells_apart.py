"""Output in which one word tells two failures apart, and one number does not.

In `telling_apart.txt`, a sample starts at `###`. `{word}` and `{n}` mark the two, and its `=>`
line has the kind of the root cause, and the test that it names.
"""

from pathlib import Path

import pytest

from gatekeeper.logs import read_test_failures
from tests.logs.logs import explained, failed_step, pytest_run, read, samples_in
from tests.logs.test_progress import GOOGLETEST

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
        "ImportError: found cuDNN 8.9.7.{n}",
        "OSError: 0xC000000{n}",
        "RuntimeError: 0x887A000{n}",
        "AssertionError: " + "row " * 300 + "{n}",
        *(
            "AssertionError\n" + "row\n" * 20 + last
            for last in ("+{n}", "  left: {n}", "Sum() = {n}, want 0", "total evaluates to {n},")
        ),
    ],
    ids=lambda error: error[-20:],
)
def test_a_number_that_is_the_error_counts(error):
    output = f"FAIL: test_adds (sums.Sums)\n{error}\nRan 1 test in 0.1s"
    assert not explained(log(output, n=7), by=log(output))


@pytest.mark.parametrize(
    "output",
    [
        f"{'-' * 79}\nsums\n  {{word}}\n{'-' * 79}\nsum.cc:9: FAILED:\n  CHECK( a == b )",
        "TEST CASE:  sums\n  {word}\nsum.cc:9: ERROR: CHECK( a == b ) is NOT correct!",
    ],
    ids=["Catch2", "doctest"],
)
def test_a_section_is_part_of_its_tests_name(output):
    assert read(log(output)).causes[0].test == "sums left"


def test_a_verbose_ctest_program_is_not_known_by_the_output_of_the_next():
    def run(next_says):
        lines = ["Test timeout computed to be: 9", *GOOGLETEST.splitlines()]
        own = "".join(f"1: {line}\n" for line in lines)
        verdicts = "1/2 Test #1: cpu ...***Failed  0.1 sec\n{}2/2 Test #2: gpu ...   Passed  0 sec"
        return own + verdicts.format(next_says)

    assert explained(run("2: using the second device\n"), by=run(""))


def test_each_use_of_a_macro_that_fails_counts():
    def uses(*lines):
        error = 'a.h:1:14: error: static assertion failed: "bad"\n'
        return "".join(f"{error}a.c:{n}:1: note: in expansion of macro 'CHECK'\n" for n in lines)

    assert explained(uses(5, 5), by=uses(2))
    assert not explained(uses(2, 3), by=uses(2))


def test_a_reported_short_traceback_says_which_statement_failed():
    def report(line, statement):
        error = f"test_a.py:{line}: in test_adds\n    {statement}\nE   assert False"
        return read_test_failures([("test_adds", error)]).fingerprints

    assert report(4, "assert left") == report(7, "assert left") != report(4, "assert right")


def test_long_statements_leave_the_error_its_numbers():
    def error(inputs):
        call = ">   load(\n" + "        a=1,\n" * 5 + "    )\n"
        return f"{call * 3}E   ValueError: the model has {inputs} inputs"

    def report(inputs):
        return read_test_failures([("test_load", error(inputs))]).fingerprints

    assert report(2) != report(500)
    assert not explained(f"__ test_load __\n{error(2)}", by=f"__ test_load __\n{error(500)}")


def test_unused_snapshots_do_not_hide_behind_a_failed_test():
    known = pytest_run(test_a="KeyError")
    assert not explained(f"2 snapshots unused.\n{known}", by=known)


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
