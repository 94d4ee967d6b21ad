"""From a webhook to the channel, "post now", and `gatekeeper report`."""

import pytest
from click.testing import CliRunner

from gatekeeper.cli.commands.report import command
from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.report_markdown import report_markdown
from gatekeeper.sandbox import logs
from gatekeeper.service import reports
from gatekeeper.service.managers import NotAllowed
from tests.support.world import RELEASE

POLICY = '[slack]\nchannel = "#releases"'


@pytest.fixture
def messages(world):
    world.configure({"GATEKEEPER_BATCH_SECONDS": "0", "GATEKEEPER_URL": "https://gate.example"})
    world.repo.set_policy(POLICY)
    return world.slack.channels["releases"].messages


def failing_pull(world):
    pr = world.open_pick()
    pr.start_run("CI").finish(failing={"test": logs.pytest_failure()})
    return pr


def report(*arguments, **environment):
    return CliRunner().invoke(command, ["acme/runtime", *arguments], env=environment)


def test_the_channel_follows_a_release_from_blocked_to_ready(world, messages):
    pr = failing_pull(world)
    world.settle()
    [first] = messages
    assert "rel-1.0 is not ready" in first.plain
    assert f"#{pr.number}" in first.plain
    assert "— developer" in first.plain

    world.clear(pr, "new_failure", reason="<!channel> the runner is broken")
    world.settle()
    assert messages == [first]
    assert "&lt;!channel&gt; the runner is broken" in first.plain

    pr.merge()
    world.repo.start_run("CI", RELEASE).finish()
    world.settle()
    assert len(messages) == 2
    assert "rel-1.0 is ready to tag" in messages[1].plain
    assert "*Cleared:*" in messages[1].plain


def test_a_manager_can_post_now_and_a_double_click_posts_once(world, messages):
    failing_pull(world)
    world.settle()
    with pytest.raises(NotAllowed):
        reports.request_report(world.handle(), RELEASE, "developer")
    with pytest.raises(GatekeeperError, match="not an active release"):
        reports.request_report(world.handle(), "main", "manager")

    reports.request_report(world.handle(), RELEASE, "manager")
    assert reports.delivery(world.service, world.handle().record, RELEASE).requested
    world.drain()
    reports.request_report(world.handle(), RELEASE, "manager")
    world.drain()

    assert len(messages) == 2
    assert not reports.delivery(world.service, world.handle().record, RELEASE).requested


def test_the_command_needs_no_server_and_posts_only_when_told_to(world, messages):
    pr = failing_pull(world)

    printed = report(RELEASE)
    assert printed.exit_code == 0, printed.exception
    assert "rel-1.0 is not ready" in printed.stdout
    assert f"{pr.number} Cherry-pick a fix" in printed.stdout
    assert messages == []

    assert "Posted to #releases." in report(RELEASE, "--post").stderr
    assert "## Changes since" in report(RELEASE).stdout
    assert len(messages) == 1


def test_beside_the_service_the_command_prints_what_the_page_previews(world, messages):
    failing_pull(world)
    world.settle()
    printed = report(RELEASE, DATABASE_URL=world.database.url).stdout
    previewed = report_markdown(reports.preview(world.service, world.handle().record, RELEASE))

    assert printed.split("As of")[0] == previewed.split("As of")[0]


def test_the_command_looks_up_its_own_uncertain_post(world, messages):
    world.slack.faults.add("*/chat.postMessage", "error", times=1)
    assert "no clear answer" in str(report(RELEASE, "--post").exception)

    assert "is on its way" in str(report(RELEASE, "--post").exception)
    assert messages == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rel-9"], "no branch"),
        (["main"], "not a release branch"),
        ([RELEASE, "--post"], "No Slack channel"),
    ],
)
def test_the_command_names_what_is_wrong(world, arguments, words):
    error = report(*arguments).exception

    assert isinstance(error, GatekeeperError)
    assert words in str(error)
