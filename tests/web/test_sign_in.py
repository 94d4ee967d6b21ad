import gzip
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
import time_machine

from gatekeeper.settings import Settings
from gatekeeper.store.backup import back_up
from gatekeeper.store.columns import utc_now
from gatekeeper.web import create_app
from tests.support.emulate import emulating
from tests.support.visitors import Visitor, authorize, forms, words
from tests.web.conftest import REPO, let_a_minute_pass, page_of

SIGNED_IN = "manager Sign out"


def test_signing_in_leads_back_to_the_page(world, anyone):
    world.drain()
    back = anyone.get(authorize(anyone.get(f"/login?next={REPO}/audit").location, "manager"))

    assert back.location == f"{REPO}/audit"
    assert SIGNED_IN in words(anyone.follow(back))


@pytest.mark.parametrize(
    "target",
    [
        "https://elsewhere.example",
        "//elsewhere.example",
        "/\\elsewhere.example",
        "/\t/elsewhere.example",
        "javascript:1",
        "/\r\nX: 1",
    ],
)
def test_signing_in_never_leads_to_another_site(anyone, target):
    at_github = anyone.get(f"/login?{urlencode({'next': target})}").location

    assert anyone.get(authorize(at_github, "manager")).location == "/"


def test_code_from_another_browser_signs_nobody_in(world, anyone):
    theirs = authorize(Visitor(world.app).get("/login").location, "manager")
    anyone.get("/login")

    assert "did not begin in this browser" in words(anyone.get(theirs))
    assert SIGNED_IN not in words(anyone.get("/"))


def test_cancelled_refused_and_failed_sign_ins_say_so(world, anyone):
    assert "did not authorize" in words(anyone.sign_in("nobody"))

    callback = authorize(anyone.get("/login").location, "manager")
    assert "bad_verification_code" in words(anyone.get(callback.replace("code=", "code=0")))

    callback = authorize(anyone.get("/login").location, "manager")
    world.github.faults.add("POST /login/oauth/access_token", "error", status=502)
    assert anyone.get(callback).status_code == 503


def test_token_is_in_neither_the_cookie_nor_a_backup(world, manager, tmp_path):
    cookie = manager.client.get_cookie("gatekeeper", domain="127.0.0.1")
    contents = world.app.session_interface.get_signing_serializer(world.app).loads(cookie.value)
    back_up(world.database, tmp_path / "backup")
    backup = gzip.decompress((tmp_path / "backup").read_bytes()).decode()

    assert (cookie.http_only, cookie.same_site) == (True, "Lax")
    assert "manager" in backup
    assert "ghu_" not in str(contents) + backup
    assert contents["secret"] not in backup


def test_signing_out_ends_the_session_for_a_copy_of_the_cookie_too(world, manager, anyone):
    cookie = manager.client.get_cookie("gatekeeper", domain="127.0.0.1")
    anyone.client.set_cookie("gatekeeper", cookie.value, domain="127.0.0.1")
    assert SIGNED_IN in words(anyone.get("/"))

    assert "You are signed out" in words(manager.send(forms(manager.get("/"))[0]))
    assert SIGNED_IN not in words(anyone.get("/"))


def test_session_expires(manager):
    with time_machine.travel(utc_now() + timedelta(hours=8, minutes=1)):
        assert SIGNED_IN not in words(manager.get("/"))


@pytest.mark.parametrize("how", ["token expired", "cookie gone"])
def test_reason_survives_signing_in_again(world, blocked, manager, how):
    reason = "Überprüft: <b>twice</b>\n" + "長" * 1900
    form = manager.form(page_of(blocked), "clear")
    if how == "cookie gone":
        manager.client.delete_cookie("gatekeeper", domain="127.0.0.1")
    else:
        world.github.tokens.revoke("ghu_")
        let_a_minute_pass(world)

    refused = manager.send(form, reason=reason, scope="release", days="3")
    assert refused.status_code == 401
    resumed = manager.post(*forms(refused)[-1])
    _, restored = forms(manager.sign_in("manager", resumed.location), "clear")[0]

    assert (restored["reason"], restored["scope"], restored["days"]) == (reason, "release", "3")
    assert manager.form(page_of(blocked), "clear")[1]["reason"] == ""


def test_text_too_long_to_keep_is_handed_back(anyone):
    refused = anyone.post(f"{REPO}/flaky", {"reason": "long " * 9_000})
    reply = anyone.post(*forms(refused)[-1])

    assert "Shorten your text" in words(reply)
    assert forms(reply)[-1][1]["reason"] == "long " * 9_000


def test_sign_in_without_credentials_names_the_settings(tmp_path, database):
    reply = Visitor(create_app(Settings(home=tmp_path), database)).get("/login")

    assert "GITHUB_CLIENT_SECRET" in words(reply)


def test_sign_in_works_against_emulate(tmp_path, database):
    callback = "http://127.0.0.1:8000/login/callback"
    app = {"client_id": "Iv1.gate", "client_secret": "its-secret", "name": "Gatekeeper"}
    seed = {"users": [{"login": "manager"}], "oauth_apps": [app | {"redirect_uris": [callback]}]}
    with emulating("github", {"github": seed}) as url:
        settings = Settings(
            home=tmp_path,
            github_api_url=url,
            github_client_id=app["client_id"],
            github_client_secret=app["client_secret"],
        )
        visitor = Visitor(create_app(settings, database))
        at_github = visitor.get("/login").location
        assert "manager" in requests.get(at_github, timeout=10).text
        answer = dict(parse_qsl(urlsplit(at_github).query)) | {"login": "manager"}
        back = requests.post(
            f"{url}/login/oauth/callback", answer, allow_redirects=False, timeout=10
        )

        assert SIGNED_IN in words(visitor.follow(visitor.get(back.headers["Location"])))
