"""Chromium, driven by Playwright, and axe-core to judge what it shows."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import needs

# Chromium is to reach nothing but the pages under test.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 375, "height": 740}


@contextmanager
def chromium():
    path = needs.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page, login):
    """From any of our pages, through the sandbox's sign-in page, and back."""
    page.get_by_role("link", name="Sign in with GitHub").click()
    choose_person(page, login)


def choose_person(page, login):
    page.locator(f"button[value={login}]").click()
    page.locator(".who").wait_for()


def serious_findings(page):
    """What axe-core calls serious or critical, in both themes, with every fold open."""
    # Evaluated, since the pages' policy refuses a script tag that is added to them.
    page.evaluate((needs.node_package("axe-core") / "axe.min.js").read_text())
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    found = []
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        found += [
            (theme, violation["id"], node["html"][:200], node["failureSummary"])
            for violation in page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
    return found
