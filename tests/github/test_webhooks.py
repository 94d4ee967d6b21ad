import json
import random

import pytest

from gatekeeper.gate.runs import Outcome
from gatekeeper.github import events, webhooks
from tests.github.scripted import SHA
from tests.support import needs

# GitHub's published test vector.
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
SIGNATURE = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
NAMES = (*webhooks.SUBSCRIPTIONS, "installation", "installation_repositories", "ping")


@pytest.fixture(scope="module")
def examples():
    index = needs.node_package("@octokit/webhooks-examples") / "api.github.com" / "index.json"
    return {each["name"]: each["examples"] for each in json.loads(index.read_bytes())}


def parse(name, payload):
    return webhooks.parse(name, json.dumps(payload).encode())


def event(name, **payload):
    return parse(name, {"repository": {"id": 1, "full_name": "o/r"}, **payload})


def test_githubs_own_signature_is_accepted_for_its_body_alone():
    webhooks.verify(SECRET, BODY, SIGNATURE)
    with pytest.raises(webhooks.ForgedWebhook):
        webhooks.verify(SECRET, BODY + b" ", SIGNATURE)


@pytest.mark.parametrize("signature", [None, "", "sha256=", SIGNATURE[7:], "sha256=\xe9\udc80"])
def test_any_other_signature_is_refused(signature):
    with pytest.raises(webhooks.ForgedWebhook, match="X-Hub-Signature-256"):
        webhooks.verify(SECRET, BODY, signature)


def test_nothing_is_trusted_without_a_secret():
    with pytest.raises(webhooks.ForgedWebhook, match="Set GITHUB_WEBHOOK_SECRET"):
        webhooks.verify("", BODY, SIGNATURE)


@pytest.mark.parametrize("name", NAMES)
def test_every_published_example_is_read(examples, name):
    for payload in examples[name]:
        found = parse(name, payload)
        if (name, payload.get("action")) == ("check_suite", "requested"):
            assert found is None
            continue
        assert found.installation_id == (payload.get("installation") or {}).get("id")
        if isinstance(found, events.RepoEvent):
            assert found.repo_name == payload["repository"]["full_name"]
        if isinstance(found, events.ResultEvent | events.ButtonEvent):
            assert found.sha == (payload.get("sha") or payload[name]["head_sha"])


def test_events_that_were_not_subscribed_to_are_ignored(examples):
    assert {parse(name, each[0]) for name, each in examples.items() if name not in NAMES} == {None}


def test_a_damaged_example_is_read_or_refused_but_never_crashes(examples):
    dice = random.Random(1)
    refused = 0
    for _ in range(1000):
        name = dice.choice(NAMES)
        payload = holder = json.loads(json.dumps(dice.choice(examples[name])))
        key = dice.choice(list(holder))
        while isinstance(holder[key], dict) and holder[key] and dice.random() < 0.6:
            holder = holder[key]
            key = dice.choice(list(holder))
        holder[key] = dice.choice([None, "", -1, 10**30, [], [None], {}, {"id": {}}, True, "\0"])
        try:
            parse(name, payload)
        except webhooks.MalformedWebhook:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("body", [b"", b"[]", b"payload=%7B%7D", b"\xff", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_json_object_is_named_as_such(body):
    with pytest.raises(webhooks.MalformedWebhook, match="not a JSON object"):
        webhooks.parse("push", body)


def test_a_malformed_payload_names_the_field():
    with pytest.raises(webhooks.MalformedWebhook, match=r"pull_request\.head\.sha"):
        event("pull_request", pull_request={"number": 1, "head": {"sha": "--upload-pack=x"}})
    with pytest.raises(webhooks.MalformedWebhook, match="X-GitHub-Event"):
        webhooks.parse(None, b"{}")


@pytest.mark.parametrize("number", [0, -1, 2**63])
def test_an_id_that_no_database_holds_is_malformed(number):
    with pytest.raises(webhooks.MalformedWebhook, match=r"issue\.number"):
        event("issues", issue={"number": number})


def test_a_retarget_or_a_verdict_of_a_review_can_change_the_verdict():
    pull = {"number": 7, "head": {"sha": SHA}, "base": {"ref": "main"}}
    changes = {"base": {"ref": {"from": "rel-1.0"}}}

    found = event("pull_request", action="edited", pull_request=pull, changes=changes)

    assert (found.base_ref, found.can_change_verdict) == ("main", True)
    assert not event("pull_request", action="assigned", pull_request=pull).can_change_verdict
    for state, matters in {"approved": True, "dismissed": True, "commented": False}.items():
        review = event("pull_request_review", pull_request=pull, review={"state": state})
        assert review.can_change_verdict is matters


def test_buttons_are_told_from_results():
    check = {"head_sha": SHA, "status": "completed", "conclusion": "failure", "app": {"id": 5}}
    button = {"identifier": "rerun"}

    clicked = event(
        "check_run", action="requested_action", check_run=check, requested_action=button
    )
    again = event("check_suite", action="rerequested", check_suite=check)

    assert (clicked.identifier, again.identifier, again.app_id) == ("rerun", "", 5)
    assert isinstance(again, events.ButtonEvent)
    assert event("check_run", action="completed", check_run=check).outcome is Outcome.FAILED


@pytest.mark.parametrize(
    ("name", "conclusion", "more", "wakes"),
    [
        ("workflow_job", None, {}, "ready"),
        ("workflow_job", "success", {}, ""),
        ("workflow_job", "failure", {}, "ready waiting"),
        ("check_run", "success", {"app": {"slug": "github-actions"}}, ""),
        ("check_run", "success", {"app": {"slug": "other"}}, "ready waiting blocked"),
        ("check_run", None, {"app": None}, "ready"),
        ("workflow_run", None, {}, "ready"),
        ("workflow_run", None, {"run_attempt": 2}, "ready blocked"),
        ("workflow_run", "failure", {}, "ready waiting blocked"),
    ],
)
def test_only_what_can_change_the_state_wakes_at_once(name, conclusion, more, wakes):
    status = "completed" if conclusion else "in_progress"
    subject = {"id": 1, "head_sha": SHA, "status": status, "conclusion": conclusion, **more}

    found = event(name, **{name: subject})

    assert [s for s in ("ready", "waiting", "blocked") if found.can_change(s)] == wakes.split()
