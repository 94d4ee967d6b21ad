"""Finds the picks that were requested for a release, and remembers them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache, cached_property
from itertools import islice

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.commits import Commit
from gatekeeper.gate.ledger import Request, Via, labelled
from gatekeeper.gate.release_names import names_release, requests_pick
from gatekeeper.github.errors import NotFound, Refused
from gatekeeper.github.issues import Issue
from gatekeeper.github.pulls import Pull
from gatekeeper.picks import conventions
from gatekeeper.picks.log import Log
from gatekeeper.service.gather.snapshot import Checkout
from gatekeeper.service.gather.stacked import follow, is_feature
from gatekeeper.service.managers import NotAllowed, require_writer
from gatekeeper.store import requests
from gatekeeper.store.columns import utc_now

MOST_LISTED = 5_000
TRACKER_LABELS = frozenset({"release tracker", "release-tracker", "release_tracker"})
# Commit times come from many clocks.
_CLOCK_SLACK = timedelta(days=1)
_TRUNK_LINK = re.compile(r"landed trunk PR(.*?)(?:release branch PR|\Z)", re.IGNORECASE | re.DOTALL)
_LISTED = re.compile(r"^\s{0,3}(?:[-*+|]|\d{1,3}[.)])\s(?!.*~~).*", re.MULTILINE)


def gather_requests(checkout: Checkout) -> list[Request]:
    """Every request for a PR that is on its way to main or has landed there, by number."""
    repo, finder = checkout.repo, _Finder(checkout)
    with repo.database.reading() as conn:
        known = {each.number: each for each in requests.of_branch(conn, repo.id, checkout.branch)}
    found, listed = dict(known), dict[int, Issue]()
    for request, issue in finder.requests():
        found.setdefault(request.number, request)
        listed |= {issue.number: issue} if issue else {}
    for number in list(found):
        request = finder.brought_up_to_date(found[number], listed.get(number))
        if request.number != number:
            # It passes to the PR that it was squashed into.
            changes = [replace(found[number], base="", pending=False)]
            changes += [request] if request.number not in found else []
        else:
            changes = [request] if request != known.get(number) else []
        if changes:
            # One at a time, so that a rate limit in the middle of a long list loses nothing.
            with repo.database.transaction() as conn:
                for each in changes:
                    requests.save(conn, repo.id, checkout.branch, each)
            found |= {each.number: each for each in changes}
    live = (each for each in found.values() if each.pending or finder.has_commits_to_follow(each))
    return sorted((each for each in live if each.base in checkout.mains), key=lambda r: r.number)


class _Finder:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.branch, self.api = checkout, checkout.branch, checkout.repo.api
        self._may_request = cache(self._is_writer)

    def requests(self) -> Iterator[tuple[Request, Issue | None]]:
        """Each with its PR, where a list showed it."""
        for label in (each.name for each in self.api.issues.labels()):
            if requests_pick(label, self.branch, self.checkout.policy.request_labels):
                issues = self.api.issues.each("all", label)
                yield from self._of_pulls(issues, Via.LABEL, labelled(label))
            elif label.lower() in TRACKER_LABELS:
                for tracker in self.api.issues.each(label=label):
                    yield from ((request, None) for request in self._on_tracker(tracker))
        for milestone in self.api.issues.milestones("open"):
            if names_release(milestone.title, self.branch):
                issues = self.api.issues.each("all", milestone=milestone.number)
                yield from self._of_pulls(issues, Via.MILESTONE, f"In milestone {milestone.title}")

    def brought_up_to_date(self, request: Request, listed: Issue | None) -> Request:
        """GitHub is asked about a PR only while that may tell something new."""
        # Some projects close a PR, and have a bot land a commit that names it, perhaps twice.
        named = self.checkout.history.commits(self._landed_by_number.get(request.number, []))
        if request.commits:
            again = named if request.base == self.checkout.mains[0] else ()
            return replace(request, commits=tuple(dict.fromkeys([*request.commits, *again])))
        if listed and listed.state == "open":
            if request.pending and self._stays_put(request):
                return replace(request, title=listed.title)
        elif listed and named:
            request = replace(request, title=listed.title, author=listed.author, pending=False)
            return replace(request, base=self.checkout.mains[0], commits=named)
        elif not (request.pending or named or self._may_be_revived(request, listed)):
            return request
        return self._asked_about(request, named)

    def has_commits_to_follow(self, request: Request) -> bool:
        """Only a label is taken to have served its purpose once the cut has brought its PR."""
        git, shas = self.checkout.history, [each.sha for each in request.commits]
        if request.via is not Via.LABEL or not shas or not git.has(shas[-1]):
            return bool(shas)
        is_old = git.committed_at(shas[-1]) < self.checkout.cut_at - _CLOCK_SLACK
        return not (is_old and git.is_ancestor(shas[-1], self.checkout.cut))

    def _stays_put(self, request: Request) -> bool:
        """No list of issues shows a retarget. A PR that is stacked on another's is due for one."""
        base = request.base
        is_final = base in self.checkout.mains or bool(base and self.checkout.policy.gates(base))
        return is_final and (base == self.branch) == (request.number in self._open_into_branch)

    def _may_be_revived(self, request: Request, listed: Issue | None) -> bool:
        """Whether a PR that was closed may since have been reopened, or have reached main."""
        may_land = request.base in self.checkout.mains or is_feature(self.checkout, request.base)
        return may_land and (listed is None or listed.merged)

    def _asked_about(self, request: Request, named: tuple[Commit, ...]) -> Request:
        try:
            pull = self.api.pulls.get(request.number)
        except NotFound:
            return replace(request, pending=False, base="")
        request = replace(request, title=pull.title, author=pull.author, base=pull.base_ref)
        if is_feature(self.checkout, pull.base_ref):
            return self._stacked(request, pull, named)
        if pull.is_open or pull.base_ref not in self.checkout.mains:
            return replace(request, pending=pull.is_open)
        commits = self.checkout.landed_by(pull) if pull.merged else named
        # A merge whose commit can't be fetched yet is still to come.
        return replace(request, pending=pull.merged and not commits, commits=commits)

    def _stacked(self, request: Request, pull: Pull, named: tuple[Commit, ...]) -> Request:
        if named and not pull.is_open:
            return replace(request, base=self.checkout.mains[0], pending=False, commits=named)
        base, pending, commits, squashed_into = follow(self.checkout, pull)
        if squashed_into:
            origin = f"{request.origin}: #{pull.number} landed only as a part of it"
            return self._asked_about(replace(request, number=squashed_into, origin=origin), ())
        pending = pending or pull.is_open
        return replace(request, base=base or pull.base_ref, pending=pending, commits=commits)

    def _of_pulls(
        self, issues: Iterator[Issue], via: Via, origin: str
    ) -> Iterator[tuple[Request, Issue]]:
        listed = list(islice(issues, MOST_LISTED + 1))
        if len(listed) > MOST_LISTED:
            raise GatekeeperError(f"{origin}: over {MOST_LISTED:,} issues and PRs. Split them up.")
        # A milestone also holds all that was merged before the branch was cut.
        since = self.checkout.cut_at - _CLOCK_SLACK
        for issue in listed:
            # What was merged before it into a feature branch may have reached main after it.
            is_labelled_fix = via is Via.LABEL and issue.merged
            if issue.is_pull and (is_labelled_fix or (issue.closed_at or since) >= since):
                yield Request(issue.number, via, origin, utc_now()), issue

    def _on_tracker(self, tracker: Issue) -> Iterator[Request]:
        if tracker.is_pull or not any(
            names_release(name, self.branch) for name in (tracker.title, tracker.milestone_title)
        ):
            return
        texts = [(tracker.author, tracker.body)]
        texts += [(each.author, each.body) for each in self.api.issues.comments(tracker.number)]
        for login, text in texts:
            numbers = tracked_numbers(text, self.api.full_name)
            # The issue's own text is vouched for by its label, but anyone can comment.
            if numbers and (text is tracker.body or self._may_request(login)):
                origin = f"Requested by {login} on #{tracker.number}"
                yield from (Request(number, Via.TRACKER, origin, utc_now()) for number in numbers)

    def _is_writer(self, login: str) -> bool:
        try:
            require_writer(self.checkout.repo, self.checkout.policy, login)
        except NotAllowed:
            return False
        except Refused:
            # GitHub shows roles only to a token with write access. A request must not be missed.
            return not self.checkout.policy.require_request
        return True

    @cached_property
    def _open_into_branch(self) -> set[int]:
        return {pull.number for pull in self.api.pulls.each(base=self.branch)}

    @cached_property
    def _landed_by_number(self) -> Mapping[int | None, list[str]]:
        git = self.checkout.history
        return Log(git, [git.resolve(self.checkout.mains[0])], [self.checkout.tip]).by_number


def tracked_numbers(text: str, repository: str) -> list[int]:
    """The PRs that a tracker's form names, or else the first one on each line of its lists."""
    text = text[: conventions.LONGEST_TEXT]
    if forms := _TRUNK_LINK.findall(text):
        return [n for form in forms for n in conventions.references(form, repository).numbers]
    lines = (conventions.references(line, repository) for line in _LISTED.findall(text))
    return [claims.numbers[0] for claims in lines if claims.numbers]
