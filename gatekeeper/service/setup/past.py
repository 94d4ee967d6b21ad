"""A PR as it stood when it was merged, so that hindsight decides nothing."""

from dataclasses import replace
from itertools import islice

from gatekeeper.gate.facts import Facts, Origin
from gatekeeper.gate.runs import JobKey
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.known_issues import MOST_KNOWN_ISSUES
from gatekeeper.service.gather.pull import gather_pull
from gatekeeper.service.gather.snapshot import Snapshot
from gatekeeper.service.setup.recent import merged_at


def facts_at_merge(snapshot: Snapshot, pull: Pull) -> tuple[Facts, frozenset[JobKey]]:
    """With the jobs of which a log that was wanted, the PR's or its base's, is gone by now."""
    repo, moment = snapshot.repo, merged_at(pull)
    past = replace(repo, as_of=moment)
    facts = gather_pull(replace(snapshot, repo=past, policy_problem=None), pull, moment)
    # GitHub keeps no history of a branch's rules, and today's may name checks that came later.
    expected = tuple(each for each in facts.ci.expected if each.origin is not Origin.BRANCH_RULE)
    ci = replace(facts.ci, expected=expected)
    if ci.known_issues:
        listed = repo.api.issues.each(label=snapshot.policy.known_issue_label)
        filed = {i.number for i in islice(listed, MOST_KNOWN_ISSUES) if i.created_at <= moment}
        ci = replace(ci, known_issues=tuple(i for i in ci.known_issues if i.number in filed))
    approvals = tuple(each for each in facts.approvals if each.at <= moment)
    return replace(facts, ci=ci, approvals=approvals), frozenset(past.results.gone)
