import datetime
import fnmatch
import random
import re
from pathlib import Path

import pytest

from gatekeeper.gate.findings import Kind, LogRule
from gatekeeper.gate.policy import InvalidPolicy, Policy, Reruns, Slack, matches
from gatekeeper.gate.policy_file import MAX_POLICY_BYTES, parse_policy, salvage_policy
from gatekeeper.gate.policy_values import POLICY

SAMPLE = r"""# The gate
branches = ["rel-*"]
managers = ["@Manager"]
mode = "Observe"
frozen = "rel-1.18"

[reruns]
per_job = 1

[slack]
channel = "#releases"
time = "8:30"
timezone = "Europe/Berlin"

[[log_rules]]
pattern = 'GPU \d+ fell off the bus'
kind = "infra"
example = "GPU 3 fell off the bus"
"""


@pytest.mark.parametrize(
    "branch",
    [
        *("release/2.8", "release-1.22", "rel-1.19", "rel-1.19.0", "v1.8.0-release", "v1.9.x"),
        *("v1.9.1", "9.1.x", "3.13", "maintenance/2.5.x", "stable/5.2.x", "stable-2.9", "r20.08"),
        *("releases/v2", "7-1-stable", "v2.11-fixes", "release/18.x", "branch-3.5", "1.x"),
    ],
)
def test_usual_release_branches_are_gated_by_default(branch):
    assert Policy().gates(branch)


@pytest.mark.parametrize(
    "branch",
    [
        *("main", "release-notes", "release/fix-typo", "rel-1.19-cherry-picks", "fix-3.13", "1234"),
        *("v2-rewrite", "backport-12-to-9.1.x", "renovate/go-1.x", "stable-diffusion", "3.13\n"),
    ],
)
def test_feature_branches_are_not(branch):
    assert not Policy().gates(branch)


def test_named_branches_replace_the_default():
    policy = Policy(branches=("ship/*",))
    assert policy.gates("ship/a/b")
    assert not policy.gates("rel-1.19")


def test_only_the_star_is_special():
    assert matches("test [3.12] (*)", "test [3.12] (linux)")
    assert not matches("test?", "tests")
    assert not matches("*a" * 200 + "*b", "a" * 100_000)


def test_matches_agrees_with_fnmatch_on_stars():
    rng = random.Random(1)
    for _ in range(3000):
        pattern = "".join(rng.choices("ab*", k=rng.randrange(7)))
        name = "".join(rng.choices("ab", k=rng.randrange(7)))
        assert matches(pattern, name) == fnmatch.fnmatchcase(name, pattern)


def test_required_outranks_ignore_under_any_of_a_checks_names():
    policy = Policy(ignore=("codecov/*",), required=("coverage",))
    assert policy.ignores(iter(["codecov/patch"]))
    assert not policy.ignores(iter(["codecov/patch", "coverage"]))
    assert not policy.ignores(["test"])


@pytest.mark.parametrize("content", [None, b"", b"\xef\xbb\xbf# Nothing yet\r\n"])
def test_every_key_has_a_default(content):
    assert parse_policy(content) == Policy()


@pytest.mark.parametrize("content", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n")])
def test_a_policy_is_read_as_people_type_it(content):
    policy = parse_policy(content.encode())
    assert policy.observing
    assert policy.names_manager("mANAGER")
    assert not policy.names_manager("visitor")
    assert policy.is_frozen("rel-1.18")
    assert not policy.is_frozen("rel-1.19")
    assert policy.reruns == Reruns(per_job=1)
    assert policy.slack == Slack("#releases", datetime.time(8, 30), "Europe/Berlin")
    assert policy.log_rules == (LogRule(r"GPU \d+ fell off the bus", Kind.INFRA),)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ('# branchs\n\nbranchs = [\n"a",\n]', 3, "Did you mean `branches`?"),
        ("[reruns]\nper-job = 1", 2, "Did you mean `per_job`?"),
        ('[slack]\nchannel = "a"\nignore = ["b"]', 3, "Move it above the first [table]."),
        ("per_day = 1", 1, "Move it under [reruns]."),
        ('ignore = [\n  "a",\n  3,\n  "b",\n]', 3, "must be text"),
        ('mode = "enforce"\nbranches = [rel-*]', 2, "straight quotes"),
        ('\nbranches = ["rel-*"', 2, "not valid TOML"),
        ("```toml\n```", 1, "Markdown fence"),
        ("waiver_days =\xa03", 1, "no-break space"),
        ("branches = []", 1, "is empty"),
        ('branches = ["rel-[0-9]*"]', 1, "only * is a wildcard"),
        ('branches = "rel-*, v*"', 1, "its own entry"),
        ('managers = ["org/team"]', 1, "not teams"),
        ('mode = "off"', 1, "enforce, observe"),
        ('second_person = "false"', 1, "true or false"),
        ("deadline_hours = true", 1, "whole number"),
        ("waiver_days = 0", 1, "from 1 to 365"),
        ('request_labels = ["pick {tag}"]', 1, "{branch} or {version}"),
        ('[slack]\ntime = "9am"', 2, "24-hour"),
        ('[slack]\n\ntimezone = "Europe"', 3, "IANA"),
        ("slack = 3", 1, "must be a table"),
        ('[[log_rules]]\npattern = "\\d"', 2, "single quotes"),
        ("[[log_rules]]\npattern = 'xid'\n[[log_rules]]\npattern = '(?=a)'", 4, "RE2"),
        ("[[log_rules]]\npattern = '.'", 2, "ordinary lines"),
        ("[[log_rules]]\npattern = 'xid'\nexample = '''\nother\n'''", 3, "is not matched"),
        ("\n[[log_rules]]\nkind = 'infra'", 2, "no `pattern`"),
    ],
)
def test_an_invalid_policy_names_its_line_and_the_remedy(content, line, said, newline):
    with pytest.raises(InvalidPolicy) as caught:
        parse_policy(content.replace("\n", newline).encode())
    assert str(caught.value).startswith(f".github/gatekeeper.toml, line {line}: ")
    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"#" * (MAX_POLICY_BYTES + 1), "over 64 KB"),
        (b"a = " + b"[" * 9000, "nested too deeply"),
        (b"a = " + b"9" * 9000, "too many digits"),
        (SAMPLE.encode("utf-16"), "Save the file as UTF-8"),
    ],
    ids=["size", "depth", "digits", "encoding"],
)
def test_files_past_the_limits_are_refused(content, said):
    with pytest.raises(InvalidPolicy, match=said):
        parse_policy(content)


def test_a_broken_policy_still_says_what_it_gates():
    content = b'oops = [\nBranches = [\n "ship-*",\n]\nmanagers = ["manager"]\nignore = ["*"]\n'
    assert salvage_policy(content) == Policy(branches=("ship-*",), managers=("manager",))
    assert salvage_policy(b'mode = "observe"\nbranches = 3') == Policy(mode="observe")
    assert salvage_policy(b"\xff\x00") == salvage_policy(None) == Policy()


@pytest.mark.parametrize(
    "line",
    [
        'branches = ["ship-*"',
        "branches = [ship-*]",
        'branches = [\n"ship-*" # [a]\n"ship-*"\n]',
        "branches = “ship-*”",
    ],
)
def test_a_typo_in_the_branches_does_not_ungate_them(line):
    policy = salvage_policy(f'{line}\nignore = ["main"]\n'.encode())
    assert policy.branches == ("ship-*",)


def test_damaged_policies_never_crash():
    rng = random.Random(2)
    for _ in range(500):
        content = bytearray(SAMPLE.encode())
        for _ in range(2):
            content[rng.randrange(len(content))] = rng.choice(b"[]\"'=\n\\.{#1 \xff")
        salvaged = salvage_policy(bytes(content))
        try:
            assert parse_policy(bytes(content)).managers == salvaged.managers
        except InvalidPolicy as error:
            assert "\n" not in str(error)  # noqa: PT017


def test_the_reference_covers_every_key_and_its_examples_are_valid():
    page = (Path(__file__).parents[2] / "docs/policy.md").read_text()
    assert [key for key in POLICY.readers if not re.search(rf"`\[*{key}\]*`", page)] == []
    for example in re.findall(r"```toml\n(.*?)```", page, re.DOTALL):
        assert parse_policy(example.encode()) != Policy()
