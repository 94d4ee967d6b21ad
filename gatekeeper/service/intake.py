"""Turns a webhook into due marks. An event only wakes: the workers read the present state."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from gatekeeper.gate.codes import State
from gatekeeper.gate.commands import may_hold_command
from gatekeeper.gate.ledger import Request, Via, labelled
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.release_names import requests_pick, version_of
from gatekeeper.github import events
from gatekeeper.service import due
from gatekeeper.service.context import Service
from gatekeeper.service.policies import stored_rules
from gatekeeper.store import branches, groups, inbox, pulls, repositories, requests
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Connection, Deadlock
from gatekeeper.store.groups import QUEUE_PREFIX, queued_group
from gatekeeper.store.inbox import Command
from gatekeeper.store.queue import Task, mark_due
from gatekeeper.store.repositories import RepoRecord

DEADLOCK_RETRIES = 4


@dataclass(frozen=True)
class Delivery:
    id: str
    name: str
    event: events.Event | None


def receive(service: Service, deliveries: Sequence[Delivery]) -> None:
    """Once this returns, the events are stored and nothing can lose them."""
    app_id = service.settings.github_app_id
    if not (deliveries := [each for each in deliveries if _matters(each.event, app_id)]):
        return
    # GitHub never sends a webhook again, and waits ten seconds. A deadlock takes one to find.
    for _ in range(DEADLOCK_RETRIES):
        with suppress(Deadlock):
            _store(service, deliveries)
            return
    _store(service, deliveries)


def _matters(event: events.Event | None, app_id: int | None) -> bool:
    is_own = isinstance(event, events.ResultEvent) and app_id and event.app_id == app_id
    return not (event is None or isinstance(event, events.Ping) or is_own)


def _store(service: Service, deliveries: Sequence[Delivery]) -> None:
    distinct = {_effect(each): each for each in deliveries}
    with service.database.transaction() as conn:
        # A repeat is acted on again, since someone may have redelivered it for just that.
        inbox.record_deliveries(conn, [(d.id, d.name, _repo_id(d.event)) for d in deliveries])
        for each in distinct.values():
            if each.event:
                _act_on(conn, service, each.id, each.event)


def _effect(delivery: Delivery) -> Hashable:
    """Equal for the jobs of one commit that start or end alike, which wake the same tasks."""
    event = delivery.event
    if isinstance(event, events.ResultEvent) and event.part_of_run:
        repo = event.repo_id, event.repo_name, event.default_branch, event.private
        return *repo, event.sha, event.branch, event.outcome, event.attempt
    return id(delivery)


def _repo_id(event: events.Event | None) -> int | None:
    return event.repo_id if isinstance(event, events.RepoEvent) else None


def _act_on(conn: Connection, service: Service, delivery: str, event: events.Event) -> None:
    repo_id = _repo_id(event)
    record = repositories.get(conn, repo_id) if repo_id else None
    command = _command_in(conn, event, delivery, service.settings.github_app_id)
    if isinstance(event, events.RepoEvent) and record and record.installation_id:
        batch = timedelta(seconds=service.settings.batch_seconds)
        _Intake(conn, record, delivery, batch).take(event, command)
    else:
        # The sweep of a newly found repository catches up with this event.
        mark_due(conn, due.INSTALLATIONS, cause=delivery)
        if command:
            inbox.add_command(conn, command)


def _command_in(
    conn: Connection, event: events.Event, delivery: str, app_id: int | None
) -> Command | None:
    match event:
        case events.CommentEvent(action="created") if event.sender_type != "Bot":
            if may_hold_command(event.body):
                place = event.repo_id, event.number, event.comment_id
                return inbox.of_comment(conn, *place, event.author, event.body)
        case events.ButtonEvent() if event.app_id == app_id:
            login = event.sender_login
            return inbox.of_press(event.repo_id, delivery, login, event.identifier, event.sha)
    return None


@dataclass(frozen=True)
class _Intake:
    conn: Connection
    repo: RepoRecord
    delivery: str
    # How long work is put off that can't change the check's state.
    batch: timedelta

    @property
    def policy(self) -> Policy:
        return stored_rules(self.repo).policy

    @property
    def later(self) -> datetime:
        return utc_now() + self.batch

    def take(self, event: events.RepoEvent, command: Command | None) -> None:
        self._note_repository(event)
        match event:
            case _ if command:
                self._enqueue(command)
            case events.PullEvent():
                self._pull(event)
            case events.PushEvent():
                self._push(event)
            case events.ResultEvent():
                self._result(event)
            case events.IssueEvent():
                self._issue(event)
            case events.CommentEvent(action="created", on_pull=False):
                # It may be a request on a tracker issue.
                self._releases(self.later)
            case events.MergeGroupEvent():
                self._merge_group(event)

    def _note_repository(self, event: events.RepoEvent) -> None:
        repo = self.repo
        if event.private and not repo.private:
            repositories.hide(self.conn, repo.id)
        moved = event.repo_name != repo.full_name or event.private != repo.private
        rebased = event.default_branch not in ("", repo.default_branch)
        if moved or rebased or isinstance(event, events.RepositoryEvent):
            self._mark(due.INSTALLATIONS)

    def _pull(self, event: events.PullEvent) -> None:
        unread_policy = self.repo.policy_commit is None
        gated = unread_policy or self.policy.gates(event.base_ref)
        if gated or pulls.get(self.conn, self.repo.id, event.number):
            self._wake(event.number, urgent=event.can_change_verdict)
            # PRs that share a head share a check, whose green must not wait for this one.
            for twin in pulls.with_head(self.conn, self.repo.id, event.head_sha):
                if twin.status == "open" and twin.number != event.number:
                    self._wake(twin.number, urgent=event.can_change_verdict)
        if event.action in ("labeled", "unlabeled", "milestoned", "demilestoned") or event.merged:
            self._requests_changed()
        elif event.action in ("closed", "reopened"):
            self._releases(self.later)
        if event.action == "labeled":
            self._remember_request(event.number, event.label_name)

    def _remember_request(self, number: int, label: str) -> None:
        """The label may be gone by the next look, as when a bot takes it off at the merge."""
        request = Request(number, Via.LABEL, labelled(label), utc_now())
        for branch in branches.of_repo(self.conn, self.repo.id):
            if branch.active and requests_pick(label, branch.name, self.policy.request_labels):
                requests.add(self.conn, self.repo.id, branch.name, request)

    def _push(self, event: events.PushEvent) -> None:
        branch = event.branch
        if branch is None:
            self._releases(self.later)
            return
        is_main = branch in (self.repo.default_branch, *self.policy.sources)
        if is_main:
            # It may revert a source or change the policy.
            self._wake_all(None, State.READY)
        if is_gated := self.policy.gates(branch):
            due.wake_branch(self.conn, self.repo.id, branch, self.delivery)
            self._wake_greens_after(branch)
        if is_main or is_gated:
            self._mark(due.sweep(self.repo.id), self.later)

    def _wake_greens_after(self, branch: str) -> None:
        """A later line may have been cut from this one, and pick from it."""
        for pull in pulls.open_pulls(self.conn, self.repo.id):
            if pull.state == State.READY and version_of(pull.base) > version_of(branch):
                self._wake(pull.number, urgent=True)

    def _result(self, event: events.ResultEvent) -> None:
        on_head = pulls.with_head(self.conn, self.repo.id, event.sha)
        for pull in on_head:
            if pull.status == "open":
                urgent = event.can_change(pull.state)
                self._wake(pull.number, urgent, slowly=pull.state == State.BLOCKED)
        if event.branch.startswith(QUEUE_PREFIX) or not event.branch:
            group = groups.get(self.conn, self.repo.id, event.sha)
            if group and event.can_change(group.verdict.state if group.verdict else State.READY):
                due.wake_group(self.conn, self.repo.id, event.sha, self.delivery)
        if event.part_of_run:
            return
        for pull in on_head:
            if pull.status == "merged":
                # Its runs may be the only test that the branch's tip has.
                self._mark(due.release(self.repo.id, pull.base))
            if event.outcome.ended and pull.status != "closed":
                self._wake_others_that_fail(pull.base, pull.number)
        if not any(pull.status == "open" for pull in on_head):
            self._branch_result(event)

    def _branch_result(self, event: events.ResultEvent) -> None:
        """A branch's own results are the evidence for and against its PRs' failures."""
        if event.branch == self.repo.default_branch:
            if event.outcome.ended:
                self._record_later(event.branch)
                self._wake_all(None)
                self._wake_excused(None)
            return
        for branch in branches.of_repo(self.conn, self.repo.id):
            if branch.name == event.branch or branch.tip == event.sha:
                self._mark(due.release(self.repo.id, branch.name))
                if event.outcome.ended:
                    self._wake_all(branch.name, State.READY, State.BLOCKED)
                    self._record_later(branch.name)

    def _wake_others_that_fail(self, base: str, number: int) -> None:
        """One PR's run can be another's baseline."""
        for pull in pulls.open_pulls(self.conn, self.repo.id, base):
            if pull.state == State.BLOCKED and pull.number != number:
                self._wake(pull.number, urgent=False)
        self._wake_excused(base)

    def _wake_excused(self, base: str | None) -> None:
        """A green that rests on runs elsewhere is taken back as soon as those say otherwise."""
        for pull in pulls.excused(self.conn, self.repo.id):
            if base in (None, pull.base):
                self._wake(pull.number, urgent=True)

    def _issue(self, event: events.IssueEvent) -> None:
        labels = {label.lower() for label in (*event.labels, event.label_name)}
        if self.policy.known_issue_label.lower() in labels:
            self._wake_all(None, State.BLOCKED, State.WAITING)
            self._mark(due.known_issues(self.repo.id))
        is_blocker = labels & {label.lower() for label in self.policy.blocker_labels}
        self._releases(None if is_blocker else self.later)

    def _merge_group(self, event: events.MergeGroupEvent) -> None:
        name = event.head_ref.removeprefix("refs/heads/")
        group = queued_group(self.repo.id, name, event.head_sha)
        if group and self.policy.gates(group.branch):
            groups.add(self.conn, group)
            due.wake_group(self.conn, self.repo.id, group.head, self.delivery)

    def _requests_changed(self) -> None:
        self._releases(self.later)
        if self.policy.require_request:
            self._wake_all(None, State.BLOCKED)

    def _enqueue(self, command: Command) -> None:
        if inbox.add_command(self.conn, command):
            self._mark(due.command(self.repo.id, command.id))

    def _wake(self, number: int, urgent: bool, slowly: bool = False) -> None:
        """Each look at running CI costs quota, and under a red check its progress matters least."""
        at = None if urgent else self.later + self.batch * slowly
        due.wake_pull(self.conn, self.repo.id, number, at, self.delivery)

    def _wake_all(self, base: str | None, *urgent_in: State) -> None:
        """At once for PRs in these states, and later for the rest."""
        for pull in pulls.open_pulls(self.conn, self.repo.id, base):
            self._wake(pull.number, urgent=pull.state in urgent_in)

    def _releases(self, at: datetime | None) -> None:
        for branch in branches.of_repo(self.conn, self.repo.id):
            if branch.active:
                self._mark(due.release(self.repo.id, branch.name), at)

    def _record_later(self, branch: str) -> None:
        task = due.history(self.repo.id, branch)
        mark_due(self.conn, task, self.later, self.delivery, routine=True)

    def _mark(self, task: Task, at: datetime | None = None) -> None:
        mark_due(self.conn, task, at, self.delivery)
