"""All that git says about a release. It is worked out again only when its inputs change."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.ledger import Stage
from gatekeeper.gate.release_facts import Survey
from gatekeeper.github.pulls import Pull
from gatekeeper.picks import conflicts_between
from gatekeeper.service.gather.ledger import Ledger, Offered
from gatekeeper.service.gather.next_round import plan_round
from gatekeeper.service.gather.requests import gather_requests
from gatekeeper.service.gather.snapshot import Checkout, Snapshot
from gatekeeper.store import pulls, requests, surveys

_PLAIN = frozenset({Code.FAITHFUL, Code.ALREADY_PRESENT, Code.MISSING_FOLLOW_UP})
_STAGES = list(Stage)


def check_out(
    snapshot: Snapshot, branch: str, commits: Sequence[str] = ()
) -> tuple[Checkout, list[Pull]]:
    """The branch with its open PRs, oldest first."""
    listed = list(snapshot.repo.api.pulls.each(base=branch))[::-1]
    heads = {pull.number: pull.head_sha for pull in listed}
    return snapshot.checkout(branch, heads, commits), listed


def survey_release(checkout: Checkout, open_pulls: Sequence[Pull]) -> Survey:
    repo, git, branch = checkout.repo, checkout.history, checkout.branch
    asked, line = gather_requests(checkout), (checkout.cut, checkout.tip)
    with repo.database.reading() as conn:
        declines = requests.declined(conn, repo.id, branch)
        tips = [(name, git.tip(name)) for name in git.branches()]
        offered = [(p.number, p.head_sha, p.draft, p.title, p.body) for p in open_pulls]
        inputs = line, checkout.mains, tips, offered, asked, declines, repo.record.html_url
        basis = hashlib.sha256(ascii((version("release-gatekeeper"), inputs)).encode()).hexdigest()
        if known := surveys.find(conn, repo.id, branch, basis):
            return known
    ledger = Ledger(checkout, _picks_in(checkout, open_pulls))
    entries, next_round = plan_round(ledger, ledger.entries(asked, declines))
    heads = {pull.number: pull.head_sha for pull in open_pulls if not pull.draft}
    survey = Survey(
        next_round=next_round,
        ledger=tuple(sorted(entries, key=lambda entry: _STAGES.index(entry.stage))),
        doubtful=tuple(_doubtful(ledger)),
        pull_conflicts=tuple(conflicts_between(git, checkout.tip, heads)),
    )
    with repo.database.transaction() as conn:
        surveys.save(conn, repo.id, branch, basis, survey)
    return survey


def _doubtful(ledger: Ledger) -> Iterator[Pick]:
    yield from (p for p in ledger.landed if not (p.undone_by or _PLAIN.issuperset(p.codes)))
    # A clean merge holds nothing of its own, but one of main brings all that was not picked.
    git, own = ledger.git, ledger.range.own.commits
    for merge in own.values():
        for parent in (each for each in merge.parents[1:] if each not in own):
            if brought := git.commits_between(merge.parents[0], parent):
                pick = Pick(git.commit(merge.sha), (Code.RELEASE_ONLY,), change_id=parent)
                yield replace(pick, merged_from_main=len(brought))


def _picks_in(checkout: Checkout, open_pulls: Sequence[Pull]) -> list[Offered]:
    """Drafts last. A PR whose sources the gate has found is not audited again."""
    repo, git = checkout.repo, checkout.history
    with repo.database.reading() as conn:
        verdicts = pulls.verdicts_of(conn, repo.id, [pull.number for pull in open_pulls])
    found = []
    for pull in sorted(open_pulls, key=lambda pull: pull.draft):
        verdict = verdicts.get(pull.number)
        items = verdict.items if verdict and verdict.head == pull.head_sha else ()
        picks = list(dict.fromkeys(item.pick for item in items if item.pick))
        # Main may since have gained the source of a commit that had none.
        if picks and all(pick.sources and not pick.unlanded for pick in picks):
            found.append(Offered(pull.number, pull.head_sha, picks))
        elif not git.has(pull.head_sha) or git.merge_base(checkout.tip, pull.head_sha):
            found.append(Offered(pull.number, pull.head_sha, checkout.audit(pull).picks))
    return found
