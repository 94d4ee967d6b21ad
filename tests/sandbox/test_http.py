"""Authentication, paging, quota and injected faults."""

import time

import jwt
import pytest
import requests

from tests.support.servers import wait_until


@pytest.mark.parametrize("claims", [{"iss": "1"}, {"exp": 1}, {"exp": 2**33}])
def test_a_bad_jwt_is_refused(github, connect, claims):
    good = {"iss": str(github.app.id), "iat": int(time.time()), "exp": int(time.time()) + 60}
    token = jwt.encode(good | claims, github.app.private_key, "RS256")

    assert connect(token).get("/app").status_code == 401


def test_installation_tokens_expire_and_keep_to_their_permissions(github, repo, connect):
    path = f"/app/installations/{repo.installation.id}/access_tokens"
    as_app = connect(github.app.jwt())
    narrow = connect(as_app.post(path, json={"permissions": {"issues": "read"}}).json()["token"])
    whole = connect(as_app.post(path).json()["token"])

    assert narrow.post("~/issues", json={"title": "A bug"}).status_code == 403
    assert whole.post("~/issues", json={"title": "A bug"}).status_code == 201
    github.app.permissions["issues"] = "read"
    assert whole.post("~/issues", json={"title": "A bug"}).status_code == 403
    assert as_app.get("~").status_code == 401
    github.expire_tokens()
    assert whole.get("~").json()["message"] == "Bad credentials"


def test_a_private_repository_does_not_exist_for_outsiders(github, app, connect):
    secret = github.create_repo("acme/secret", private=True)
    clients = [
        connect(None),
        connect(github.token("visitor")),
        connect(github.token("reader")),
        app,
    ]

    assert [each.get("/repos/acme/secret").status_code for each in clients] == [404, 404, 200, 200]
    secret.uninstall()
    assert app.get("/repos/acme/secret").status_code == 404


def test_tokens_end_with_their_installation(repo, app):
    repo.installation.suspended = True
    assert app.get("~").status_code == 403
    repo.uninstall()
    assert app.get("~").status_code == 401


def test_maintain_shows_as_write_except_in_the_role_name(app):
    shown = app.get("~/collaborators/manager/permission").json()

    assert (shown["permission"], shown["role_name"]) == ("write", "maintain")


def test_an_old_name_redirects(github, repo, app):
    repo.rename("acme/engine")

    reply = app.get("~/branches/rel-1.0")

    assert [each.status_code for each in (*reply.history, reply)] == [301, 200]
    assert app.get(f"{github.url}/repositories/{repo.id}").json()["full_name"] == "acme/engine"


def test_links_lead_through_every_page(repo, app):
    for number in range(230):
        repo.open_issue(f"Bug {number}")
    url, sizes = "~/issues?per_page=500", []

    while url:
        reply = app.get(url)
        sizes.append(len(reply.json()))
        url = reply.links.get("next", {}).get("url")

    assert sizes == [100, 100, 30]


def test_an_unchanged_reply_costs_no_quota(github, repo, app):
    first = app.get("~/issues")
    unchanged = {"If-None-Match": first.headers["ETag"]}

    second = app.get("~/issues", headers=unchanged)
    assert (second.status_code, second.headers["X-RateLimit-Remaining"]) == (304, "4999")
    repo.open_issue("A bug")
    assert app.get("~/issues", headers=unchanged).status_code == 200
    assert (github.journal.quota_spent, github.journal.writes) == (2, 0)


def test_spent_quota_and_hasty_writes_are_refused(github, app):
    github.quota.limit, github.quota.writes_per_minute = 2, 1

    created, hasty = (app.post("~/issues", json={"title": "A bug"}) for _ in range(2))
    last, over = app.get("~"), app.get("~")

    assert [each.status_code for each in (created, hasty, last, over)] == [201, 403, 200, 403]
    assert 0 < int(hasty.headers["Retry-After"]) <= 61
    assert over.headers["X-RateLimit-Remaining"] == "0"
    assert app.get("/rate_limit").json()["rate"]["used"] == 2


def test_an_error_prevents_a_write_but_a_lost_reply_does_not(github, repo, app):
    github.faults.add("POST */issues", "error", times=1, status=500)
    github.faults.add("POST */issues", "lost_reply", times=1)

    statuses = [app.post("~/issues", json={"title": str(n)}).status_code for n in range(3)]

    assert statuses == [500, 502, 201]
    assert [issue.title for issue in repo.issues.values()] == ["1", "2"]


def test_a_write_can_take_effect_after_its_error(github, repo, app):
    github.faults.add("POST */issues", "late_effect", seconds=0.05)

    assert app.post("~/issues", json={"title": "Late"}).status_code == 502
    assert wait_until(lambda: repo.issues)[1].title == "Late"


def test_a_fault_can_act_while_it_holds_a_request(github, repo, app):
    github.faults.add("*", "error")
    github.faults.add("GET */issues", "hang", seconds=0, meanwhile=lambda: repo.open_issue("Late"))

    assert [issue["title"] for issue in app.get("~/issues").json()] == ["Late"]


def test_a_cut_off_body_breaks_the_connection(github, app):
    github.faults.add("/repos/*", "cut_off", times=1)

    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        app.get("~")
    assert app.get("~").ok


def test_a_seed_repeats_the_same_faults(github, app):
    def statuses():
        github.faults.clear()
        github.faults.add("*", "secondary_limit", chance=0.5, seed=7)
        return [app.get("~").status_code for _ in range(12)]

    first = statuses()

    assert first == statuses()
    assert set(first) == {200, 429}
