"""Reads a repository's open known issues."""

from functools import lru_cache
from itertools import islice

from gatekeeper.gate.known_issues import KnownIssue, parse_known_issue
from gatekeeper.gate.policy import Policy
from gatekeeper.service.context import Repo

MOST_KNOWN_ISSUES = 500

_parse = lru_cache(maxsize=2048)(parse_known_issue)


def open_known_issues(repo: Repo, policy: Policy) -> tuple[KnownIssue, ...]:
    listed = islice(repo.api.issues.each(label=policy.known_issue_label), MOST_KNOWN_ISSUES)
    parsed = (_parse(i.number, i.title, i.html_url, i.body) for i in listed if not i.is_pull)
    return tuple(issue for issue in parsed if issue)
