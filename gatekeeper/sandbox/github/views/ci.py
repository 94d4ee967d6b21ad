"""Checks, statuses and Actions."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from gatekeeper.sandbox.github.views.accounts import Json, app, identity, repository, stamp, user
from gatekeeper.sandbox.github.views.code import branch, commit, simple_commit

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.actions import Workflow
    from gatekeeper.sandbox.github.checks import Annotation, CheckRun, Status, Suite
    from gatekeeper.sandbox.github.jobs import Job
    from gatekeeper.sandbox.github.repository import Repository
    from gatekeeper.sandbox.github.runs import Artifact, Attempt, Run

RETENTION = timedelta(days=90)


def _pulls(suite: Suite) -> list[Json]:
    """As on GitHub: the open PRs of the branch as they are now, and never one from a fork."""
    repo = suite.repo
    home = {"id": repo.id, "name": repo.name, "url": repo.api_url}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": f"{repo.api_url}/pulls/{pull.number}",
            "head": {"ref": pull.branch, "sha": pull.head, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
        }
        for pull in repo.pulls.values()
        if (pull.branch == suite.branch or pull.head == suite.sha)
        and pull.state == "open"
        and not pull.fork
    ]


def _simple_suite(suite: Suite) -> Json:
    github, pulls = suite.repo.github, _pulls(suite)
    return {
        **identity("CheckSuite", suite.id),
        "url": f"{suite.repo.api_url}/check-suites/{suite.id}",
        "head_sha": suite.sha,
        "head_branch": suite.branch or next((pull["head"]["ref"] for pull in pulls), None),
        "before": None,
        "after": suite.sha,
        "status": suite.status,
        "conclusion": suite.conclusion,
        "app": app(github, suite.app),
        "pull_requests": pulls,
        "created_at": stamp(suite.created_at),
        "updated_at": stamp(suite.updated_at),
    }


def check_suite(suite: Suite) -> Json:
    return _simple_suite(suite) | {
        "head_commit": simple_commit(suite.repo.git.commit(suite.sha)),
        "repository": repository(suite.repo),
        "latest_check_runs_count": len(suite.latest),
        "check_runs_url": f"{suite.repo.api_url}/check-suites/{suite.id}/check-runs",
    }


def _progress(which: CheckRun) -> Json:
    return {
        **identity("CheckRun", which.id),
        "name": which.name,
        "head_sha": which.sha,
        "html_url": which.html_url,
        "status": which.status,
        "conclusion": which.conclusion,
        "started_at": stamp(which.started_at),
        "completed_at": stamp(which.completed_at),
    }


def check_run(which: CheckRun, whole_suite: bool = True) -> Json:
    """A webhook holds the run's suite, and a REST reply only its id."""
    url, suite = f"{which.suite.repo.api_url}/check-runs/{which.id}", _simple_suite(which.suite)
    return _progress(which) | {
        "url": url,
        "details_url": which.details_url or which.html_url,
        "external_id": which.external_id,
        "output": {
            "title": which.title,
            "summary": which.summary,
            "text": which.text,
            "annotations_count": len(which.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": suite if whole_suite else {"id": suite["id"]},
        "app": suite["app"],
        "pull_requests": suite["pull_requests"],
    }


def annotation(of: CheckRun, which: Annotation) -> Json:
    return {
        "path": ".github",
        "blob_href": f"{of.suite.repo.html_url}/commit/{of.sha}",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "failure",
        **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
        **({"message": which} if isinstance(which, str) else which),
    }


def status(repo: Repository, which: Status) -> Json:
    return {
        **identity("Status", which.id),
        "url": f"{repo.api_url}/statuses/{which.sha}",
        "context": which.context,
        "state": which.state,
        "description": which.description,
        "target_url": which.target_url,
        "avatar_url": None,
        "creator": user(repo.github, which.creator),
        "created_at": stamp(which.at),
        "updated_at": stamp(which.at),
    }


def status_event(repo: Repository, which: Status) -> Json:
    tips = [name for name in repo.names() if repo.git.refs[f"refs/heads/{name}"] == which.sha]
    return status(repo, which) | {
        "sha": which.sha,
        "name": repo.full_name,
        "commit": commit(repo, repo.git.commit(which.sha)),
        "branches": [branch(repo, name) for name in tips[:10]],
    }


def workflow(repo: Repository, which: Workflow) -> Json:
    return {
        **identity("Workflow", which.id),
        "name": which.name,
        "path": which.path,
        "state": which.state,
        "url": f"{repo.api_url}/actions/workflows/{which.id}",
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{which.path}",
        "badge_url": f"{repo.html_url}/actions/workflows/{which.file}/badge.svg",
        "created_at": stamp(repo.created_at),
        "updated_at": stamp(repo.created_at),
    }


def run(which: Run, attempt: Attempt | None = None) -> Json:
    repo, pull, attempt = which.repo, which.pull, attempt or which.attempts[-1]
    url, head = f"{repo.api_url}/actions/runs/{which.id}", repo.git.commit(which.sha)
    previous = attempt.number - 1
    return {
        **identity("WorkflowRun", which.id),
        **{
            f"{name}_url": f"{url}/{name}"
            for name in ("jobs", "logs", "artifacts", "cancel", "rerun")
        },
        "url": url,
        "html_url": which.html_url,
        "name": which.workflow.name,
        "path": which.workflow.path,
        "workflow_id": which.workflow.id,
        "workflow_url": f"{repo.api_url}/actions/workflows/{which.workflow.id}",
        "display_title": pull.title if pull else head.subject,
        "event": which.event,
        "head_branch": which.branch,
        "head_sha": which.sha,
        "head_commit": simple_commit(head),
        "run_number": which.number,
        "run_attempt": attempt.number,
        "previous_attempt_url": f"{url}/attempts/{previous}" if previous else None,
        "status": attempt.status,
        "conclusion": attempt.conclusion,
        "actor": user(repo.github, which.attempts[0].actor),
        "triggering_actor": user(repo.github, attempt.actor),
        "created_at": stamp(which.created_at),
        "run_started_at": stamp(attempt.started_at),
        "updated_at": stamp(attempt.updated_at),
        "check_suite_id": which.id,
        "check_suite_node_id": f"CheckSuite_{which.id}",
        "check_suite_url": f"{repo.api_url}/check-suites/{which.id}",
        "pull_requests": _pulls(which),
        "referenced_workflows": [],
        "repository": repository(repo),
        "head_repository": repository(repo, pull.user if pull and pull.fork else None),
    }


def job(which: Job) -> Json:
    api_url, shown = which.run.repo.api_url, _progress(which)
    steps = [
        {
            "number": number,
            "name": name,
            "status": state,
            "conclusion": conclusion,
            "started_at": shown["started_at"],
            "completed_at": (shown["completed_at"] or shown["started_at"]) if conclusion else None,
        }
        for number, (name, state, conclusion) in enumerate(which.step_results, 1)
    ]
    return shown | {
        "url": f"{api_url}/actions/jobs/{which.id}",
        "check_run_url": f"{api_url}/check-runs/{which.id}",
        "run_id": which.run.id,
        "run_url": f"{api_url}/actions/runs/{which.run.id}",
        "run_attempt": which.attempt,
        "workflow_name": which.run.workflow.name,
        "head_branch": which.run.branch,
        "created_at": stamp(which.run.attempts[which.attempt - 1].started_at),
        "steps": steps,
        "labels": ["ubuntu-latest"],
        "runner_id": 1 if steps else None,
        "runner_name": "sandbox" if steps else None,
        "runner_group_id": None,
        "runner_group_name": None,
    }


def artifact(of: Run, which: Artifact) -> Json:
    url = f"{of.repo.api_url}/actions/artifacts/{which.id}"
    return {
        **identity("Artifact", which.id),
        "name": which.name,
        "size_in_bytes": len(which.archive),
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": which.expired or of.github.now() > which.at + RETENTION,
        "created_at": stamp(which.at),
        "updated_at": stamp(which.at),
        "expires_at": stamp(which.at + RETENTION),
        "workflow_run": {"id": of.id, "head_branch": of.branch, "head_sha": of.sha},
    }
