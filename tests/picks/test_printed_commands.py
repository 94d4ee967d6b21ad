"""Each command that a checklist prints is run in real git."""

import shlex

import pytest

from gatekeeper.gate.commits import Commit, SourcePull
from gatekeeper.gate.pick_items import items_of_pick
from gatekeeper.gate.words import pick_command
from gatekeeper.picks import audit_pull, try_picks
from gatekeeper.picks.audited import RECORD
from tests.picks.repos import RELEASE, edit, picked_from

FIX = edit("ops", line7="fixed")


def run(repo, onto, command):
    """The files that it changes."""
    program, *arguments = shlex.split(command)
    assert program == "git"
    repo.git("checkout", "-qf", "--detach", onto)
    repo.git(*arguments)
    return repo.git("diff", "--name-only", onto).stdout.decode().split()


def audit(repo, **options):
    return audit_pull(repo.history(), base=RELEASE, head="pr", mains=["main"], **options)


@pytest.mark.parametrize("merges", [(), (0,), (1,), (0, 1)])
def test_merges_and_ordinary_commits_mix(repo, merges):
    shas = [
        repo.merge_pull(7, "Fix", change)[0] if n in merges else repo.commit("main", "Fix", change)
        for n, change in enumerate([FIX, {"NEWS": "x"}])
    ]
    command = pick_command(repo.history().commits(shas))
    assert ("-m 1" in command) == bool(merges)
    assert run(repo, RELEASE, command) == ["NEWS", "src/ops.py"]


def test_follow_up_that_is_a_merge(repo):
    fix = repo.commit("main", "Fix (#5)", FIX)
    repo.branch("topic", "main")
    repo.commit("topic", "Mend", {"NEWS": "x"})
    repo.commit("main", "Merge pull request #7\n\nFollow-up to #5", {"NEWS": "x"}, ["topic"])
    repo.branch("pr")
    repo.commit("pr", picked_from(fix), FIX)
    [pick] = audit(repo).picks
    [command] = [item.command for item in items_of_pick(pick, RELEASE) if item.command]
    assert run(repo, "pr", command) == ["NEWS"]


def test_what_a_named_pull_lacks(repo):
    merge, inner = repo.merge_pull(7, "Fix", FIX, {"NEWS": "x"})
    repo.branch("pr")
    repo.commit("pr", picked_from(inner[0]), FIX)
    pulls = {7: SourcePull(7, "Fix", "main", inner[-1], 2, merge)}
    [lacking] = audit(repo, body="Backport of #7", find_pull=pulls.get).incomplete
    assert run(repo, "pr", pick_command(lacking.missing)) == ["NEWS"]


def test_prerequisite_that_is_a_merge(repo):
    repo.merge_pull(7, "Add", edit("new"), edit("new", line7="x") | {"NEWS": "x"})
    fix = repo.commit("main", "Fix", edit("new", line7="y"))
    [trial] = try_picks(repo.history(), RELEASE, [fix])
    assert run(repo, RELEASE, trial.prerequisites.command) == ["NEWS", "src/new.py"]


def test_commit_that_was_stored_without_its_kind_loads():
    stored = '[[], {"commit": {"sha": "1", "subject": "Fix", "author": "developer"}, "codes": []}]'
    assert RECORD.validate_json(stored)[1].commit == Commit("1", "Fix", "developer")
