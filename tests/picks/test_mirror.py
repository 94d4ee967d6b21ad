import shutil
import threading
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count
from multiprocessing import get_context

import psutil
import pytest

from gatekeeper.errors import Unavailable
from gatekeeper.github.auth import Grant, InstallationToken
from gatekeeper.github.client import GitHub
from gatekeeper.github.transport import Transport
from gatekeeper.github.wire import Wire
from gatekeeper.picks import (
    BranchExists,
    HistoryError,
    Mirror,
    audit_pull,
    audit_range,
    build_round,
)
from tests.picks.git_server import TOKEN, GitServer, login
from tests.picks.repos import RELEASE, edit, picked_from

FIX = edit("ops", line7="fixed")


@pytest.fixture
def server(repo):
    with GitServer(repo) as server:
        yield server
        server.shutdown()


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirrors" / "engine.git")


def token(rejected=None):
    return TOKEN


@pytest.fixture
def sync(mirror, server):
    return lambda **more: mirror.sync(server.url, token, **{"branches": ["main", RELEASE]} | more)


def test_what_does_not_exist_is_absent(repo, sync):
    repo.branch("gone")
    assert sync(branches=["gone"]).branches() == ["gone"]
    repo.repository.branches.delete("gone")
    history = sync(branches=["main", "gone", "in valid", "*"], pulls=[9], commits=["1" * 40])
    assert history.branches() == ["main"]
    assert (history.tip("gone"), history.has("1" * 40)) == (None, False)


def test_pulls_commits_tags_and_force_pushes_arrive(repo, sync):
    repo.branch("pr")
    head, loose = repo.commit("pr", "Pull", FIX), repo.commit("other", "Loose", FIX)
    repo.repository.references.create("refs/pull/7/head", head)
    repo.repository.references.create("refs/tags/v1.0", repo.tip(RELEASE))
    before = sync(pulls=[7], commits=[loose])
    assert (before.has(head), before.has(loose), before.resolve("v1.0")) == (
        True,
        True,
        repo.tip(RELEASE),
    )
    old = repo.tip("main")
    repo.branch("main", RELEASE)
    assert (sync().tip("main"), before.tip("main")) == (repo.tip(RELEASE), old)


def test_no_request_is_made_when_all_is_there(repo, mirror, server, sync):
    sync()
    tips = mirror.remote_tips(server.url, token)
    requests = server.requests
    assert sync(have=tips, commits=[tips["main"]]).tip("main") == tips["main"]
    assert server.requests == requests
    moved = repo.commit("main", "Fix", FIX)
    assert sync(have=tips | {"main": moved}).tip("main") == moved


def test_token_reaches_no_command_line_and_no_file(mirror, server, sync):
    seen = []

    def look_at_processes():
        for child in psutil.Process().children(recursive=True):
            seen.extend(child.as_dict(["cmdline"])["cmdline"] or [])

    server.interfere = look_at_processes
    sync()
    files = [path.read_bytes() for path in mirror.path.parent.rglob("*") if path.is_file()]
    everything = " ".join(seen).encode() + b"".join(files)
    assert "fetch" in seen
    assert TOKEN.encode() not in everything
    assert login(TOKEN).encode() not in everything


def test_bad_token_is_named_but_not_shown(mirror, server):
    with pytest.raises(HistoryError, match="Check that the token may read") as raised:
        mirror.sync(server.url, lambda rejected=None: "wrong-secret", branches=["main"])
    assert "wrong-secret" not in str(raised.value)


@pytest.fixture
def app_token():
    """An installation's tokens, as the service hands them to git: ghs_1, ghs_2 and so on."""
    numbers, expiry = count(1), datetime.now(UTC) + timedelta(hours=1)

    def mint():
        return Grant(token=f"ghs_{next(numbers)}", expires_at=expiry)

    return GitHub(Transport(Wire(None), InstallationToken("installation", mint, None), None)).token


def test_token_that_is_revoked_early_is_replaced(repo, mirror, server, app_token):
    fix = repo.commit("main", "Fix", FIX)
    server.token = "ghs_2"
    assert mirror.sync(server.url, app_token, branches=["main"]).tip("main") == fix
    server.token = "ghs_3"
    mirror.push_new_branch(server.url, app_token, fix, "round-1")
    server.token = "ghs_4"
    assert mirror.remote_tips(server.url, app_token)["round-1"] == fix


@pytest.mark.parametrize("after", [1, 2])
def test_token_that_is_revoked_during_a_fetch_is_replaced(repo, mirror, server, app_token, after):
    def revoke():
        server.token = "ghs_2" if server.requests >= after else "ghs_1"

    server.token, server.interfere = "ghs_1", revoke
    assert mirror.sync(server.url, app_token, branches=["main"]).tip("main") == repo.tip("main")
    assert app_token() == "ghs_2"


@pytest.mark.parametrize(("status", "last"), [(401, "ghs_2"), (403, "ghs_1"), (404, "ghs_1")])
def test_token_is_replaced_once_and_only_if_it_is_unknown(mirror, server, app_token, status, last):
    server.interfere = lambda: status
    with pytest.raises(HistoryError, match="Check that the token may read"):
        mirror.sync(server.url, app_token, branches=["main"])
    assert app_token() == last


def test_tags_are_listed_by_their_commits(repo, mirror, server):
    repo.git("tag", "light", RELEASE)
    repo.git("tag", "-m", "Annotated", "v2.0", "main")
    tags = mirror.remote_tags(server.url, token)
    assert tags == {"light": repo.tip(RELEASE), "v2.0": repo.tip("main")}


@pytest.mark.parametrize("status", [429, 500, 502])
def test_outage_is_unavailable_and_costs_no_rebuild(server, sync, status):
    tips = {name: sync().tip(name) for name in ("main", RELEASE)}
    server.interfere = lambda: status
    with pytest.raises(Unavailable):
        sync()
    assert sync(have=tips).tip("main") == tips["main"]


def test_server_that_hangs_is_given_up_on(mirror, server, sync):
    released = threading.Event()
    server.interfere, mirror.timeout = lambda: released.wait() and 500, 0.3
    with pytest.raises(Unavailable, match=r"took over 0\.3 seconds"):
        sync()
    released.set()


def remove_objects(path):
    for file in [*path.glob("objects/??/*"), *path.glob("objects/pack/*")]:
        file.unlink()


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        remove_objects,
        lambda path: path.joinpath("HEAD").unlink(),
        lambda path: path.joinpath("config").write_text("[broken"),
        lambda path: path.joinpath("refs/heads/main").write_text("nonsense"),
        lambda path: path.joinpath("refs/heads/main.lock").touch(),
        lambda path: path.with_name("engine.git.cache").write_text("nonsense" * 100),
    ],
)
def test_damage_is_mended(repo, mirror, sync, damage):
    sync()
    damage(mirror.path)
    repo.commit(RELEASE, picked_from(repo.commit("main", "Fix", FIX)), FIX)
    [pick] = audit_range(sync(), "main", RELEASE, ["main"])
    assert pick.codes == ("faithful",)


def test_damage_that_shows_later_is_mended_at_the_next_sync(mirror, sync):
    blob = str(sync().repository.revparse_single("main:VERSION").id)
    mirror.path.joinpath("objects", blob[:2], blob[2:]).unlink()
    with pytest.raises(Unavailable, match="will be rebuilt"):
        sync().read_file("main", "VERSION")
    assert sync().read_file("main", "VERSION") == b"2.0\n"


def test_asking_for_an_unknown_commit_is_no_damage(mirror, sync):
    with pytest.raises(HistoryError, match="missing"):
        sync().commit("1" * 40)
    assert mirror.intact_mark.exists()


def tip_of_main(path, url):
    return Mirror(path).sync(url, token, branches=["main"]).tip("main")


def test_processes_share_one_mirror(repo, mirror, server):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        tips = set(pool.map(tip_of_main, [mirror.path] * 6, [server.url] * 6))
    assert tips == {repo.tip("main")}


def test_source_that_a_trailer_names_is_fetched(repo, sync):
    repo.branch("topic", "main")
    draft = repo.commit("topic", "Draft", FIX)
    repo.branch("pr")
    head = repo.commit("pr", picked_from(draft), FIX)
    [pick] = audit_pull(sync(commits=[head]), base=RELEASE, head=head, mains=["main"]).picks
    assert (pick.codes, pick.sources[0].subject) == (("faithful", "not_on_main"), "Draft")


def test_only_what_is_new_is_audited(repo, sync):
    def audit():
        judged = []
        picks = audit_range(sync(), "main", RELEASE, ["main"], progress=judged.append)
        return [" ".join(pick.codes) for pick in picks], len(judged)

    repo.commit(RELEASE, picked_from(repo.commit("main", "Fix", FIX)), FIX)
    repo.commit(RELEASE, "Here first", edit("io", line3="x"))
    assert audit() == (["faithful", "release_only"], 2)
    repo.commit("main", "Unrelated", edit("net", line3="x"))
    assert audit() == (["faithful", "release_only"], 0)
    repo.commit("main", "Forward port", edit("io", line3="x"))
    assert audit() == (["faithful", "faithful"], 1)


def test_push_creates_a_branch_but_never_moves_one(repo, mirror, server, sync):
    fixes = [repo.commit("main", "Fix", FIX), repo.commit("main", "More", {"NEWS": "x"})]
    history = sync()
    short, long = (build_round(history, RELEASE, fixes[:n]).head for n in (1, 2))
    for _ in range(2):
        mirror.push_new_branch(server.url, token, short, "round-1")
    with pytest.raises(BranchExists):
        mirror.push_new_branch(server.url, token, long, "round-1")
    assert repo.tip("round-1") == short


def test_reading_a_history(repo, sync):
    fix = repo.commit("main", "Fix\n\nWhy.", FIX | {"ci/a.yml": "a", "ci/deep/b.yml": "b"})
    history = sync()
    assert history.message(fix) == "Fix\n\nWhy.\n"
    assert history.committed_at(fix) == datetime.fromtimestamp(repo.clock, UTC)
    assert history.changed_files(fix) == ["ci/a.yml", "ci/deep/b.yml", "src/ops.py"]
    assert history.read_folder(history.tree_id(fix), "ci") == {"a.yml": b"a"}
    assert (history.read_file(fix, "ci"), history.read_folder(fix, "none")) == (None, {})
    assert history.merge_base("main", RELEASE) == repo.tip(RELEASE)
    assert len(history.first_parents("main", stop=RELEASE, limit=9)) == 2
    assert len(history.first_parents("main", since=history.committed_at(fix), limit=9)) == 1
