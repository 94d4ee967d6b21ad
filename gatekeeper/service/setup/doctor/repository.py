"""Examines one repository: its policy, known issues, Slack channel and required checks."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from gatekeeper.gate.pipeline_items import OTHER_GATES
from gatekeeper.gate.policy import POLICY_PATH
from gatekeeper.gate.words import listing
from gatekeeper.github.branches import RequiredCheck
from gatekeeper.github.checks import CHECK_NAME
from gatekeeper.service.context import app_of
from gatekeeper.service.gather.known_issues import open_known_issues
from gatekeeper.service.gather.snapshot import Snapshot, take_snapshot
from gatekeeper.service.reports import check_slack
from gatekeeper.service.setup.doctor.notes import Level, Note, probe
from gatekeeper.service.setup.recent import detached_repo, has_policy, newest_releases
from gatekeeper.settings import Settings
from gatekeeper.store.columns import utc_now

IDLE_AFTER = timedelta(days=90)


def examine(settings: Settings, full_name: str) -> Iterator[Note]:
    """As the App sees it, which is what counts for the service."""
    if app_of(settings):
        settings = settings.model_copy(update={"github_token": None})
    with detached_repo(settings, full_name) as repo:
        snapshot = take_snapshot(repo)
        yield from probe(full_name, "Policy", _policy(snapshot))
        yield from probe(full_name, "Branches", _branches(snapshot, full_name))
        yield from probe(full_name, "Known issues", _known_issues(snapshot))
        yield from probe(full_name, "Slack", _slack(snapshot))


def _policy(snapshot: Snapshot) -> Iterator[Note]:
    policy, main = snapshot.policy, snapshot.default_branch
    if snapshot.policy_problem:
        remedy = f"It blocks every gated PR until it is corrected on {main}."
        yield Note(Level.PROBLEM, snapshot.policy_problem, remedy)
    elif not has_policy(snapshot):
        yield Note(Level.OK, f"{main} has no {POLICY_PATH}, so the defaults apply.")
    else:
        yield Note(Level.OK, f"{POLICY_PATH} is valid.")
    if policy.observing:
        remedy = 'Set mode = "enforce" when you trust its verdicts.'
        yield Note(Level.INFO, "It only observes, so PRs get no check.", remedy)
    if unknown := [name for name in policy.sources if name not in snapshot.tips]:
        text = f"`sources` names {listing(unknown)}, but there is no such branch."
        yield Note(Level.WARNING, text, "Correct it, or remove it.")


def _branches(snapshot: Snapshot, section: str) -> Iterator[Note]:
    releases, main = newest_releases(snapshot), snapshot.default_branch
    if not releases:
        remedy = f"If it has release branches, set `branches` in {POLICY_PATH}."
        yield Note(Level.WARNING, "None is gated.", remedy)
    for branch in releases:
        if branch == releases[0] or _is_active(snapshot, branch):
            yield from probe(section, branch, _required_checks(snapshot, branch))
    on_main = snapshot.repo.api.branches.required_checks(main)
    if not snapshot.gates(main) and any(each.name == CHECK_NAME for each in on_main):
        text = f"{main} requires the {CHECK_NAME} check but is not gated, so it never comes."
        yield Note(Level.PROBLEM, text, "Narrow that rule to the release branches.")


def _is_active(snapshot: Snapshot, branch: str) -> bool:
    api = snapshot.repo.api
    last = api.branches.activity(branch, limit=1)
    if last and utc_now() - last[0].timestamp < IDLE_AFTER:
        return True
    return next(api.pulls.each(base=branch), None) is not None


def _required_checks(snapshot: Snapshot, branch: str) -> Iterator[Note]:
    required = snapshot.repo.api.branches.required_checks(branch)
    ours = [each for each in required if each.name == CHECK_NAME]
    yield _our_check(snapshot, ours)
    left_out = {CHECK_NAME, *OTHER_GATES}
    others = [
        each.name
        for each in required
        if each.name not in left_out and not snapshot.policy.ignores([each.name])
    ]
    if others and not snapshot.policy.observing:
        yield Note(
            Level.WARNING,
            f"It also requires {listing(others, 8)}. If that fails, GitHub blocks the merge "
            "even once Gatekeeper has excused or waived the failure.",
            f"Move such checks from the branch's rules to `required` in {POLICY_PATH}.",
        )


def _our_check(snapshot: Snapshot, ours: Sequence[RequiredCheck]) -> Note:
    app_id = snapshot.repo.service.settings.github_app_id
    pins = {each.app_id for each in ours if each.app_id}
    pin = f"In the branch's rules, choose this App as the source of the {CHECK_NAME} check."
    if snapshot.policy.observing and ours:
        text = "The check is required, but observe mode posts none, so no PR can merge."
        return Note(Level.PROBLEM, text, 'Set mode = "enforce", or disable the rule.')
    if snapshot.policy.observing:
        return Note(Level.OK, "The check is not required, as suits observe mode.")
    if not ours:
        remedy = f"Import the ruleset from `gatekeeper init {snapshot.repo.record.full_name}`."
        return Note(Level.PROBLEM, "The check is not required, so it blocks nothing.", remedy)
    if not pins:
        text = "The check is not pinned to the App, so anyone with write access can fake a pass."
        return Note(Level.PROBLEM, text, pin)
    if app_id is None:
        return Note(Level.INFO, f"The check is required, and pinned to App {min(pins)}.")
    if pins != {app_id}:
        text = f"The check is pinned to App {min(pins - {app_id})}, so ours does not satisfy it."
        return Note(Level.PROBLEM, text, pin)
    return Note(Level.OK, "The check is required, and pinned to this App.")


def _known_issues(snapshot: Snapshot) -> Iterator[Note]:
    issues = open_known_issues(snapshot.repo, snapshot.policy)
    broken = [each for each in issues if each.problem]
    for each in broken:
        text = f"#{each.number} matches nothing. {each.problem}"
        yield Note(Level.WARNING, text, f"Edit its JSON block at {each.url}.")
    if not broken:
        yield Note(Level.OK, f"None is broken ({len(issues)} open).")


def _slack(snapshot: Snapshot) -> Iterator[Note]:
    repo, channel = snapshot.repo, snapshot.policy.slack.channel
    settings = repo.service.settings
    yield Note(
        Level.OK if channel else Level.INFO, check_slack(settings, channel, repo.record.private)
    )
    if channel and not settings.slack_signing_secret:
        yield Note(Level.INFO, "The slash command is off.", "Set SLACK_SIGNING_SECRET to use it.")
