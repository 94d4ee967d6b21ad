"""The set-up pages under their real content security policy, against the real `serve`."""

from tests.support.browser import NARROW, chromium, serious_findings
from tests.support.live import LiveService
from tests.support.servers import wait_until


def test_a_newcomer_gets_from_the_link_to_a_check(sandbox, github, tmp_path):
    repo = github.create_repo("acme/runtime", installed=False)
    repo.branch("rel-1.0")
    pull = repo.open_pr("rel-1.0")
    no_app = {name: "" for name in sandbox.environment() if not name.endswith("_URL")}
    link_file = tmp_path / "home" / "setup-link"

    with LiveService(sandbox, link_file.parent, no_app) as service, chromium() as browser:
        wait_until(lambda: link_file.exists() and link_file.read_text(), 30)
        link, page, asked = link_file.read_text().strip(), browser.new_page(viewport=NARROW), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(link)
        page.get_by_label("Organization").fill("acme")
        for control in (
            "Review",
            "Continue to GitHub",
            "Create GitHub App",
            "Install it on GitHub",
        ):
            page.get_by_text(control, exact=True).wait_for()
            page.wait_for_load_state()
            if page.url.startswith(service.url):
                assert serious_findings(page) == []
            page.get_by_text(control, exact=True).click()
        page.get_by_role("button", name="Install").click()
        page.get_by_text("gatekeeper backtest").wait_for()
        wait_until(lambda: pull.gate, 60)

    code = link.partition("#")[2]
    assert code not in " ".join(asked) + service.log.read_text()
