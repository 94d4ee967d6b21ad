"""A policy file and a ruleset, drafted from a survey."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from gatekeeper.gate.policy import InvalidPolicy, Policy, matches
from gatekeeper.gate.policy_file import parse_policy
from gatekeeper.gate.release_names import requests_pick
from gatekeeper.gate.words import count, listing, shorten
from gatekeeper.github.checks import CHECK_NAME
from gatekeeper.service.setup.spellings import request_templates, ruleset_patterns
from gatekeeper.service.setup.survey import ENOUGH_PULLS, Seen, Survey

# These keep the file well within what a policy may hold.
MOST_ENTRIES = 25
LONGEST_NAME = 100
WIDTH = 96
# GitHub's ids of the maintain and admin roles.
MANAGER_ROLES = (2, 5)

_COVERAGE_BOTS = (
    "codecov/*",
    "coverage/coveralls*",
    "Coveralls*",
    "codeclimate/*-coverage",
    "Codacy *Coverage*",
    "qlty coverage*",
)
_BLOCKS_RELEASE = re.compile(r"(release|ship)\W*block(er|ing)|blocks\W*release|^blocker$", re.I)


def policy_text(survey: Survey) -> str:
    sections = (
        _comment(f"Gatekeeper's policy for {survey.repository}. Every key is optional."),
        _comment('Judge PRs, but write nothing to GitHub. Change it to "enforce" to get the check.')
        + 'mode = "observe"\n',
        _branches(survey),
        *_pipelines(survey),
        *_gaps(survey),
        *_labels(survey),
        _comment("Maintainers and admins are release managers. Name any others.")
        + '# managers = ["LOGIN"]\n',
        '# [slack]\n# channel = "#releases"\n',
    )
    return "\n".join(sections)


def ruleset(survey: Survey, app_id: int) -> dict[str, object]:
    """It covers only gated branches: on any other, the check would never come."""
    if survey.patterns:
        # In a ruleset, `*` stops at a slash.
        included = [*survey.patterns, *(name for name in survey.releases if "/" in name)]
    else:
        included = [each for name in survey.releases for each in ruleset_patterns(name)]
    check = {
        "required_status_checks": [{"context": CHECK_NAME, "integration_id": app_id}],
        "strict_required_status_checks_policy": False,
        # The commit that a release is cut from has no such check.
        "do_not_enforce_on_create": True,
    }
    is_default_a_lookalike = not survey.patterns and Policy().gates(survey.default_branch)
    excluded = [*survey.lookalikes, *[survey.default_branch] * is_default_a_lookalike]
    return {
        "name": "Gatekeeper on release branches",
        "target": "branch",
        "enforcement": "active",
        "conditions": {"ref_name": {"include": _refs(included), "exclude": _refs(excluded)}},
        "rules": [{"type": "required_status_checks", "parameters": check}],
        "bypass_actors": [
            {"actor_type": "RepositoryRole", "actor_id": role, "bypass_mode": "always"}
            for role in (MANAGER_ROLES if survey.pushers else ())
        ],
    }


def _refs(names: Iterable[str]) -> list[str]:
    return [f"refs/heads/{name}" for name in dict.fromkeys(names)]


def _branches(survey: Survey) -> str:
    found = _names(survey.releases, 4)
    if survey.patterns:
        return _comment(f"The release branches: {found}.") + _key("branches", survey.patterns)
    return _comment(f"The default `branches` already gates {found}, and others spelled alike.")


def _pipelines(survey: Survey) -> Iterator[str]:
    names = [each.name for each in survey.pipelines]
    bots = [bot for bot in _COVERAGE_BOTS if any(matches(bot, name) for name in names)]
    judged = [each for each in survey.pipelines if not any(matches(b, each.name) for b in bots)]
    outside = [each for each in judged if not each.is_workflow]
    yield _what_ran(survey, judged)
    steady = [e.name for e in outside if e.on_branch and e.pulls == survey.pulls >= ENOUGH_PULLS]
    if steady:
        why = "These outside checks report on every PR and on the branch, so silence is a fault."
        yield _comment(why) + _key("required", steady)
    if unread := [each.name for each in outside if not each.has_logs]:
        yield _comment(
            f"No logs can be read for {_names(unread)}, so each failure there will need a waiver. "
            "See docs/providers.md."
        )
    if bots:
        why = "Coverage bots judge a number, and leave no log that could excuse a failure."
        yield _comment(why) + _key("ignore", bots)


def _what_ran(survey: Survey, judged: Sequence[Seen]) -> str:
    if not judged:
        return _comment(
            "No CI was seen on PRs into the release branches. A PR that nothing tests is blocked."
        )
    lines = [
        f"#   {each.pulls:2}  {_printable(each.name)}{' (Actions)' * each.is_workflow}\n"
        for each in judged[:MOST_ENTRIES]
    ]
    lines += [f"#   and {len(judged) - MOST_ENTRIES} more\n"] * (len(judged) > MOST_ENTRIES)
    heading = (
        f"What ran on how many of {count(survey.pulls, 'recent release PR')}. Whatever reports "
        "is judged, and workflows are expected by their triggers, with no entry here."
    )
    return _comment(heading) + "".join(lines)


def _gaps(survey: Survey) -> Iterator[str]:
    if survey.gaps:
        files = _names([gap.names[2] for gap in survey.gaps], 10)
        yield _comment(
            f"Tested on PRs into {survey.default_branch}, but not into {survey.releases[0]}: "
            f"{files}. Add the release branches to the triggers, sign the gap off once a "
            "release, or list the workflow under `ignore`."
        )


def _labels(survey: Survey) -> Iterator[str]:
    known = [n for n in survey.labels if any(requests_pick(n, each) for each in survey.releases)]
    if known:
        yield _comment(f"Taken as a request for a pick, with no entry here: {_names(known)}.")
    others = [label for label in survey.labels if label not in known]
    if templates := request_templates(others, survey.releases):
        why = "These labels also seem to ask for a PR to be picked into a release."
        yield _comment(why) + _key("request_labels", templates)
    blockers = list(filter(_BLOCKS_RELEASE.search, survey.labels))
    if set(blockers) - set(Policy().blocker_labels):
        why = "An open issue with one of these labels holds up the release."
        yield _comment(why) + _key("blocker_labels", blockers)


def is_entry(key: str, value: str) -> bool:
    """Whether a policy would take the value in this list."""
    if not value.isprintable() or len(value) > LONGEST_NAME:
        return False
    try:
        parse_policy(f"{key} = [{_quoted(value)}]".encode())
    except InvalidPolicy:
        return False
    return True


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(key: str, values: Sequence[str]) -> str:
    quoted = [_quoted(value) for value in values[:MOST_ENTRIES] if is_entry(key, value)]
    if not quoted:
        return ""
    line = f"{key} = [{', '.join(quoted)}]\n"
    if len(line) <= WIDTH:
        return line
    return f"{key} = [\n" + "".join(f"  {each},\n" for each in quoted) + "]\n"


def _comment(text: str) -> str:
    lines = textwrap.wrap(_printable(text, 2000), WIDTH, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)


def _names(names: Iterable[str], most: int = 3) -> str:
    return listing(map(_printable, names), most)


def _printable(text: str, length: int = LONGEST_NAME) -> str:
    return "".join(filter(str.isprintable, shorten(text, length)))
