"""The pages in Chromium, with their script and styles."""

import socket

import pytest
from playwright.sync_api import expect

from gatekeeper.cli.serving import answering
from tests.support.browser import NARROW, WIDE, choose_person, chromium, serious_findings, sign_in
from tests.web.conftest import RELEASE_PAGE, REPO, fail, page_of

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def site(world):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        world.configure({"GATEKEEPER_URL": f"http://127.0.0.1:{listener.getsockname()[1]}"})
        with answering(world.app, listener, world.settings):
            yield world.settings.url


@pytest.fixture
def page(browser, site):
    faults = []
    with browser.new_context(base_url=site, viewport=WIDE) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        yield page
    assert faults == []


def decide(page, opener, reason, button):
    page.locator("summary", has_text=opener).first.click()
    page.locator(".action[open] textarea").fill(reason)
    page.locator(".action[open]").get_by_role("button", name=button).click()
    expect(page.locator("main > .notice").first).to_be_visible()


def refresh(page):
    """What the page does by itself every few seconds."""
    page.evaluate("refresh()")


def test_manager_walks_a_release_from_blocked_to_ready(world, blocked, page):
    world.repo.set_policy('manual_steps = ["Write the release notes"]')
    blocked.push({"VERSION": "1.0.1\n"}, "Bump the version")
    fail(blocked)
    world.settle()
    answer = page.locator("#answer")
    page.goto("/")
    sign_in(page, "manager")
    page.get_by_role("link", name="rel-1.0").click()
    expect(answer).to_have_text("Not ready to tag")

    page.locator("#blocked").get_by_role("link", name="Cherry-pick a fix").click()
    decide(page, "Waive…", "The runner's clock is off", "Waive")
    decide(page, "Sign off…", "Only the version", "Sign off")
    world.drain()
    expect(answer).to_have_text("Ready to merge")

    blocked.merge()
    world.repo.start_run("CI", "rel-1.0").finish()
    world.settle()
    page.get_by_role("link", name="rel-1.0", exact=True).click()
    decide(page, "Tick…", "", "Tick as done")
    world.settle()
    expect(answer).to_have_text("Ready to tag")
    expect(page.locator("#decisions")).to_contain_text("The runner's clock is off")


def test_update_keeps_a_half_typed_reason_and_warns_when_its_item_changes(world, blocked, page):
    page.goto(page_of(blocked))
    sign_in(page, "manager")
    page.locator("summary", has_text="Waive…").click()
    reason = page.locator(".action[open] textarea")
    reason.fill("Half a thou")
    page.locator("#activity > summary").click()
    reason.focus()

    world.repo.set_status(blocked.head, "docs", "failure")
    world.settle()
    refresh(page)
    expect(page.locator("#blocked .row")).to_have_count(2)
    expect(page.locator("#activity")).to_have_attribute("open", "")
    page.keyboard.type("ght")
    expect(reason).to_have_value("Half a thought")
    expect(page.locator(".changed")).to_have_count(0)
    page.get_by_role("button", name="Recheck").click()
    expect(page.get_by_text("Reading everything again")).to_be_visible()
    expect(reason).to_have_value("Half a thought")

    blocked.push({"more.py": "x = 1\n"})
    fail(blocked)
    world.settle()
    refresh(page)
    expect(page.locator(".changed")).to_contain_text("changed since you opened it")

    blocked.close()
    world.settle()
    refresh(page)
    expect(page.locator("#answer")).to_have_text("Closed")
    expect(reason).to_have_value("Half a thought")


def test_keyboard_alone_waives_even_across_an_expired_session(world, blocked, page):
    page.goto(page_of(blocked))
    sign_in(page, "manager")
    while page.evaluate("document.activeElement.textContent") != "Waive…":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".action[open] textarea")).to_be_focused()
    page.keyboard.type("Typed before lunch")

    page.context.clear_cookies()
    refresh(page)
    expect(page.locator("#connection")).to_contain_text("Your session has ended")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Sign in and go back").press("Enter")
    choose_person(page, "manager")
    expect(page.locator(".action[open] textarea")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")

    assert world.item(blocked, "waived").cleared_by[0].reason == "Typed before lunch"


def test_pages_work_without_script(world, blocked, browser, site):
    with browser.new_context(base_url=site, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(page_of(blocked))
        sign_in(page, "manager")
        decide(page, "Waive…", "Unrelated", "Waive")

    assert world.gate(blocked).state == "ready"


def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(world, blocked, page):
    flaky = fail(
        world.open_pick(), "tests/test_net.py::test_get", message="TimeoutError: no reply from peer"
    )
    world.drain()
    flaky.rerun()
    flaky.finish()
    blocked.pick(world.land_fix(), files={"src/fix_3.py": "fixed = None\n"})
    blocked.edit(title="Unbroken" * 30)
    fail(blocked, jobs=["test", "test (gpu)"])
    world.land_fix(labels=["backport rel-1.0"])
    world.open_pick().start_run("CI")
    world.clear(blocked, "altered")
    world.settle()
    page.goto(f"{REPO}/flaky")
    sign_in(page, "manager")
    page.locator("summary", has_text="Track as a known issue").first.click()
    page.get_by_role("button", name="Open the issue").first.click()
    expect(page.get_by_text("tracks it")).to_be_visible()
    world.settle()

    log = f"{REPO}/jobs/{world.item(blocked, 'new_failure').job_id}/log?line=9"
    lists = [f"{REPO}/{name}" for name in ("known-issues", "flaky", "audit")]
    for path in ("/", RELEASE_PAGE, page_of(blocked), log, *lists, "/nothing"):
        page.set_viewport_size(WIDE)
        page.goto(path)
        assert serious_findings(page) == [], path
        page.set_viewport_size(NARROW)
        assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"], path
