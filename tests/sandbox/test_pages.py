import json
from urllib.parse import parse_qsl, urlsplit

import pytest

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def browser(connect):
    return connect(None)


def query_of(reply):
    return dict(parse_qsl(urlsplit(reply.headers["Location"]).query))


def test_signing_in_gives_a_token_once(github, browser, connect):
    url = f"{github.url}/login/oauth/authorize"
    query = {"client_id": github.app.client_id, "redirect_uri": f"{github.url}/back", "state": "s"}
    assert 'value="visitor"' in browser.get(url, params=query).text

    back = query_of(browser.post(url, {"login": "developer"}, params=query, allow_redirects=False))

    def exchange(secret):
        form = {"client_id": github.app.client_id, "client_secret": secret, "code": back["code"]}
        return dict(parse_qsl(browser.post(f"{github.url}/login/oauth/access_token", form).text))

    assert back["state"] == "s"
    assert exchange("wrong") == {"error": "incorrect_client_credentials"}
    token = exchange(github.app.client_secret)["access_token"]
    assert connect(token).get("/user").json()["login"] == "developer"
    assert exchange(github.app.client_secret) == {"error": "bad_verification_code"}


def test_a_manifest_shapes_the_app(github, browser):
    url = f"{github.url}/organizations/acme/settings/apps/new?state=s"
    manifest = {
        "url": github.url,
        "redirect_url": f"{github.url}/created",
        "callback_urls": [f"{github.url}/back"],
        "default_permissions": {"checks": "write"},
    }
    form = {"manifest": json.dumps(manifest)}
    assert "Create GitHub App" in browser.post(url, form).text

    code = query_of(browser.post(url, form | {"confirm": "yes"}, allow_redirects=False))["code"]
    created = browser.post(f"/app-manifests/{code}/conversions").json()

    assert created["pem"] == github.app.private_key
    assert created["permissions"] == {"checks": "write", "metadata": "read"}
    assert created["events"] == ["check_run", "check_suite"]
    assert browser.post(f"/app-manifests/{code}/conversions").status_code == 404
    other = {"client_id": created["client_id"], "redirect_uri": f"{github.url}/other"}
    assert browser.get(f"{github.url}/login/oauth/authorize", params=other).status_code == 400


def test_the_merge_button_follows_the_check(repo, app, browser):
    pr = repo.open_pr("rel-1.0", MARKUP, body=MARKUP, files={"a.html": MARKUP})
    refused = browser.post(pr.html_url, {"merge": ""})
    assert (refused.status_code, pr.merged) == (405, False)
    assert "Merging is blocked" in refused.text
    summary = f"<details><summary>**Fine**</summary>{MARKUP}</details>"
    check = {"name": "Gatekeeper", "head_sha": pr.head, "conclusion": "success"}
    app.post("~/check-runs", json=check | {"output": {"title": MARKUP, "summary": summary}})

    page = browser.post(pr.html_url, {"merge": ""}).text

    assert pr.merged
    assert "<summary><strong>Fine</strong></summary>" in page
    assert "<script" not in page
