"""Gathers the facts about one commit of a release branch."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gatekeeper.gate.codes import State
from gatekeeper.gate.release import OpenPull, Release, Tag
from gatekeeper.gate.release_decide import decide_release
from gatekeeper.gate.release_facts import BlockerIssue, ReleaseFacts, Survey
from gatekeeper.gate.release_names import blocks
from gatekeeper.gate.waivers import Waiver
from gatekeeper.gate.workflows import skips_ci
from gatekeeper.github.pulls import Pull
from gatekeeper.service.gather.arrivals import gather_arrivals
from gatekeeper.service.gather.people import stored_waivers
from gatekeeper.service.gather.pull import gaps_in_coverage
from gatekeeper.service.gather.release_ci import gather_release_ci
from gatekeeper.service.gather.snapshot import Checkout, Snapshot
from gatekeeper.service.gather.survey import check_out, survey_release
from gatekeeper.service.gather.tags import release_tags
from gatekeeper.store import pulls, waivers


def judge_release(
    snapshot: Snapshot,
    branch: str,
    now: datetime,
    commit: str | None = None,
    own_run: str | None = None,
) -> Release:
    """The branch's tip, or an earlier `commit` of it. Nothing is written to GitHub."""
    return decide_release(gather_release(snapshot, branch, now, commit, own_run), snapshot.policy)


def gather_release(
    snapshot: Snapshot, branch: str, now: datetime, commit: str | None, own_run: str | None
) -> ReleaseFacts:
    repo = snapshot.repo
    checkout, open_pulls = check_out(snapshot, branch, [commit] if commit else [])
    checkout = replace(checkout, tip=commit or checkout.tip)
    survey = survey_release(checkout, open_pulls)
    tags = repo.mirror.remote_tags(repo.record.clone_url, repo.github.token)
    tagged_as, last_tag = release_tags(checkout, tags)
    return ReleaseFacts(
        now=now,
        ci=gather_release_ci(checkout, now, own_run),
        survey=survey,
        repository_url=repo.record.html_url,
        policy_problem=snapshot.policy_problem,
        skip_marker=skips_ci(checkout.history.message(checkout.tip)),
        last_tag=last_tag,
        tagged_as=tagged_as,
        arrivals=gather_arrivals(checkout, _unreleased(checkout, survey, last_tag)),
        pulls=_with_verdicts(checkout, open_pulls, now),
        issues=_blocker_issues(checkout),
        coverage_gaps=gaps_in_coverage(checkout, checkout.workflows(checkout.tip)),
        waivers=_all_waivers(checkout),
        sources=checkout.mains,
    )


def _unreleased(checkout: Checkout, survey: Survey, last_tag: Tag | None) -> list[str]:
    """The doubtful commits since the last tag, oldest first."""
    git = checkout.history
    settled = [checkout.cut, *([last_tag.sha] if last_tag else [])]
    new = set(git.rev_list(checkout.tip, *(f"^{sha}" for sha in settled)))
    return [pick.commit.sha for pick in survey.doubtful if pick.commit.sha in new]


def _with_verdicts(
    checkout: Checkout, open_pulls: Sequence[Pull], now: datetime
) -> tuple[OpenPull, ...]:
    repo = checkout.repo
    with repo.database.reading() as conn:
        judged = {(p.number, p.head): p for p in pulls.open_pulls(conn, repo.id, checkout.branch)}

    def with_verdict(pull: Pull) -> OpenPull:
        record = judged.get((pull.number, pull.head_sha))
        return OpenPull(
            number=pull.number,
            title=pull.title,
            author=pull.author,
            url=pull.html_url,
            head=pull.head_sha,
            draft=pull.draft,
            since=record.head_seen_at if record else min(pull.updated_at, now),
            state=State(record.state) if record else None,
            headline=record.headline if record else "",
        )

    return tuple(map(with_verdict, open_pulls))


def _blocker_issues(checkout: Checkout) -> tuple[BlockerIssue, ...]:
    policy = checkout.policy
    lines = [name for name in checkout.snapshot.tips if policy.gates(name)]
    # That list is read for requests too, and most repositories have one of the labels at most.
    in_use = {each.name.lower() for each in checkout.repo.api.issues.labels()}
    found = {
        each.number: BlockerIssue(
            each.number, each.title, each.html_url, each.assignee_login or each.author, label
        )
        for label in policy.blocker_labels
        if label.lower() in in_use
        for each in checkout.repo.api.issues.each(label=label)
        if blocks(each.milestone_title, each.labels, checkout.branch, lines)
    }
    return tuple(found[number] for number in sorted(found))


def _all_waivers(checkout: Checkout) -> tuple[Waiver, ...]:
    repo = checkout.repo
    release_wide = {each.id: each for each in stored_waivers(repo, checkout.branch, None)}
    with repo.database.reading() as conn:
        every = waivers.of_branch(conn, repo.id, checkout.branch, None)
    return tuple(release_wide.get(each.id, each) for each in every)
