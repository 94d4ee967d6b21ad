import html
import json
import os
import pty
import re
import subprocess
import sys
import time

import pytest
import requests

import worker
from gatekeeper.github.webhooks import SUBSCRIPTIONS
from gatekeeper.service.setup import link, manifest
from gatekeeper.service.setup.permissions import FEATURES
from gatekeeper.settings import APP_FILE, Settings
from gatekeeper.store import repositories
from gatekeeper.web import create_app

HOME = "http://localhost"


class Browser:
    def __init__(self, app):
        self.client = app.test_client()

    def post(self, path, **fields):
        token = field(self.client.get("/setup"), "csrf_token")
        return self.client.post(path, data=fields | {"csrf_token": token}, follow_redirects=True)

    def open(self, address):
        return self.post("/setup/open", link=address.partition("#")[2])

    def review(self, **fields):
        return self.post("/setup/review", **fields)


def field(page, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])


def action(page):
    return html.unescape(re.search(r'action="(http[^"]*)"', page.text)[1])


def confirm(page):
    """Press the button on GitHub. Returns where GitHub sends the browser."""
    form = {"manifest": field(page, "manifest"), "confirm": "yes"}
    return requests.post(action(page), form, allow_redirects=False).headers["Location"]


@pytest.fixture
def settings(github, tmp_path):
    return Settings(home=tmp_path, url=HOME, github_api_url=github.api_url)


@pytest.fixture
def app(settings, database):
    return create_app(settings, database)


@pytest.fixture
def browser(app, settings):
    """It has opened the link."""
    browser = Browser(app)
    assert "Create your GitHub App" in browser.open(link.issue(settings)).text
    return browser


def test_from_the_link_to_a_gated_repository_with_no_restart(browser, github, settings, database):
    repo = github.create_repo("acme/runtime", installed=False)
    page = browser.review(organization=" @acme ", feature=["reruns"])
    assert action(page).startswith(f"{github.url}/organizations/acme/settings/apps/new?state=")

    created = browser.client.get(confirm(page), follow_redirects=True)
    install = f"{github.url}/apps/gatekeeper/installations/new"
    assert install in created.text
    assert github.app.client_secret not in created.text
    assert (settings.home / APP_FILE).stat().st_mode & 0o777 == 0o600
    assert browser.client.get("/login").location.startswith(github.url)

    back = requests.post(install, allow_redirects=False).headers["Location"]
    assert "gatekeeper backtest" in browser.client.get(back).text
    worker.drain(settings, database)
    with database.reading() as conn:
        assert [each.id for each in repositories.installed(conn)] == [repo.id]


@pytest.mark.parametrize(
    ("features", "writes"),
    [
        ([], {"checks"}),
        (["reruns", "unknown"], {"checks", "actions"}),
        (["workflows"], {"checks", "contents", "pull_requests", "workflows"}),
    ],
)
def test_it_asks_to_write_only_what_was_chosen_and_says_what_is_lost(browser, features, writes):
    page = browser.review(feature=features)

    asked = json.loads(field(page, "manifest"))
    assert {name for name, how in asked["default_permissions"].items() if how == "write"} == writes
    assert asked["default_events"] == list(SUBSCRIPTIONS)
    assert (FEATURES[0].loss in page.text) == ("actions" not in writes)


def test_the_least_permissions_are_enough_to_gate_a_private_repository(browser, world):
    world.repo.private = True
    asked = json.loads(field(browser.review(), "manifest"))
    world.github.app.permissions = asked["default_permissions"]
    pull = world.open_pick()
    pull.start_run("CI").finish()

    assert world.gate(pull).state == "ready"


def test_the_link_works_once_and_cannot_be_guessed(app, settings):
    address, first, second = link.issue(settings), Browser(app), Browser(app)

    for guess in ("", "#", address[:-1], "#é"):
        assert second.open(guess).status_code == 403
    assert first.open(address).status_code == 200
    assert first.open(address).status_code == 200
    assert second.open(address).status_code == 403
    assert second.review().status_code == 403


def test_the_link_and_its_session_expire_and_end_with_a_restart(app, browser, settings):
    def age():
        for path in settings.home.glob("setup-link*"):
            os.utime(path, (time.time() - link.LIFETIME_SECONDS - 1,) * 2)

    address = link.issue(settings)
    assert browser.review().status_code == 403

    age()
    assert browser.open(address).status_code == 403

    assert browser.open(link.issue(settings)).status_code == 200
    age()
    assert browser.review().status_code == 403


def test_nobody_else_can_plant_an_app(app, browser, settings):
    back = confirm(browser.review())

    assert app.test_client().get(back).status_code == 400
    assert browser.client.get(back.partition("&state=")[0]).status_code == 400
    assert not (settings.home / APP_FILE).exists()


def test_once_an_app_is_set_the_pages_are_gone(browser, settings):
    page = browser.review()
    token = field(browser.client.get("/setup"), "csrf_token")
    first, second = confirm(page), confirm(page)
    browser.client.get(first)
    form = {"csrf_token": token, "link": link.issue(settings)}

    assert browser.client.get("/setup").status_code == 404
    assert browser.client.get(second).status_code == 404
    assert browser.client.post("/setup/open", data=form).status_code == 404


def test_an_outage_on_the_way_back_loses_nothing(browser, github):
    back = confirm(browser.review())
    github.faults.add("POST */conversions", "error")
    assert browser.client.get(back).status_code == 503

    github.faults.clear()
    assert "Install the App" in browser.client.get(back, follow_redirects=True).text


def test_bad_choices_come_back_with_the_cause(browser):
    page = browser.review(organization="<b>a/b", webhook_url="kept", feature=["workflows"])

    assert page.status_code == 400
    assert (field(page, "organization"), field(page, "webhook_url")) == ("<b>a/b", "kept")
    assert "<b>" not in page.text
    assert "must be a URL" in browser.review(webhook_url="https://[:]/").text


def test_a_loopback_service_goes_without_webhooks_or_through_a_tunnel(tmp_path, database):
    # The pages only name this GitHub. Nothing is sent to it.
    settings = Settings(home=tmp_path, url=HOME, github_api_url="https://ghes.example/api/v3")
    browser = Browser(create_app(settings, database))

    form = browser.open(link.issue(settings))
    assert "GitHub cannot reach" in form.text
    assert field(form, "webhook_url") == ""
    assert "cannot reach localhost" in browser.review(webhook_url=f"{HOME}:8000").text

    without = browser.review()
    assert action(without).startswith("https://ghes.example/settings/apps/new?")
    assert not json.loads(field(without, "manifest"))["hook_attributes"]["active"]
    tunnel = json.loads(field(browser.review(webhook_url="https://t.example/"), "manifest"))
    assert tunnel["hook_attributes"] == {"url": "https://t.example/webhooks/github", "active": True}


@pytest.mark.parametrize(
    ("host", "by_dotcom", "by_server"),
    [
        ("gate.example.com", True, True),
        ("10.1.2.3", False, True),
        ("gate", False, True),
        ("LOCALHOST:8000", False, False),
        ("[::1]:8000", False, False),
    ],
)
def test_what_github_can_reach(host, by_dotcom, by_server):
    server = Settings(github_url="https://ghes.example")

    assert manifest.can_reach(Settings(), f"http://{host}") == by_dotcom
    assert manifest.can_reach(server, f"http://{host}") == by_server


@pytest.mark.parametrize("at_terminal", [True, False])
def test_the_link_is_shown_at_a_terminal_and_kept_out_of_logs(github, tmp_path, at_terminal):
    environment = {"GATEKEEPER_HOME": str(tmp_path), "GITHUB_API_URL": github.api_url}
    reader, writer = pty.openpty() if at_terminal else os.pipe()
    with (
        os.fdopen(reader, errors="replace") as output,
        subprocess.Popen(
            [sys.executable, "-m", "gatekeeper", "web", "--port", "0"],
            env=os.environ | environment,
            stdout=writer,
            stderr=subprocess.PIPE,
            text=True,
        ) as service,
    ):
        os.close(writer)
        said = ""
        while "several machines" not in said and (line := output.readline()):
            said += line
        service.terminate()
        logged = service.stderr.read()

    file = tmp_path / "setup-link"
    code = file.read_text().strip().partition("#")[2]
    assert (code in said, str(file) in said) == (at_terminal, not at_terminal)
    assert code not in logged
    assert file.stat().st_mode & 0o777 == 0o600
