"""Hostile input ends with a partial reading or a refusal, never with one that could excuse."""

import io
import itertools
import random
import zipfile

import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import Kind, LogRule
from gatekeeper.logs import (
    check_rule,
    limits,
    read_junit,
    read_log,
    read_reports_zip,
    read_test_failures,
)
from tests.logs.logs import failed_step, names, pytest_run, read, texts


def test_an_endless_line():
    assert "a line is over" in read_log(itertools.repeat(b"error " * 100_000)).partial


def test_an_endless_log(monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 20 * limits.MIB)
    assert "over 20 MiB" in read_log(itertools.repeat(b"all is well\n" * 100_000)).partial


def test_binary_junk():
    assert "binary" in read(random.Random(0).randbytes(100_000)).partial


def test_stray_bytes_in_text_do_no_harm():
    reading = read(b"\0caf\xe9\n" + b"fine\n" * 20 + b"a.c:1:1: error: caf\xe9\n")
    assert (reading.kind, reading.partial) == (Kind.BUILD, None)


def test_too_many_failures_in_a_log():
    reading = read(
        "".join(f"FAILED a.py::test_{n} - KeyError\n" for n in range(limits.FINDINGS + 1))
    )
    assert (len(reading.causes), reading.partial) == (limits.FINDINGS, limits.TOO_MANY)


def test_endless_failures_in_a_report():
    assert (
        read_test_failures((f"test_{n}", "x") for n in itertools.count()).partial == limits.TOO_MANY
    )


def test_too_many_steps():
    assert "steps" in read("##[section]Starting: a\n" * (limits.STEPS + 1)).partial


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        (
            '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><testsuite>&c;</testsuite>',
            "entities",
        ),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><testsuite>&b;</testsuite>', "entities"),
        ("<testsuite>" * 1000, "nested"),
        ("<html/>", "not a JUnit report"),
        ('<?xml version="1.0" encoding="made-up"?><testsuite/>', "not well-formed"),
        ("", "not well-formed"),
    ],
)
def test_hostile_xml(xml, reason):
    assert reason in read_junit(io.BytesIO(xml.encode())).partial


def test_a_zip_bomb(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", limits.MIB)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("report.xml", "<testsuite>" + " " * 2 * limits.MIB)
    assert "unpacks to over 1 MiB" in read_reports_zip(stream).partial


def test_a_policys_rule_finds_lines_without_any_keyword():
    log = failed_step("step 1\n\x1b[1mQuota gone for pool 7\nstep 2")
    reading = read(log, [LogRule(r"^Quota gone for \pL+", Kind.INFRA)])
    assert (reading.kind, texts(reading)) == (Kind.INFRA, ["Quota gone for pool 7"])


def test_a_policys_rule_cannot_hide_a_failed_test():
    reading = read(pytest_run(test_a="KeyError"), [LogRule("test_a|KeyError", Kind.INFRA)])
    assert (reading.kind, names(reading)) == (Kind.TEST, ["tests/test_ops.py::test_a"])


def test_a_policys_rule_that_takes_too_long_is_named(monkeypatch):
    monkeypatch.setattr(limits, "RULE_SECONDS", -1.0)
    assert "'(a+)+b' is too slow" in read("aaaa\n", [LogRule("(a+)+b")]).partial


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(", "not a valid"),
        (r"(a)\1", "back-references"),
        ("x*", "empty line"),
        ("a" * 3000, "Shorten"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_rule_is_refused_with_its_cause(pattern, reason):
    with pytest.raises(GatekeeperError, match=reason):
        check_rule(pattern)


def test_past_a_limit_the_end_of_the_step_is_still_read(monkeypatch):
    monkeypatch.setattr(limits, "FAILURE_LINES", 100)
    reading = read(failed_step("ERROR: noise\n" * 5000 + pytest_run(test_a="KeyError")))
    assert (reading.causes[0].test, bool(reading.partial)) == ("tests/test_ops.py::test_a", True)


def test_too_many_failures_over_many_steps():
    steps = (f"##[section]Starting: a\n##[error]no key {n}\n" for n in range(limits.FINDINGS + 9))
    assert read("".join(steps)).partial == limits.TOO_MANY
