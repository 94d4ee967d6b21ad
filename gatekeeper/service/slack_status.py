"""Answers `/gatekeeper status` from the store alone, since Slack waits only three seconds.

A Slack user is nobody on GitHub, so the channel is their only credential: a private repository
exists only for the channel that its own policy names.
"""

from collections.abc import Sequence

from gatekeeper.gate.codes import State
from gatekeeper.gate.report import Line, Section, section
from gatekeeper.gate.words import count
from gatekeeper.service import reports
from gatekeeper.service.context import Service
from gatekeeper.service.policies import stored_rules
from gatekeeper.slack.blocks import Message, list_message, note_message, report_message
from gatekeeper.slack.commands import Command
from gatekeeper.slack.senders import spelled
from gatekeeper.store import releases, repositories, slack_posts
from gatekeeper.store.releases import Summary
from gatekeeper.store.repositories import RepoRecord

MOST_LISTED = 20
USAGE = (
    "`/gatekeeper status [OWNER/REPO] [BRANCH]` tells whether a release can be tagged. "
    "Only you see the answer."
)
NOTHING = (
    "No active release matches that. A private repository is shown only in the channel that its "
    "policy names."
)
_LABELS = {State.BLOCKED: "Not ready", State.WAITING: "Waiting", State.READY: "Ready"}


def answer(service: Service, command: Command) -> Message:
    verb, *names = command.words or ("status",)
    if verb.lower() != "status" or len(names) > 2:
        return note_message(USAGE)
    with service.database.reading() as conn:
        installed = repositories.installed(conn)
        known_ids = slack_posts.channel_ids(conn, [each.id for each in installed])
        home = {each.id for each in installed if _reports_here(each, command, known_ids)}
        visible = {each.id: each for each in installed if each.id in home or not each.private}
        found = _matching(releases.summaries(conn, visible), visible, names)
    # The channel's own releases are what its members most likely mean.
    found = [each for each in found if each.repo_id in home] or found
    if len(found) > 1:
        return list_message(_overview(service, found, visible))
    report = found and reports.preview(service, visible[found[0].repo_id], found[0].branch)
    return report_message(report) if report else note_message(NOTHING)


def _reports_here(
    record: RepoRecord, command: Command, known_ids: dict[tuple[int, str], str]
) -> bool:
    if not (channel := stored_rules(record).policy.slack.channel):
        return False
    # Names are unique only within a workspace, so the id decides once Slack has told it.
    named = spelled(channel)
    return known_ids.get((record.id, named), named) in (command.channel_id, command.channel_name)


def _matching(
    summaries: Sequence[Summary], visible: dict[int, RepoRecord], names: Sequence[str]
) -> list[Summary]:
    """One name may be either, since `release/2.8` looks like a repository."""

    def goes_by(summary: Summary, name: str) -> bool:
        return name == summary.branch or name.lower() == visible[summary.repo_id].full_name.lower()

    return [each for each in summaries if all(goes_by(each, name) for name in names)]


def _overview(
    service: Service, found: Sequence[Summary], visible: dict[int, RepoRecord]
) -> Section:
    def line(summary: Summary) -> Line:
        record, state = visible[summary.repo_id], State(summary.state)
        page = reports.page_of(service.settings, record, summary.branch)
        detail = "" if state is State.READY else summary.headline
        return Line(_LABELS[state], f"{record.full_name} {summary.branch}", page, detail)

    worst_first = sorted(found, key=lambda each: list(_LABELS).index(State(each.state)))
    heading = f"{count(len(found), 'active release')}. Name one for its full report."
    return section(heading, [*map(line, worst_first)], MOST_LISTED)
