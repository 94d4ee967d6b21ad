"""Each form of each runner's output gives every failed test one finding, under its whole name.

In `runners/*.txt`, a sample starts at `###`, and its `=>` lines are the tests that failed.
"""

from pathlib import Path

import pytest

from tests.logs.logs import explained, failed_step, names, read, samples_in

WRAPPERS = {
    "none": "",
    "compose": "web-1  | ",
    "old compose": "web_1  | ",
    "lerna": "@acme/web: ",
    "turborepo": "web:test: ",
    "ctest": "12: ",
    "ant": "     [exec] ",
    "concurrently": "[0] ",
    "buildkit": "#12 3.456 ",
}


def samples():
    for path in sorted((Path(__file__).parent / "runners").glob("*.txt")):
        for sample in samples_in(path):
            title, *lines = sample.splitlines()
            failed = [line[3:] for line in lines if line.startswith("=> ")]
            yield pytest.param(lines[len(failed) :], failed, id=title)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("lines", "failed"), list(samples()))
def test_every_failed_test_is_named(lines, failed, wrapper):
    output = "\n".join(WRAPPERS[wrapper] + line for line in lines)
    assert sorted(names(read(failed_step(output)))) == sorted(failed)


@pytest.mark.parametrize("length", range(70, 82))
def test_pytest_names_of_any_width(length):
    name = "test_".ljust(length, "x")
    rule = "_" * max((78 - length) // 2, 1)
    heading = f"{rule} {name} {rule}".ljust(80, "_")
    assert names(read(f"{heading}\nE   assert 2 == 3\n")) == [name]


def test_one_more_failed_row_of_a_test_is_new():
    row = "app.SumTest > adds FAILED\n    java.lang.AssertionError at SumTest.java:9\n"
    one, two = (f"{row * n}9 tests completed, {n} failed\n" for n in (1, 2))
    assert explained(one, by=two)
    assert not explained(two, by=one)


@pytest.mark.parametrize("depth", [1, 40])
def test_the_excerpt_ends_with_the_summary_line_that_people_copy(depth):
    summary = "FAILED tests/test_ops.py::test_neg - ValueError: no dtype for token=hunter2hunter2"
    lines = [
        f"{'_' * 20} test_neg {'_' * 20}",
        *(f"E   detail {n} {'x' * 200}" for n in range(depth)),
        f"{'=' * 10} short test summary info {'=' * 10}",
        summary,
        f"{'=' * 10} 1 failed in 0.12s {'=' * 10}",
    ]
    (finding,) = read("\n".join(lines)).causes
    assert finding.excerpt.endswith("\n" + summary.replace("hunter2hunter2", "***"))
    assert len(finding.excerpt) <= 2000
