"""Every route and every webhook of the stand-in, against GitHub's OpenAPI descriptions."""

import json
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.github.accounts import EVENTS
from gatekeeper.sandbox.github.routing import api
from tests.support import openapi

BUTTON = {"label": "Rerun", "description": "Rerun the failed jobs", "identifier": "rerun"}


def call_all(client, *lines):
    for line in lines:
        method, path, body = (
            (*line[0].split(), line[1]) if isinstance(line, tuple) else (*line.split(), None)
        )
        reply = client.request(method, path, json=body)
        assert reply.ok, (line, reply.text)


def tour_of_code(repo, app, admin):
    fix = repo.land({"src/a.py": "x = 1\n"}, "Fix x", labels=["release:1.0"])
    repo.tag("v0.9", "main")
    repo.require_check("rel-1.0", "lint", classic=True)
    sha, ruleset = fix.merge_commit, repo.requirements[0].id
    reads = f"""
        ~ ~/collaborators ~/collaborators/manager/permission ~/activity ~/branches
        ~/branches/rel-1.0
        ~/branches/rel-1.0/protection ~/branches/rel-1.0/protection/required_status_checks
        ~/rules/branches/rel-1.0 ~/rulesets ~/rulesets/{ruleset} ~/commits?path=src ~/commits/{sha}
        ~/commits/{sha}/pulls ~/compare/rel-1.0...main ~/contents/src ~/contents/src/a.py ~/tags
        ~/git/commits/{sha} ~/git/trees/main?recursive=1 ~/git/ref/tags/v0.9
        ~/git/matching-refs/heads/rel /rate_limit /installation/repositories /users/manager
    """
    call_all(app, *(f"GET {path}" for path in reads.split()))
    call_all(
        app,
        ("POST ~/git/refs", {"ref": "refs/heads/round/1", "sha": repo.tip("rel-1.0")}),
        ("PATCH ~/git/refs/heads/round/1", {"sha": sha}),
        ("POST ~/pulls", {"base": "rel-1.0", "head": "round/1", "title": "Round 1"}),
        "DELETE ~/git/refs/heads/round/1",
    )
    call_all(admin, ("POST ~/rulesets", {"name": "Gate", "enforcement": "disabled"}))
    repo.requirements.pop()


def tour_of_conversation(repo, app):
    pr = repo.open_pr("main", "Fix y", files={"y.py": "y = 1\n"}, draft=True)
    issue = repo.open_issue("A bug", "Details", labels=["bug"])
    for each in (pr, issue):
        each.set_milestone("1.0")
        each.set_milestone("1.1")
        each.edit(title="Renamed", body="Changed")
        each.close()
        each.reopen()
    pr.mark_ready()
    pr.dismiss(pr.approve())
    pr.force_push(repo.open_pr("main", fork=True, by="visitor", files={"z.py": ""}).head)
    repo.commit("main", {"w.py": ""})
    comment, n = pr.comment("Hello").id, pr.number
    call_all(
        app,
        ("POST ~/issues", {"title": "Known", "labels": ["Known Build Error"]}),
        (
            f"PATCH ~/issues/{issue.number}",
            {"labels": ["other"], "milestone": 1, "state": "closed"},
        ),
        (f"POST ~/issues/{n}/labels", {"labels": ["a/b"]}),
        f"DELETE ~/issues/{n}/labels/a/b",
        (f"POST ~/issues/{n}/comments", {"body": "Hello"}),
        (f"PATCH ~/issues/comments/{comment}", {"body": "Edited"}),
        (f"POST ~/issues/comments/{comment}/reactions", {"content": "+1"}),
        (f"POST ~/pulls/{n}/reviews", {"event": "COMMENT", "body": "Fine"}),
        f"PUT ~/pulls/{n}/update-branch",
        (f"PATCH ~/pulls/{n}", {"base": "rel-1.0"}),
        (f"PATCH ~/pulls/{n}", {"base": "main"}),
        f"PUT ~/pulls/{n}/merge",
    )
    reads = f"""
        issues?state=all issues/{n} labels milestones issues/{n}/labels issues/{n}/events
        issues/events issues/{n}/timeline issues/{n}/comments issues/comments
        issues/comments/{comment} issues/comments/{comment}/reactions pulls?state=all pulls/{n}
        pulls/{n}/commits pulls/{n}/files pulls/{n}/reviews
    """
    call_all(
        app, *(f"GET ~/{path}" for path in reads.split()), f"DELETE ~/issues/comments/{comment}"
    )


def tour_of_ci(repo, app, admin):
    repo.add_workflow("ci.yml", "CI", {"build": [], "test": ["build"]}, branch="rel-1.0")
    pr = repo.open_pr("rel-1.0")
    run, held = pr.start_run("CI"), pr.start_run("Docs", needs_approval=True)
    pr.start_run("Broken").fail_to_start()
    pr.start_run("Slow").job("test").time_out()
    pr.start_run("Idle").job("test").skip()
    run.finish(failing={"build": logs.compiler_error()})
    artifact, job, sha = (
        run.add_artifact("junit", {"r.xml": "<testsuite/>"}),
        run.job("build"),
        pr.head,
    )
    repo.add_check(sha, "Outside").complete("failure", ["It broke"])
    new = {"name": "Gatekeeper", "head_sha": sha, "status": "in_progress"}
    ours = app.post("~/check-runs", json=new).json()["id"]
    output = {"title": "Ready", "summary": "All is well"}
    call_all(admin, (f"POST ~/statuses/{sha}", {"state": "success", "context": "jenkins"}))
    call_all(
        app,
        (
            f"PATCH ~/check-runs/{ours}",
            {"conclusion": "success", "output": output, "actions": [BUTTON]},
        ),
        f"POST ~/check-runs/{ours}/rerequest",
        f"POST ~/actions/runs/{held.id}/approve",
        f"POST ~/actions/runs/{held.id}/cancel",
    )
    pr.gate.click("rerun")
    reads = f"""
        check-runs/{ours} check-runs/{job.id}/annotations commits/{sha}/check-runs
        commits/{sha}/check-suites check-suites/{run.id} check-suites/{run.id}/check-runs
        commits/{sha}/statuses commits/{sha}/status actions/workflows actions/workflows/ci.yml
        actions/workflows/ci.yml/runs actions/runs?head_sha={sha} actions/runs/{run.id}
        actions/runs/{run.id}/attempts/1 actions/runs/{run.id}/jobs actions/jobs/{job.id}
        actions/runs/{run.id}/attempts/1/jobs actions/jobs/{job.id}/logs actions/runs/{run.id}/logs
        actions/runs/{run.id}/artifacts actions/artifacts/{artifact.id}/zip
    """
    call_all(app, *(f"GET ~/{path}" for path in reads.split()))
    run.on_rerun = lambda run: run.finish(failing={"test": logs.pytest_failure()})
    call_all(
        app,
        f"POST ~/actions/jobs/{job.id}/rerun",
        f"POST ~/actions/runs/{run.id}/rerun-failed-jobs",
        f"POST ~/actions/runs/{run.id}/rerun",
    )
    pr.enqueue().destroy()


def tour_of_accounts(github, repo, jwt, admin):
    number, delivery = repo.installation.id, github.webhooks.deliveries[0].id
    reads = f"""
        /app /app/installations /app/installations/{number} ~/installation /app/hook/config
        /app/hook/deliveries /app/hook/deliveries/{delivery}
    """
    call_all(jwt, *(f"GET {path}" for path in reads.split()))
    call_all(
        jwt,
        f"POST /app/installations/{number}/access_tokens",
        f"POST /app/hook/deliveries/{delivery}/attempts",
        ("PATCH /app/hook/config", {"secret": "another"}),
    )
    reads = f"/user /user/repos /user/installations /user/installations/{number}/repositories"
    call_all(admin, *(f"GET {path}" for path in reads.split()))
    other = github.create_repo("acme/other")
    other.rename("acme/renamed")
    other.rename("elsewhere/renamed")
    other.uninstall()
    manifest = json.dumps({"url": github.url, "redirect_url": github.url})
    form = {"manifest": manifest, "confirm": "yes"}
    back = admin.post(f"{github.url}/settings/apps/new", data=form, allow_redirects=False)
    code = parse_qs(urlsplit(back.headers["Location"]).query)["code"][0]
    call_all(admin, f"POST /app-manifests/{code}/conversions")


def test_every_route_and_event_fits_the_schemas(github, repo, app, connect, received):
    admin = connect(github.token("admin"))
    tour_of_code(repo, app, admin)
    tour_of_conversation(repo, app)
    tour_of_ci(repo, app, admin)
    tour_of_accounts(github, repo, connect(github.app.jwt()), admin)

    openapi.assert_valid_traffic(github)
    routes = api.bind("sandbox")
    calls = [each for each in github.journal if each.is_api]
    visited = {str(routes.match(e.path, e.method, return_rule=True)[0].endpoint) for e in calls}
    rest = (rule for rule in api.iter_rules() if rule.rule != "/api/graphql")
    assert {str(rule.endpoint) for rule in rest} - visited == set()
    sent = {each.event for each in github.webhooks.deliveries}
    assert sent == {*EVENTS, "installation", "installation_repositories"}


def test_validation_notices_what_is_wrong(github, repo, app, received):
    app.get("~/pulls?state=merged&colour=red")
    app.post("~/check-runs", json={"name": "Gatekeeper"})
    app.get("~/nonsense")
    app.get("~")
    github.journal.append(replace(github.journal[-1], body=b'{"id": "one"}'))
    repo.open_issue("A bug")
    github.webhooks.deliveries[-1].body = b'{"action": "opened"}'

    problems = "\n".join(openapi.traffic_problems(github))

    for expected in (
        "state=merged is not one of",
        "unknown query parameter colour",
        '"head_sha" is a required property',
        "nonsense: GitHub has no such endpoint",
        'reply: /id: "one" is not of type "integer"',
        'webhook issues-opened: /: "issue" is a required property',
    ):
        assert expected in problems
