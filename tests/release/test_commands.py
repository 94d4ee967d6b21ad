import json

import pytest
from click.testing import CliRunner

from gatekeeper.cli.main import gatekeeper
from gatekeeper.errors import GatekeeperError
from gatekeeper.sandbox import logs

LINE = "rel-2.0"
RELEASE_WORKFLOW = """
name: Release
on: push
jobs:
  test:
    steps: [{run: pytest}]
  ready:
    needs: test
    steps: [{run: gatekeeper release $GITHUB_REPOSITORY $GITHUB_SHA}]
  publish:
    needs: ready
    steps: [{run: twine upload dist/*}]
"""


def cut(repo, on=None):
    repo.add_workflow("ci.yml", "CI", ["test"], **({"on": on} if on else {}))
    repo.branch(LINE)


def land(repo, path="a.py", **options):
    return repo.land({path: "1\n"}, f"Fix {path}", **options)


def open_codes(result):
    return [item["code"] for item in result.json["items"] if item["state"] != "ready"]


def test_the_exit_status_follows_the_state_and_nothing_is_written(run, repo, github):
    cut(repo)
    ci = repo.start_run("CI", LINE)
    assert run("release", LINE).exit_code == 8
    ci.finish()
    assert run("release", LINE).exit_code == 0
    repo.land({"a.py": "1\n"}, "Fix \x1b[2J a leak", labels=["release:2.0.1"])
    result = run("release", LINE, "--all")
    assert result.exit_code == 1
    assert "Not picked yet" in result.stdout
    assert "\x1b" not in result.stdout
    assert not github.journal.writes


def test_a_tag_or_a_sha_is_judged_as_that_commit(run, repo):
    cut(repo)
    repo.tag("v1.9.0", "main")
    good = repo.pick(LINE, land(repo))
    repo.start_run("CI", LINE).finish()
    repo.tag("v2.0.0", LINE)
    bad = repo.commit(LINE, {"hack.py": "1\n"}, "Quick fix")
    repo.tag("v2.0.1", LINE)
    repo.start_run("CI", LINE).finish()

    for ref in ("v2.0.0", "refs/tags/v2.0.0", good[:12].upper()):
        found = run("release", ref, "--json").json
        assert (found["state"], found["branch"], found["head"]) == ("ready", LINE, good)
        assert found["last_tag"] is None
    result = run("release", "v2.0.1", "--json")
    assert (result.json["head"], open_codes(result)) == (bad, ["release_only"])


def test_a_tag_on_a_merged_prs_head_is_the_last_release(run, repo):
    repo.branch("2.0.x")
    pr = repo.open_pr("2.0.x", "Prepare the release", files={"VERSION": "2.0.0\n"})
    repo.tag("2.0.0", pr.branch)
    pr.merge("merge")
    result = run("release", "2.0.x", "--json")
    assert (result.json["last_tag"], open_codes(result)) == ("2.0.0", ["not_started"])


def test_a_ref_that_is_no_release_names_the_cause(run, repo):
    cut(repo)
    on_main = land(repo).merge_commit
    for ref, cause in [
        ("main", "not a release branch"),
        ("rel-9", "no branch, tag or commit"),
        (on_main, "not on any release branch"),
    ]:
        with pytest.raises(GatekeeperError, match=cause):
            run("release", ref)


def test_without_ci_on_pushes_only_a_pr_run_on_the_same_tree_counts(run, repo):
    repo.add_workflow("ci.yml", "CI", ["test"], on={"pull_request": None})
    repo.branch("2.0.x")
    pr = repo.open_pr("2.0.x", "Pick", picks=[land(repo)])
    pr.start_run("CI").finish()
    pr.merge()
    assert run("release", "2.0.x").exit_code == 0

    repo.pick("2.0.x", land(repo, "b.py"))
    assert open_codes(run("release", "2.0.x", "--json")) == ["not_started"]


def test_a_docs_commit_does_not_hide_the_failure_before_it(run, repo):
    cut(repo, on={"push": {"paths-ignore": ["*.md"]}, "pull_request": None})
    repo.pick(LINE, land(repo))
    ci = repo.start_run("CI", LINE)
    ci.finish(failing={"test": logs.pytest_failure("t.py::a")})
    repo.pick(LINE, land(repo, "NEWS.md"))
    assert open_codes(run("release", LINE, "--json")) == ["new_failure"]
    ci.rerun()
    ci.finish()
    assert run("release", LINE).exit_code == 0


def test_a_workflow_for_files_that_the_branch_never_touched_is_not_awaited(run, repo):
    repo.add_workflow("web.yml", "Web", ["test"], on={"push": {"paths": ["*.js"]}})
    cut(repo)
    repo.pick(LINE, land(repo))
    repo.start_run("CI", LINE).finish()
    assert run("release", LINE).exit_code == 0

    repo.pick(LINE, land(repo, "app.js"))
    repo.pick(LINE, land(repo, "b.py"))
    repo.start_run("CI", LINE).finish()
    assert open_codes(run("release", LINE, "--json")) == ["not_started"]


def test_a_commit_that_skips_ci_blocks_at_once(run, repo):
    cut(repo)
    repo.commit(LINE, {"VERSION": "2\n"}, "Bump [skip ci]", by="manager")
    result = run("release", LINE, "--json")
    assert (result.exit_code, open_codes(result)) == (1, ["ci_skipped"])


def test_an_outside_pipeline_that_tested_the_last_pushes_is_awaited(run, repo):
    cut(repo)
    for path in ("a.py", "b.py"):
        repo.set_status(repo.pick(LINE, land(repo, path)), "packaging", "success")
    repo.pick(LINE, land(repo, "c.py"))
    repo.start_run("CI", LINE).finish()
    (item,) = (i for i in run("release", LINE, "--json").json["items"] if i["state"] == "waiting")
    assert item["subject"] == "packaging"
    assert "PR" not in item["summary"]


@pytest.mark.parametrize(("tests_pass", "status"), [(True, 0), (False, 1)])
def test_a_release_workflow_waits_for_its_tests_but_not_for_itself(run, repo, tests_pass, status):
    repo.commit("main", {".github/workflows/release.yml": RELEASE_WORKFLOW}, "Add a workflow")
    repo.branch(LINE)
    own = repo.start_run("Release", LINE, jobs=["test", "ready"])
    assert run("release", LINE).exit_code == 8
    own.job("test").succeed() if tests_pass else own.job("test").fail(logs.pytest_failure("t::a"))
    assert run("release", LINE).exit_code == status
    own.job("ready").fail("gatekeeper: blocked")
    assert run("release", LINE).exit_code == status


@pytest.mark.parametrize(("stops_at", "status"), [("Run pytest", 1), ("Ready?", 0)])
def test_a_job_that_tests_before_it_asks_counts_up_to_that_step(run, repo, stops_at, status):
    steps = "[{run: pytest}, {name: 'Ready?', run: gatekeeper release a/b c}, {run: make dist}]"
    workflow = f"name: Release\non: push\njobs:\n  ship:\n    steps: {steps}\n"
    repo.commit("main", {".github/workflows/release.yml": workflow}, "Add a workflow")
    cut(repo)
    repo.start_run("CI", LINE).finish()
    assert run("release", LINE).exit_code == 8

    job = repo.start_run("Release", LINE, jobs=["ship"]).job("ship")
    job.steps = ("Run pytest",)
    assert run("release", LINE).exit_code == 8

    job.steps = ("Run pytest", "Ready?")
    assert run("release", LINE).exit_code == 0

    job.fail(logs.pytest_failure("t::a"), step=stops_at)
    assert run("release", LINE).exit_code == status


def test_the_run_that_is_asking_is_left_out(run, repo, monkeypatch):
    repo.add_workflow("ship.yml", "Ship", ["build"], on={"push": None})
    cut(repo)
    repo.start_run("CI", LINE).finish()
    own = repo.start_run("Ship", LINE)
    assert run("release", LINE).exit_code == 8
    monkeypatch.setenv("GITHUB_RUN_ID", str(own.id))
    assert run("release", LINE).exit_code == 0


def test_a_round_is_previewed_and_then_opened_once(run, repo, github):
    cut(repo)
    fix = land(repo, labels=["backport-to-rel-2.0"])
    preview = run("round", LINE)
    assert f"#{fix.number} Fix a.py" in preview.stdout
    assert not github.journal.writes
    digest = preview.stdout.split()[-1]
    with pytest.raises(GatekeeperError, match="has changed"):
        run("round", LINE, "--open", "--digest", "0" * 20)

    urls = {
        run("round", LINE, "--open", "--json", *more).json["url"]
        for more in (["--digest", digest], ["--digest", digest], [])
    }
    (pr,) = (each for each in repo.pulls.values() if each.base == LINE)
    assert urls == {pr.html_url}
    assert repo.read("a.py", pr.branch) == "1\n"


def test_a_round_says_which_pr_a_change_waits_for(run, repo):
    cut(repo)
    labels = ["backport-to-rel-2.0"]
    repo.land({"a.py": "1\n"}, "Add a", labels=labels)
    first = run("round", LINE, "--open", "--json").json["url"].rpartition("/")[2]
    waiting = repo.land({"a.py": "2\n"}, "Change a", labels=labels)
    repo.land({"b.py": "1\n"}, "Add b")
    repo.land({"b.py": "2\n"}, "Change b", labels=labels)

    shown = run("round", LINE, "--with-prerequisites", "--open").stdout
    second = repo.pulls[max(repo.pulls)]
    assert f"Merge #{first} first" in shown
    assert "git cherry-pick" not in shown
    assert f"| #{waiting.number} | Change a | a.py | the merge of #{first} |" in second.body
    assert run("round", LINE, "--open", "--json").json["url"] == second.html_url
    checked = CliRunner().invoke(gatekeeper, ["check", second.html_url, "--json"])
    assert {i["code"] for i in json.loads(checked.stdout)["items"]} == {"faithful", "not_started"}


def test_an_empty_digest_opens_no_round(run, repo, github):
    cut(repo)
    land(repo, labels=["backport-to-rel-2.0"])
    with pytest.raises(GatekeeperError, match="has changed"):
        run("round", LINE, "--open", "--digest", "")
    assert not github.journal.writes
