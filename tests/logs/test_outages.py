"""Whole steps, in which an outage is the cause or was merely printed."""

import pytest

from gatekeeper.gate.findings import Kind
from tests.logs.logs import actions_log, explained, failed_step, pytest_run, read, step, texts

OUTAGE = "curl: (22) The requested URL returned error: 503\n"
NO_HEADER = "sum.c:1:10: fatal error: lzfast.h: No such file or directory\n"
NO_MODULE = "ModuleNotFoundError: No module named 'lzfast'"
FETCH = "curl -fO https://files.example/lzfast.tgz"
WORK = "working on the next part\n"
FULL = "OSError: [Errno 28] No space left on device"


def kind(output, script="./ci.sh"):
    return read(failed_step(output, script)).kind


@pytest.mark.parametrize(
    "aftermath",
    [
        NO_HEADER,
        pytest_run(test_packs=NO_MODULE),
        "/usr/bin/ld: cannot find -llzfast: No such file or directory",
        "Sum.java:1: error: package org.lzfast does not exist\nSum.java:9: error: no symbol",
        "sum.ts(1,9): error TS2307: Cannot find module 'lzfast'",
        'CMake Error at CMakeLists.txt:3 (add_subdirectory):\n  given source "lzfast" which is\n'
        "  not an existing directory.",
        WORK * 100 + "./ci.sh: line 9: lzfast: command not found",
    ],
)
def test_a_failed_download_explains_what_is_then_missing(aftermath):
    assert kind(OUTAGE + aftermath) is Kind.INFRA
    assert kind(aftermath) is not Kind.INFRA


def test_what_is_missing_is_still_compared():
    assert not explained(failed_step(OUTAGE + NO_HEADER), failed_step(OUTAGE))


def test_a_test_that_misses_nothing_is_the_projects_fault():
    assert kind(OUTAGE + pytest_run(test_a=NO_MODULE, test_b="assert 2 == 3")) is Kind.TEST


def test_a_distant_outage_must_name_what_is_missing():
    output = OUTAGE + WORK * 300 + NO_HEADER
    assert (kind(output), kind(output, FETCH)) == (Kind.BUILD, Kind.INFRA)


def test_a_download_can_fail_in_a_step_that_passes():
    def job(fetch):
        return read(actions_log(step(fetch, OUTAGE), step("make", NO_HEADER, failed=True)))

    starved, other = job(FETCH), job("curl -fO https://files.example/logo.png")
    assert (starved.kind, other.kind) == (Kind.INFRA, Kind.BUILD)
    assert "error: 503" in starved.findings[0].excerpt
    assert starved.fingerprints == other.fingerprints


def test_apts_stale_index_counts_only_where_a_package_is_then_missing():
    stale = "W: Failed to fetch http://mirror.example/InRelease  503  Service Unavailable\n"
    assert kind(stale + "E: Unable to locate package lzfast") is Kind.INFRA
    assert texts(read(failed_step(stale + "sum.c:9:1: error: no type"))) == [
        "sum.c:9:1: error: no type"
    ]


@pytest.mark.parametrize(
    "after",
    ["\tat app.Fetcher.get(Fetcher.java:9)\n" * 300, "make: *** [lzfast] Error 22\n" + WORK * 300],
    ids=["a stack trace", "a parallel build"],
)
def test_a_long_tail_does_not_hide_the_outage(after):
    assert kind(OUTAGE + after) is Kind.INFRA


@pytest.mark.parametrize(
    "output",
    [
        pytest_run(test_saves=FULL),
        "--- FAIL: TestSaves (0.00s)\n    save_test.go:9: write out: no space left on device",
        "error TS5033: Could not write file 'sum.js': no space left on device.",
        pytest_run(test_saves="sqlite3.OperationalError: database or disk is full"),
    ],
)
def test_a_full_disk_within_another_error(output):
    assert kind(output) is Kind.INFRA


def test_a_failed_test_about_a_full_disk_is_the_projects_fault():
    assert kind(pytest_run(test_full="assert 'ok' == 'x: No space left on device'")) is Kind.TEST


def test_tests_that_passed_may_print_any_outage():
    run = f"===== test session starts =====\n{FULL}\n===== 3 passed in 0.1s =====\n"
    assert kind(run + "sum.c:9:1: error: no type") is Kind.BUILD


@pytest.mark.parametrize(
    "output",
    [
        OUTAGE + "No cache, continuing\nthe table is bent",
        OUTAGE + "No cache, continuing\n" + NO_HEADER,
        OUTAGE + "notes.txt:9:5: two spaces after a full stop",
        "KeyError: 'sum'\nUploading the coverage report\n" + OUTAGE,
        OUTAGE + WORK * 20 + "KeyError: 'sum'",
    ],
)
def test_a_tolerated_outage_is_not_the_cause(output):
    assert kind(output) is not Kind.INFRA


def test_the_script_can_tolerate_an_outage():
    output = OUTAGE + "KeyError: 'sum'"
    assert kind(output, f"{FETCH} || true\n./check") is Kind.UNKNOWN
    assert kind(output, f"{FETCH}\n./check") is Kind.INFRA


def test_an_error_in_other_words_must_name_the_download():
    error = '✘ [ERROR] Could not resolve "{}"'
    assert kind(OUTAGE + error.format("lzfast"), FETCH) is Kind.INFRA
    assert kind(OUTAGE + error.format("./total"), FETCH) is Kind.BUILD
    assert kind(OUTAGE + "sum.c:9:1: error: too few arguments to lzfast", FETCH) is Kind.BUILD
