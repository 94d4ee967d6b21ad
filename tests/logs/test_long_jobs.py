"""Two runs of a real job differ in their caches and in the order of their output."""

import pytest

from tests.logs.logs import explained, failed_step, names, read, texts

ERROR = "sum.c:9:1: error: no type\n"


def same(one, other):
    one, other = failed_step(one), failed_step(other, day=2)
    return explained(one, other) and explained(other, one)


@pytest.mark.parametrize(
    "noise",
    [
        "CMake Warning (dev) at Dirs.cmake:9 (message):\n  Unable to tell the architecture",
        "-- Found Doxygen: /usr/bin/doxygen, missing components: dot",
        "make: Target 'all' not remade because of errors.",
        "[pass] A bad name fails to parse",
        "PASS: rejects invalid input",
        "   Dirty sums v1.0.0: couldn't read metadata",
        "  process didn't exit successfully: `rustc --test lib.rs` (exit status: 1)",
        '  File "run.py", line 9, in main\n    hook.throw(exception)',
        "  During handling of the above exception, another exception occurred:",
    ],
)
def test_lines_that_only_look_like_errors(noise):
    assert same(f"{noise}\n{ERROR}", ERROR)


def test_an_error_below_cmakes_warning_still_counts():
    warning = "CMake Warning at CMakeLists.txt:9 (message):\n  No ccache\n"
    assert len(texts(read(failed_step(f"{warning}  {ERROR}KeyError: 'sum'")))) == 2


def test_echoed_recipes_are_no_part_of_the_last_words():
    ending = "the table is bent\n"
    cold = "gcc -O2 -c -o sum.o sum.c\nar rc libsum.a sum.o\n  CCLD     sums\n"
    assert same(cold + ending, "ln -s libsum.so.1 libsum.so\n" + ending)
    assert not same(cold + ending, cold + "the table is torn\n")


def test_a_silent_failure_after_a_build_matches_no_other():
    log = failed_step("g++ -O0 -c -o sum.o sum.cpp\nranlib libsum.a")
    assert not explained(log, log)


def test_a_parallel_builds_progress_is_no_part_of_an_error():
    error = "error: the table is bent\n"
    assert same(f"{error}   Compiling lzfast v1.0.2\n{ERROR}", error + ERROR)


def test_perls_search_path_and_a_runners_dots_are_left_out():
    said = "{}Error: can't locate Sum.pm in @INC (@INC contains: {}) at t/sum.t line 4.\n" + ERROR
    assert same(said.format("II....", "/a /a /b"), said.format("..", "/a /b"))


def test_unittest_names_its_doctests():
    section = "FAIL: {}\nDoctest: it\n" + "-" * 70 + "\nAssertionError: Failed doctest\n"
    output = section.format("sums ()") + section.format("./index.rst")
    log = failed_step(output + "Ran 9 tests in 0.1s\nFAILED (failures=2)")
    assert names(read(log)) == ["sums ()", "./index.rst"]
    assert len(read(log).causes) == 2


def verbose_ctest(*lines):
    return failed_step(
        "1: Test timeout computed to be: 1500\n11: Test timeout computed to be: 1500\n"
        + "".join(f"{line}\n" for line in lines)
        + "1/2 Test  #1: sums ....***Failed    0.01 sec\n"
        "2/2 Test #11: packs ....   Passed    0.01 sec\n50% tests passed, 1 tests failed out of 2"
    )


def test_verbose_ctest_gives_each_program_its_own_lines():
    known = verbose_ctest("1: the table is bent", "11: packed a table")
    assert read(known).partial is None
    assert explained(verbose_ctest("11: packed a chair", "1: the table is bent"), known)
    assert not explained(verbose_ctest("1: the table is torn", "11: packed a table"), known)
    assert read(verbose_ctest("11: packed a table")).partial
