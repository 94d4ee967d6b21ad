"""`gatekeeper pick` and `gatekeeper audit`, as a script or a person meets them."""

import io
import json
import sys
from typing import NamedTuple

import pytest

from gatekeeper.cli.main import main
from tests.picks.repos import RELEASE, edit, picked_from

FIX = edit("ops", line7="fixed")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(repo, monkeypatch, capsys):
    def run(verb, *arguments, stdin=b"", path=repo.path):
        monkeypatch.setattr(sys, "argv", ["gatekeeper", verb, "--repo", str(path), *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as raised:
            main()
        return Result(raised.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def two(repo):
    return repo.commit("main", "First", edit("ops", line7="a")), repo.commit("main", "Fix", FIX)


def test_onto_applies_in_order(repo, run, two):
    result = run("pick", "--json", "--onto", RELEASE, *two, "main")
    assert [row["result"] for row in result.rows] == ["clean", "clean", "empty"]
    assert (result.status, result.rows[1]["tree"]) == (0, repo.cherry_pick(RELEASE, *two))


def test_stdin_tries_each_alone_however_it_was_saved(run, two):
    lines = f"\ufeff{RELEASE} {two[0]}\r\n\r\n  {RELEASE}\t{two[1].upper()}".encode()
    result = run("pick", "--json", "--stdin", "--prerequisites", stdin=lines)
    clean, conflict = result.rows
    assert (result.status, clean["result"], clean["prerequisites"]) == (1, "clean", None)
    assert (conflict["tree"], conflict["conflicts"]) == (None, ["src/ops.py"])
    assert conflict["prerequisites"] == [two[0]]


def test_a_person_is_given_the_command_to_run(run, two):
    out = run("pick", "--prerequisites", "--onto", RELEASE, "main").out
    assert "src/ops.py: both changed\n    <<<<<<< branch" in out
    assert f"Run: git cherry-pick -x {two[0][:10]} {two[1][:10]}\n" in out


def test_commit_that_it_builds_on_is_named_where_that_does_not_apply(repo, run, two):
    repo.commit(RELEASE, "Own", edit("ops", line7="own"))
    out = run("pick", "--prerequisites", "--onto", RELEASE, "main").out
    assert out.endswith(f"by hand.\n    It builds on {two[0][:10]}  First\n")


def test_range_is_picked_oldest_first_and_without_its_merges(repo, run, two):
    _, inner = repo.merge_pull(7, "Add", {"NEWS": "x"})
    rows = run("pick", "--json", "--onto", RELEASE, f"{two[0]}^..main").rows
    assert [(row["commit"], row["result"]) for row in rows] == [
        (s, "clean") for s in (*two, *inner)
    ]


def test_command_says_when_it_was_proved_after_other_picks(repo, run, two):
    news = repo.commit("main", "News", {"NEWS": "x"})
    out = run("pick", "--prerequisites", "--onto", RELEASE, news, two[1]).out
    assert "After the clean picks above, run: git cherry-pick" in out


def test_audit_has_a_row_for_every_commit(repo, run):
    fix = repo.commit("main", "Fix", FIX)
    repo.branch("pr")
    pick = repo.commit("pr", picked_from(fix), FIX)
    merge = repo.commit(RELEASE, "Merge", FIX, merging=["pr"])
    rows = run("audit", "--json", "--main", "main", f"main..{RELEASE}").rows
    assert [(row["commit"], row["sources"], row["codes"]) for row in rows] == [
        (pick, [fix], ["faithful"]),
        (merge, [], []),
    ]


def test_audit_shows_differences_and_keeps_escapes_from_the_terminal(repo, run):
    fix = repo.commit("main", "Fix", FIX)
    repo.commit(RELEASE, picked_from(fix, subject="\x1b[2JFix"), edit("ops", line7="other"))
    out = run("audit", "--diff", "--main", "main", f"main..{RELEASE}").out
    assert "altered          \\x1b[2JFix" in out
    assert "    -fixed\n    +other\n" in out


def test_nothing_is_written_into_the_repository(repo, run, two):
    def files():
        return {p: p.read_bytes() for p in repo.path.rglob("*") if p.is_file()}

    repo.commit(RELEASE, "Own", edit("ops", line20="own"))
    before = files()
    assert run("pick", "--prerequisites", "--onto", RELEASE, "main", *two).status == 1
    assert run("audit", "--diff", "--main", "main", f"main..{RELEASE}").status == 0
    assert files() == before


def test_the_repositorys_merge_driver_is_never_run(repo, run, tmp_path):
    repo.repository.config["merge.custom.driver"] = f"touch {tmp_path / 'ran'}"
    repo.path.joinpath(".gitattributes").write_text("* merge=custom\n")
    repo.commit(RELEASE, "Own", edit("ops", line20="own") | {".gitattributes": "* merge=custom\n"})
    assert run("pick", "--onto", RELEASE, repo.commit("main", "Fix", FIX)).status == 0
    assert not tmp_path.joinpath("ran").exists()


def refusal(result):
    assert (result.status, result.err.count("\n")) == (2, 1)
    return result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pick", "--onto", "nowhere", "main"], "'nowhere' is no known commit"),
        (["pick", "--onto", RELEASE, "main^{tree}"], "is no known commit"),
        (["pick", "--onto", "twin", "main"], "Write refs/tags/twin or refs/heads/twin"),
        (["pick", "--onto", "main", RELEASE], "is a root commit"),
        (["pick", "--onto", RELEASE, "orphan"], "unrelated histories"),
        (["pick", "--onto", "rel-2.0", "main"], "Did you mean origin/rel-2.0?"),
        (["pick", "--onto", RELEASE, f"main..{RELEASE}"], "Write the older end first"),
        (["pick", "--onto", RELEASE, f"{RELEASE}...main"], "with two dots"),
        (["audit", "--main", "main", RELEASE], f"Write main..{RELEASE}"),
        (["audit", "--main", "main", f"{RELEASE}..main"], "would be its own source"),
        (["pick", "main"], "Give either --onto"),
        (["audit", "--main", "main", "main..orphan"], "unrelated histories"),
        (["audit", "--main", "main", "main"], "is not a range"),
        (["audit", "--main", "main", f"main...{RELEASE}"], "with two dots"),
    ],
)
def test_bad_arguments_name_their_cause(repo, run, arguments, cause):
    repo.repository.remotes.create("origin", str(repo.path))
    repo.repository.references.create("refs/remotes/origin/rel-2.0", repo.tip("main"))
    repo.branch("twin")
    repo.repository.references.create("refs/tags/twin", repo.tip("main"))
    repo.commit("orphan", "Root", {"a": "1"})
    repo.commit("orphan", "Next", {"a": "2"})
    assert cause in refusal(run(*arguments))


@pytest.mark.parametrize(
    ("line", "cause"), [(b"main", "Line 1 of the input"), (b"main \xff\0", "no known commit")]
)
def test_bad_line_is_named(run, line, cause):
    assert cause in refusal(run("pick", "--stdin", stdin=line))


@pytest.mark.parametrize(
    ("option", "cause"), [("--depth=1", "shallow clone"), ("--filter=blob:none", "blobless")]
)
@pytest.mark.parametrize("verb", ["pick", "audit"])
def test_incomplete_clones_are_named(repo, run, tmp_path, two, verb, option, cause):
    repo.commit(RELEASE, picked_from(two[1]), FIX)
    repo.repository.config["uploadpack.allowFilter"] = True
    repo.git("clone", "--bare", "--no-single-branch", option, repo.path.as_uri(), "../clone")
    arguments = {"pick": ["--onto", RELEASE, two[0]], "audit": ["--main=main", f"main..{RELEASE}"]}
    assert cause in refusal(run(verb, *arguments[verb], path=tmp_path / "clone"))


def test_missing_object_is_named_and_the_rest_is_audited(repo, run, two):
    repo.commit(RELEASE, "Bump", {"VERSION": "1.0"})
    repo.commit(RELEASE, picked_from(two[1]), FIX)
    blob = str(repo.repository.revparse_single(f"{two[0]}:src/ops.py").id)
    repo.path.joinpath(".git", "objects", blob[:2], blob[2:]).unlink()
    assert f"object {blob} is missing" in refusal(run("pick", "--onto", f"{RELEASE}~", "main"))
    result = run("audit", "--json", "--main", "main", f"main..{RELEASE}")
    assert blob in refusal(result)
    assert [row["codes"] for row in result.rows] == [["release_only"], ["unreadable"]]


def test_folder_that_is_no_repository(run, tmp_path):
    assert "not a usable git repository" in refusal(run("pick", "--stdin", path=tmp_path))
