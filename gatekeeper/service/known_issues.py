"""Opens a known issue for a finding, after trying its pattern on the stored findings."""

import hashlib
from dataclasses import dataclass, replace
from datetime import timedelta

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.known_issues import (
    KnownIssue,
    issue_body,
    parse_known_issue,
    suggest_message,
    too_broad,
)
from gatekeeper.gate.words import shorten
from gatekeeper.github.errors import Uncertain
from gatekeeper.github.repos import Role
from gatekeeper.service import due
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.known_issues import open_known_issues
from gatekeeper.service.managers import NotAllowed
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import audit, findings, known_issues, pulls
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection
from gatekeeper.store.queue import mark_due
from gatekeeper.store.tallies import tally

SAMPLES = 2_000
SHOWN_MATCHES = 20
TITLE_LENGTH = 200
# By then GitHub lists an issue that was opened, even if its answer was lost.
CLAIM_HOLDS = timedelta(minutes=2)

_WITHHELD = "The log is from a CI that is not public, so it is not quoted here."


@dataclass(frozen=True, slots=True)
class Draft:
    """What is left empty is suggested."""

    fingerprint: str
    # The PR whose verdict shows the finding, if it came from one.
    pull: int | None = None
    title: str = ""
    message: str = ""
    pattern: str = ""


@dataclass(frozen=True, slots=True)
class Trial:
    draft: Draft
    finding: Finding
    # False where the repository is public and the finding's CI is not.
    quotable: bool
    body: str
    # As it will be read back from its body.
    issue: KnownIssue
    # Why it would be refused.
    problem: str | None
    # The first few of the stored findings that it matches.
    matches: tuple[Finding, ...]
    matched: int
    tried: int


def try_draft(repo: Repo, login: str, draft: Draft) -> Trial:
    """What the issue would match. It may show a private CI's text, so it needs write access."""
    # Being named a manager in the policy is not enough.
    if repo.api.role(login) < Role.WRITE:
        raise NotAllowed(f"That needs write access to {repo.record.full_name}. Ask a writer.")
    with repo.database.reading() as conn:
        finding, private, url = _source(conn, repo, draft)
        samples = findings.newest(conn, repo.id, SAMPLES)
    quotable = repo.record.private or not private
    draft = _filled_in(draft, finding if quotable else None)
    quoted = finding if quotable else replace(finding, text=_WITHHELD, excerpt="")
    body = issue_body(draft.message, draft.pattern, quoted, url)
    issue = KnownIssue(0, "", "", problem="Give a message or a pattern to look for.")
    if draft.message or draft.pattern:
        issue = parse_known_issue(0, draft.title, "", body) or issue
    problem = issue.problem or too_broad(issue, samples)
    if not (problem or issue.matches(finding)):
        problem = "It does not match the failure that it is for. Copy a part of one of its lines."
    matches = list(filter(issue.matches, samples))
    shown = tuple(matches[:SHOWN_MATCHES])
    return Trial(draft, finding, quotable, body, issue, problem, shown, len(matches), len(samples))


def create_issue(repo: Repo, login: str, draft: Draft) -> KnownIssue:
    """If an open issue has the same block already, that one is returned."""
    trial = try_draft(repo, login, draft)
    if stored_rules(repo.record).policy.observing:
        raise GatekeeperError('The policy says mode = "observe", so Gatekeeper opens no issue.')
    if trial.problem:
        raise GatekeeperError(trial.problem)
    issue = _listed(repo, trial.issue) or _open_once(repo, login, trial)
    with repo.database.transaction() as conn:
        mark_due(conn, due.known_issues(repo.id))
        known_issues.add(conn, repo.id, issue)
        settle_opening(conn, repo.id, issue)
    return issue


def settle_opening(conn: Connection, repo_id: int, issue: KnownIssue) -> None:
    """Note in the audit trail, once, that an issue which was asked for here now exists."""
    if login := known_issues.settle_opening(conn, repo_id, _key(issue), issue):
        subject = f"#{issue.number} {issue.title}"
        detail = " ".join([*issue.messages, *issue.patterns])
        audit.record(conn, audit.Entry(repo_id, login, "known_issue", subject, detail))


def _source(conn: Connection, repo: Repo, draft: Draft) -> tuple[Finding, bool, str]:
    """The finding, whether its CI is private, and a link to a job that had it."""
    verdict = pulls.verdict_of(conn, repo.id, draft.pull) if draft.pull else None
    for item in verdict.items if verdict else ():
        for finding in item.findings:
            if finding.fingerprint == draft.fingerprint:
                return finding, item.private, item.url
    if stored := findings.get(conn, repo.id, draft.fingerprint):
        hits = tally(conn, repo.id, [draft.fingerprint]).recent
        return stored.finding, stored.private, hits[0].url if hits else ""
    raise GatekeeperError("That failure is no longer stored. Start from a job that has it now.")


def _filled_in(draft: Draft, finding: Finding | None) -> Draft:
    message, pattern, title = draft.message.strip(), draft.pattern.strip(), draft.title.strip()
    if finding and not (message or pattern):
        message = suggest_message(finding)
    if not title:
        test = finding.test if finding else None
        title = ": ".join(filter(None, [test, message or pattern]))
    return replace(draft, title=shorten(title, TITLE_LENGTH), message=message, pattern=pattern)


def _listed(repo: Repo, wanted: KnownIssue) -> KnownIssue | None:
    listed = open_known_issues(repo, stored_rules(repo.record).policy)
    return next((each for each in listed if _key(each) == _key(wanted)), None)


def _open_once(repo: Repo, login: str, trial: Trial) -> KnownIssue:
    key, label = _key(trial.issue), stored_rules(repo.record).policy.known_issue_label
    with repo.database.transaction() as conn:
        claimed = known_issues.claim_opening(conn, repo.id, key, login, utc_now() - CLAIM_HOLDS)
        opened = known_issues.opened(conn, repo.id, key)
    if opened:
        return opened
    if not claimed:
        raise GatekeeperError("This issue is being opened already. Look again in two minutes.")
    try:
        made = repo.api.issues.create(trial.draft.title, trial.body, [label])
    except Uncertain:
        if found := _listed(repo, trial.issue):
            return found
        raise
    except GatekeeperError:
        with repo.database.transaction() as conn:
            known_issues.release_opening(conn, repo.id, key)
        raise
    return replace(trial.issue, number=made.number, url=made.html_url)


def _key(issue: KnownIssue) -> str:
    return hashlib.sha256(known_issues.rule(issue).encode()).hexdigest()
