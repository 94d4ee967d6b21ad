"""Fuzzes the parsers. Needs atheris: `python -m tests.logs.fuzz -max_total_time=120`."""

import contextlib
import io
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gatekeeper"]):
    from gatekeeper import logs
    from gatekeeper.errors import GatekeeperError
    from gatekeeper.logs.rules import RULES

from tests.logs.logs import action, actions_log, failed_step

REPORT = (
    '<testsuite failures="1"><testcase name="a"><failure message="b">c</failure>'
    "</testcase></testsuite>"
)


def read_every_way(data):
    text = data.decode(errors="replace")
    log = logs.read_log([data])
    assert all(1 <= finding.line <= data.count(b"\n") + 1 for finding in log.findings)
    reading = logs.combine(
        log,
        logs.read_junit(io.BytesIO(data)),
        logs.read_reports_zip(io.BytesIO(data)),
        logs.read_test_failures([(text[:20], text[20:])]),
        logs.read_notes(text.split("\0")),
    )
    assert all(logs.refingerprint(finding) == finding for finding in reading.findings)
    with contextlib.suppress(GatekeeperError):
        logs.check_rule(text[:30])


def seeds():
    yield from (rule.example.encode() for rule in RULES)
    yield from (failed_step(rule.example).encode() for rule in RULES[::10])
    yield actions_log(action("actions/checkout@v4", "##[error]fatal: early EOF")).encode()
    yield (
        b'travis_time:start:1\r$ make\nerror\ntravis_time:end:1\rThe command "make" exited with 1.'
    )
    yield REPORT.encode()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.xml", REPORT)
    yield stream.getvalue()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds()):
            Path(folder, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, folder], read_every_way)
        atheris.Fuzz()
