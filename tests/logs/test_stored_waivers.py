"""Waivers outlive a change of the fingerprints.

The file holds small logs, each with its findings as version 2 of the reader stored them.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.verdict import Item, Reach, Remedy, Section
from gatekeeper.gate.waivers import Waiver, apply_waivers
from gatekeeper.logs import refingerprint
from gatekeeper.store.waivers import waivers
from tests.logs.logs import read

NOW = datetime(2026, 3, 1, tzinfo=UTC)
STORED = json.loads((Path(__file__).parent / "waived_by_version_2.json").read_text())


def load(stored):
    return waivers.c.findings.type.process_result_value(json.dumps(stored["findings"]), None)


def code_under_waiver(log, stored):
    reading = read(log)
    item = Item("unit", Section.PULL, Code.NEW_FAILURE, State.BLOCKED, "unit", "It failed.")
    item = replace(item, remedy=Remedy.WAIVER, reach=Reach.PULL, unexplained=reading.fingerprints)
    waiver = Waiver(Remedy.WAIVER, "manager", "known", NOW, "release", "unit", "unit", item.code, 1)
    waiver = replace(waiver, findings=tuple(map(refingerprint, load(stored))))
    return apply_waivers([item], [waiver], "head", NOW)[0].code


@pytest.mark.parametrize("stored", STORED, ids=range(len(STORED)))
def test_it_covers_the_same_failure_and_no_other(stored):
    assert code_under_waiver(stored["log"], stored) is Code.WAIVED
    other = f"a.c:1:1: error: no total\n{stored['log']}"
    assert code_under_waiver(other, stored) is Code.NEW_FAILURE


def test_the_stored_fingerprints_alone_would_not_do():
    findings = [finding for stored in STORED for finding in load(stored)]
    assert any(refingerprint(finding).fingerprint != finding.fingerprint for finding in findings)
