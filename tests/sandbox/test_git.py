"""The stand-in writes git objects itself, so the git command must agree with all that it does."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatekeeper.sandbox import Refused

LINES = [f"line {number}\n" for number in range(30)]


def edited(**changes):
    return "".join(changes.get(f"n{number}", line) for number, line in enumerate(LINES))


def with_token(repo, token):
    return repo.clone_url.replace("://", f"://x-access-token:{token}@")


def test_a_mirror_holds_sound_objects_and_every_pr(repo, git):
    repo.commit("main", {"a.b": "1", "a/b": "2", "a0": "3", "é/ü.txt": b"\xff\x00"})
    pr = repo.open_pr("rel-1.0", files={"x.py": "x = 1\n"}, fork=True, by="visitor")
    merge = pr.test_merge()

    git("clone", "--mirror", repo.clone_url, "mirror")

    assert git("-C", "mirror", "fsck", "--strict").returncode == 0
    refs = git("-C", "mirror", "rev-parse", "refs/pull/1/head", "refs/pull/1/merge").stdout
    assert refs.split() == [pr.head, merge]
    assert not repo.has_branch(pr.branch)


def test_a_private_repository_needs_a_token_with_access(github, git):
    repo = github.create_repo("acme/secret", private=True)
    expired = github.installation_token(repo)
    github.expire_tokens()

    def can_fetch(url):
        return git("ls-remote", url, check=False).returncode == 0

    assert can_fetch(with_token(repo, github.installation_token(repo)))
    assert can_fetch(with_token(repo, github.token("reader")))
    assert not can_fetch(repo.clone_url)
    assert not can_fetch(with_token(repo, expired))
    assert not can_fetch(with_token(repo, github.token("visitor")))


def test_a_push_moves_the_pr_and_names_who_pushed(github, repo, git, received):
    pr = repo.open_pr("rel-1.0", branch="fix")
    git("clone", "--branch=fix", with_token(repo, github.token("manager")), "clone")
    git("-C", "clone", "commit", "--amend", "--allow-empty", "-m", "Reworded")

    git("-C", "clone", "push", "--force", "origin", "fix", "fix:copy")
    github.webhooks.flush()

    assert pr.head == repo.tip("copy") == git("-C", "clone", "rev-parse", "HEAD").stdout.strip()
    assert [(e.kind, e.actor.login) for e in pr.events] == [("head_ref_force_pushed", "manager")]
    assert "synchronize" in [each.payload.get("action") for each in github.webhooks.deliveries]
    git("-C", "clone", "push", "origin", ":fix")
    assert pr.state == "closed"


@pytest.mark.parametrize(
    ("login", "target"),
    [("reader", "refs/heads/new"), ("manager", "rel-1.0"), ("manager", "refs/pull/1/head")],
)
def test_forbidden_pushes_change_nothing(github, repo, git, login, target):
    git("clone", with_token(repo, github.token(login)), "clone")
    git("-C", "clone", "commit", "--allow-empty", "-m", "More")
    before = dict(repo.git.refs)

    assert git("-C", "clone", "push", "origin", f"HEAD:{target}", check=False).returncode != 0
    assert repo.git.refs == before


@pytest.mark.parametrize("seed", range(8))
def test_picks_agree_with_git(github, git, seed):
    dice, paths = random.Random(seed), ["a.txt", "src/b.txt", "src/deep/c.txt"]
    repo = github.create_repo("acme/lines", dict.fromkeys(paths, edited()))
    repo.branch("rel")
    for branch in ("rel", "main"):
        lines = {path: {f"n{dice.randrange(10)}": f"{branch}\n"} for path in dice.sample(paths, 2)}
        files = {path: edited(**change) for path, change in lines.items()}
        source = repo.commit(branch, files | {f"src/{branch}.txt": "new\n"})
    git("clone", "--branch=rel", repo.clone_url, "clone")

    if git("-C", "clone", "cherry-pick", source, check=False).returncode:
        with pytest.raises(Refused, match="Merge conflict"):
            repo.pick("rel", source)
    else:
        tree = repo.git.commit(repo.pick("rel", source)).tree
        assert tree == git("-C", "clone", "rev-parse", "HEAD^{tree}").stdout.strip()


def test_a_conflict_can_be_resolved_and_a_change_reverted(repo):
    repo.land({"a.py": "x = 1\n"})
    fix = repo.land({"a.py": "x = 2\n"}, "Fix x")
    pr = repo.open_pr("rel-1.0")

    pr.pick(fix, files={"a.py": "x = 2  # resolved\n"})
    repo.revert("main", fix)

    assert pr.commits[-1].message == f"Fix x (#2)\n\n(cherry picked from commit {fix.merge_commit})"
    assert repo.read("a.py", pr.head) == "x = 2  # resolved\n"
    assert repo.read("a.py") == "x = 1\n"


def test_an_imported_repository_is_served_and_left_alone(github, git, tmp_path, connect):
    git("init", "--initial-branch=trunk", "original")
    for content in ("1\n", "2\n"):
        (tmp_path / "original/a.txt").write_text(content)
        git("-C", "original", "add", ".")
        git("-C", "original", "commit", "-m", f"Write {content}")
    git("-C", "original", "tag", "-m", "First", "v1", "HEAD^")
    git("-C", "original", "gc")
    before = sorted((tmp_path / "original").rglob("*"))

    repo = github.import_repo("acme/runtime", tmp_path / "original")
    repo.branch("rel-1.0", "v1")
    pr = repo.open_pr("rel-1.0", head=repo.tip("trunk")[:10])
    pr.merge()

    assert connect(None).get("~/pulls/1").json()["additions"] == 1
    git("clone", "--branch=rel-1.0", repo.clone_url, "clone")
    assert (tmp_path / "clone/a.txt").read_text() == "2\n"
    assert sorted((tmp_path / "original").rglob("*")) == before


def test_a_story_can_write_commits_while_requests_do(repo):
    def write(number):
        return repo.write_change(repo.tip("main"), {"n.txt": f"{number}\n"}, "Count", "developer")

    with ThreadPoolExecutor(4) as pool:
        commits = list(pool.map(write, range(200)))

    assert [repo.read("n.txt", sha) for sha in commits] == [f"{n}\n" for n in range(200)]
