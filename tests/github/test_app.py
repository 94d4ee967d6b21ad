import pytest

from gatekeeper.github.app import App
from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import BadCredentials, NotFound, RateLimited
from gatekeeper.github.parallel import in_parallel
from gatekeeper.github.repos import Role
from tests.github.scripted import USER
from tests.support.openapi import assert_valid_traffic


def tokens_minted(github):
    return len(github.journal.matching("POST", "*/access_tokens"))


def test_the_app_finds_its_installations_and_their_repositories(github, repo, new_app):
    app = new_app()
    installed = app.installation(repo.installation.id)

    assert (app.get().slug, app.get().permissions["checks"]) == (github.app.slug, "write")
    assert app.installations() == [app.installation_of(repo.full_name)]
    assert [each.full_name for each in installed.installed_repositories()] == [repo.full_name]
    assert_valid_traffic(github)


def test_a_repository_without_the_app_is_named(github, new_app):
    github.create_repo("other/thing", installed=False)

    with pytest.raises(NotFound, match="not installed on other/thing"):
        new_app().installation_of("other/thing")


def test_deliveries_are_listed_newest_first(github, repo, new_app):
    answers = [500, 200]
    github.webhooks.connect(lambda headers, body: answers.pop(0))
    repo.open_issue("Title")
    repo.open_issue("Another")
    app = new_app()

    assert [each.accepted for each in app.deliveries()] == [True, False]
    assert app.hook_config().content_type == "json"


def test_threads_and_processes_share_one_token_and_so_their_etags(github, repo, new_app, tmp_path):
    clients = [new_app().installation(repo.installation.id) for _ in range(4)] * 2

    assert len(set(in_parallel(GitHub.token, clients))) == tokens_minted(github) == 1
    for client in clients:
        client.repo(repo.full_name).get()
    assert [each.status for each in github.journal.matching("GET", "*")] == [200] + [304] * 7
    assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("cache/tokens/*")} == {0o600}


def test_a_revoked_token_is_replaced_once_even_for_a_write(github, repo, api):
    api.get()
    github.expire_tokens()

    in_parallel(lambda number: api.issues.create(f"Issue {number}", ""), range(4))

    assert (len(repo.issues), tokens_minted(github)) == (4, 2)


def test_a_token_near_its_end_is_replaced_before_use(github, server):
    grants = [{"token": "old", "expires_at": "2001-01-01T00:00:00Z"}]
    grants.append({"token": "new", "expires_at": "2999-01-01T00:00:00Z"})
    server.on("/app/installations/1/access_tokens", *grants)
    server.on("/user", USER)
    client = App(1, github.app.private_key, server.url).installation(1)

    assert [client.token() for _ in range(3)] == ["old", "new", "new"]
    assert len(server.asked) == 2


def test_a_removed_installation_does_not_read_as_a_missing_policy(github, new_app):
    gone = new_app().installation(404404).repo("acme/runtime")

    with pytest.raises(BadCredentials, match="removed or suspended"):
        gone.file(".github/gatekeeper.toml", "main")


def test_a_bad_key_or_id_is_named(github):
    with pytest.raises(BadCredentials, match=r"\.pem"):
        App(github.app.id, "not a key", github.api_url).get()
    with pytest.raises(BadCredentials, match="App's ID"):
        App(github.app.id + 1, github.app.private_key, github.api_url).get()


def test_the_reserve_is_left_for_taking_a_green_back(github, repo, new_app):
    github.quota.limit = 40
    client = new_app().installation(repo.installation.id)
    for number in range(36):
        assert client.repo(repo.full_name).file(f"missing-{number}", "main") is None
    assert client.quota.remaining == 4

    other_process = new_app().installation(repo.installation.id).repo(repo.full_name)
    with pytest.raises(RateLimited, match="kept for urgent work"):
        other_process.get()
    assert other_process.urgent().branches.tip("main") == repo.tip("main")
    assert other_process.issues.create("Still written", "").number in repo.issues


def test_users_see_their_own_repositories_and_roles(github, repo):
    secret = github.create_repo("acme/secret", private=True)
    manager, visitor = (
        GitHub.with_token(github.token(login), github.api_url) for login in ("manager", "visitor")
    )

    assert manager.user().login == "manager"
    assert {each.id: each.role for each in manager.visible_repositories()} == {
        repo.id: Role.MAINTAIN,
        secret.id: Role.MAINTAIN,
    }
    assert secret.id not in [each.id for each in visitor.visible_repositories()]
    assert visitor.repo(repo.full_name).get().role is Role.READ
    with pytest.raises(NotFound):
        visitor.repo(secret.full_name).get()
    assert_valid_traffic(github)
