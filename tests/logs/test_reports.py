"""JUnit files, other test reports, a service's notes, and all of them combined."""

import io
import zipfile

import pytest

from gatekeeper.gate.findings import Kind, Progress, Reading
from gatekeeper.logs import combine, read_junit, read_notes, read_reports_zip, read_test_failures
from tests.logs.logs import names, pytest_run, read, texts

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="ops" failures="1" errors="1">
  <testcase classname="tests.test_ops" name="test_a"><failure message="KeyError: 'é'">KeyError: 'é'
    at ops.get(src/ops.js:9:1)</failure></testcase>
  <testcase classname="tests.test_ops" name="test_b"><error type="IOError"/></testcase>
  <testcase classname="tests.test_ops" name="test_c"><skipped/>
    <system-out>error: x</system-out></testcase>
  <testcase classname="tests.test_ops" name="test_d"><flakyFailure message="once"/></testcase>
</testsuite></testsuites>
"""


def junit(text):
    return read_junit(io.BytesIO(text if isinstance(text, bytes) else text.encode()))


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    stream.seek(0)
    return stream


def test_failures_and_errors_are_findings():
    reading = junit(REPORT)
    assert texts(reading) == [
        "tests.test_ops.test_a: KeyError: 'é'",
        "tests.test_ops.test_b: IOError",
    ]
    first = reading.causes[0]
    assert (first.line, first.path, first.path_line) == (3, "src/ops.js", 9)
    assert (reading.progress, reading.partial) == (Progress.FINISHED, None)


@pytest.mark.parametrize(
    "saved",
    [
        REPORT.encode("utf-8-sig"),
        REPORT.replace("\n", "\r\n"),
        f"\n  {REPORT}",
        f"\ufeff\n{REPORT}",
        REPORT.replace("UTF-8", "UTF-16").encode("utf-16"),
        REPORT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        REPORT.replace(">KeyError", ">\x1b[31mKeyError"),
        REPORT.replace(">KeyError", ">&#27;[31mKeyError"),
        REPORT.replace("<testsuites>", '<testsuites xmlns="urn:report">'),
    ],
    ids=range(9),
)
def test_a_report_reads_the_same_however_it_was_saved(saved):
    assert (junit(saved).fingerprints, junit(saved).partial) == (junit(REPORT).fingerprints, None)


def test_a_report_that_is_cut_short_keeps_its_findings_and_is_partial():
    reading = junit(REPORT[: REPORT.index('<testcase classname="tests.test_ops" name="test_b"')])
    assert names(reading) == ["tests.test_ops.test_a"]
    assert "not well-formed" in reading.partial


def test_failures_that_a_suite_counts_but_does_not_list_are_a_finding():
    assert (
        "counts 2 more failed" in texts(junit(REPORT.replace('failures="1"', 'failures="3"')))[-1]
    )


def test_an_artifacts_other_files_are_passed_over():
    files = {"a/TEST-ops.XML": REPORT, "coverage.xml": "<coverage/>", "core": "\0", "bad.xml": "<"}
    reading = read_reports_zip(zipped(files))
    assert (reading.fingerprints, reading.partial) == (junit(REPORT).fingerprints, None)


def test_a_damaged_artifact_is_partial():
    assert "zip can't be read" in read_reports_zip(io.BytesIO(b"PK\x03\x04 and no more")).partial


def test_a_list_of_failures_proves_no_progress():
    reading = read_test_failures(
        [("app.SumTest.adds", "not 3\n\tat app.SumTest.adds(SumTest.java:9)")]
    )
    assert (texts(reading), reading.progress) == (
        ["app.SumTest.adds: not 3"],
        Progress.NO_TESTS_SEEN,
    )


def test_reports_add_only_what_the_log_does_not_say():
    log = read(pytest_run(test_a="KeyError: 'é'"))
    both = combine(junit(REPORT), log)
    assert names(both) == ["tests/test_ops.py::test_a", "tests.test_ops.test_b"]
    assert log.fingerprints < both.fingerprints


def test_a_report_tells_apart_errors_that_the_log_does_not_show():
    log = read("test adds ... FAILED\n")
    one, other = (
        combine(log, read_test_failures([("sums::adds", e)])) for e in ("not 3", "overflow")
    )
    assert len(one.causes) == 1
    assert one.fingerprints != other.fingerprints


def test_a_test_that_the_reports_show_failing_in_two_ways_keeps_both():
    reports = read_test_failures(
        [("tests.test_ops.test_a", "KeyError"), ("tests.test_ops.test_a", "OSError")]
    )
    assert len(combine(read(pytest_run(test_a="KeyError")), reports).causes) == 2


def test_the_worst_part_decides_progress_and_wholeness():
    stopped = Reading(progress=Progress.STOPPED_EARLY, partial="it is too long")
    both = combine(junit(REPORT), stopped)
    assert (both.progress, both.partial) == (Progress.STOPPED_EARLY, "it is too long")


def test_a_report_does_not_vouch_for_a_step_that_ran_no_tests():
    assert combine(read("a.c:1:1: error: x\n"), junit(REPORT)).progress is not Progress.FINISHED


def test_notes_after_a_failed_fetch_follow_from_it():
    notes = [
        "Git fetch failed with exit code: 128",
        "Bash exited with code '1'.",
        "ENOENT: no such file",
    ]
    assert (read_notes(notes).kind, texts(read_notes(notes))) == (Kind.INFRA, notes[:1])


@pytest.mark.parametrize(
    ("note", "kind"),
    [
        ("The job has exceeded the maximum execution time of 30m0s", Kind.TIMEOUT),
        ("The job was not acquired by Runner of type hosted", Kind.INFRA),
        ("Canceling since a higher priority waiting request for 'ci' exists", Kind.CANCELLED),
        ('The strategy configuration was canceled because "test.a" failed', Kind.CANCELLED),
    ],
)
def test_a_cancellation_yields_to_its_reason(note, kind):
    assert read_notes(["The operation was canceled.", note]).kind is kind


def test_an_exit_code_among_the_notes_is_no_cause():
    assert read_notes(["Process completed with exit code 1.", ""]).causes == ()
