"""Beside a known failure, what must count as new, and what must not."""

import io

import pytest

from gatekeeper.gate.findings import Reading
from gatekeeper.logs import combine, limits, read_junit, read_log
from tests.logs.logs import explained, failed_step, pytest_run, read

KNOWN = pytest_run(test_a="KeyError")
CTEST = (
    "Test project /src/build\n    Start 1: sums\n1/1 Test #1: sums ......***Failed    0.01 sec\n"
    "{}0% tests passed, 1 tests failed out of 1\n"
    "The following tests FAILED:\n\t  1 - sums (Failed)\nErrors while running CTest\n"
)


def gtest(case, passing="Other"):
    return (
        f"[ RUN      ] Sum.{passing}\n[       OK ] Sum.{passing} (1 ms)\n"
        f"[ RUN      ] Sum.{case}\nsum.cc:9: Failure\nValue of: ok\n"
        f"[  FAILED  ] Sum.{case} (0 ms)\n"
    )


def ctest_report(output):
    xml = (
        '<testsuite><testcase name="sums" classname="sums" status="fail">'
        f'<failure message="Failed"/><system-out>{output}</system-out></testcase></testsuite>'
    )
    return read_junit(io.BytesIO(xml.encode()))


@pytest.mark.parametrize(
    "line",
    [
        "    the schema check failed",
        "notes.txt:9:Two spaces after a full stop",
        "Files a.golden and a.out differ",
        "the worker crashed",
        "./sum.go:9:2: not enough arguments in call to add",
        "notes.txt:9:5: wrong indent",
        "Code style issues found in 2 files.",
        "3 errors generated.",
        "0 errors, but the upload failed",
        "10 failed, in the docs",
        "there is no error handler",
        "3 failed and 2 skipped",
        "Skipping the upload, error: no key",
    ],
)
def test_what_counts(line):
    assert not explained(failed_step(f"{line}\n{KNOWN}"), by=failed_step(KNOWN))


@pytest.mark.parametrize(
    "line",
    [
        "0 errors",
        "53 total, 0 failed, 0 skipped",
        "index done (920 entries accepted, 0 rejected).",
        "Number of failures in tests: 0",
        "Skipping watcher, as this platform is not supported",
        "Starting a Gradle Daemon, 2 stopped Daemons could not be reused",
        "the cache was not found, falling back to a full build",
        "  Sum.cs(3,18): warning CS1591: Missing XML comment",
        "[pool-3] WARN app.Cache - could not warm up",
        'time="noon" level=info msg="cannot find a proxy"',
        "    sum_test.go:9: the dial failed, as it should",
    ],
)
def test_what_does_not(line):
    assert explained(failed_step(f"{line}\n{KNOWN}"), by=failed_step(KNOWN))


def test_each_section_of_an_unknown_tools_report_counts():
    dupes = "> Dupes\n  1. a.md\n  2. b.md\n  3. c.md\n"
    assert not explained(f"> Links\n  1. d.md\n{dupes}", by=dupes)


def test_the_title_of_a_new_passing_suite_does_not_count():
    run = "  1 passing (4ms)\n  1 failing\n\n  1) adds:\n     AssertionError: not 3\n"
    assert explained(f"  when the input is invalid\n    ✓ says so\n{run}", by=run)


@pytest.mark.parametrize(
    "log",
    [
        CTEST.format(""),
        "could not find ccache\n" + CTEST.format(""),
        "//app:sum_test     FAILED in 0.3s\n",
        "1/3 app:unit / sums   FAIL   0.02s   exit status 1\n",
        "FAIL: tests/sums.sh\n",
    ],
)
def test_a_test_program_without_its_error_excuses_nothing(log):
    assert read(failed_step(log)).partial == limits.NAMES_ONLY


@pytest.mark.parametrize("output", [gtest("Adds"), "error: 2 is not 3\n"])
def test_with_its_error_it_is_read_whole(output):
    assert read(failed_step(CTEST.format(output))).partial is None


def test_output_in_no_known_words_is_compared_by_how_it_ends():
    one, other = (CTEST.format(f"start\n{word} is odd\n") for word in ("sum", "mean"))
    assert read(one).partial is None
    assert explained(one, by=one.replace("0.01", "0.52"))
    assert not explained(other, by=one)


def test_a_log_copied_from_a_web_page_reads_the_same():
    log = CTEST.format("sum is odd\n")
    assert read(log.replace("% tests", "%\N{NO-BREAK SPACE}tests")) == read(log)


def test_a_programs_passing_cases_do_not_count():
    assert explained(CTEST.format(gtest("Adds", passing="New")), by=CTEST.format(gtest("Adds")))


def test_a_report_supplies_the_programs_errors():
    outputs = (gtest("Adds"), gtest("Adds", passing="New"), gtest("Rounds"))
    known, same, other = (combine(read(CTEST.format("")), ctest_report(text)) for text in outputs)
    assert known.partial is None
    assert known.fingerprints == same.fingerprints != other.fingerprints


@pytest.mark.parametrize(
    "output",
    ["", gtest("Adds") + "The rest of the test output was removed since it exceeds the threshold"],
)
def test_a_report_without_the_whole_output_does_not(output):
    assert combine(read(CTEST.format("")), ctest_report(output)).partial == limits.NAMES_ONLY


def test_only_so_much_output_is_read(monkeypatch):
    monkeypatch.setattr(limits, "REPORT_OUTPUT_BYTES", 10_000)
    assert "too much output" in ctest_report("odd\n" * 3000).partial


def test_a_report_makes_up_for_nothing_else():
    parts = read(CTEST.format("")), Reading(partial="it is empty"), ctest_report(gtest("Adds"))
    assert combine(*parts).partial == "it is empty"


@pytest.mark.parametrize(
    "run", [KNOWN, "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 2\nFAIL\tapp/sum\t0.004s\n"]
)
def test_a_known_failure_in_one_more_run_of_the_step_is_new(run):
    """As for another device, interpreter or package."""
    assert not explained(failed_step(run * 2), by=failed_step(run))
    assert explained(failed_step(run * 2), by=failed_step(run * 3))


def test_no_break_spaces_hide_no_keyword_wherever_the_chunks_end():
    log = failed_step(f"the schema was not found\n{KNOWN}")
    copied = log.replace(" ", "\N{NO-BREAK SPACE}").encode()
    assert read_log([copied]) == read_log(bytes([byte]) for byte in copied) == read(log)
