"""Every rule against its own example."""

import re

import pytest

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.cleaning import clean
from gatekeeper.logs.hits import find_hits
from gatekeeper.logs.rules import RULES, classify
from gatekeeper.logs.rules.rule import Role
from gatekeeper.logs.window import windows
from tests.logs.logs import read

STRICT = "all warnings being treated as errors\n"


def rules(*roles):
    chosen = [rule for rule in RULES if not roles or rule.role in roles]
    return pytest.mark.parametrize("rule", chosen, ids=lambda rule: rule.example[:40].strip())


def own_line(rule):
    lines = [clean(line) for line in rule.example.encode().split(b"\n")]
    return next((n for n, line in enumerate(lines, 1) if classify(line) is rule), None)


@rules()
def test_no_earlier_rule_takes_the_example(rule):
    assert own_line(rule)


@rules()
def test_re_and_re2_agree(rule):
    line = clean(rule.example.encode().split(b"\n")[own_line(rule) - 1])
    assert re.match(rule.pattern, line.decode(), re.ASCII)


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.always_counts or rule.is_vague])
def test_a_keyword_leads_to_the_example(rule):
    [window] = windows([f"\n{rule.example}\n".encode()])
    hits, _ = find_hits(window, 0, window.end)
    assert rule in [found for _, found in hits.values()], rule.example


@rules(Role.FAILURE, Role.MENTION, Role.VAGUE, Role.WARNING)
def test_the_example_is_a_cause_of_the_rules_kind(rule):
    root = read(f"{STRICT * (rule.role is Role.WARNING)}\n{rule.example}\n").causes
    assert any(finding.kind is rule.kind for finding in root)
    if rule.is_specific:
        assert root[0].kind is rule.kind
        assert bool(root[0].test) or "<test>" not in rule.pattern


@rules(Role.NOTICE, Role.CONSEQUENCE)
def test_the_example_adds_no_failure(rule):
    found = read(f"main.c:1:1: error: first\n\n{rule.example}\n").causes[1:]
    # A summary that counts failures which the example leaves out is rightly a finding.
    assert [f.text for f in found if not (f.kind is Kind.TEST and "runner counts" in f.text)] == []
