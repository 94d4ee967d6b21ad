"""A repository's settings: people, branches, protection and rulesets."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from werkzeug import Response

from gatekeeper.sandbox.github import views
from gatekeeper.sandbox.github.accounts import User
from gatekeeper.sandbox.github.branches import Requirement
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.repository import Repository

ROLE_BEHIND = {
    "pull": "read",
    "triage": "triage",
    "push": "write",
    "maintain": "maintain",
    "admin": "admin",
}


def _permissions(repo: Repository, who: User | None) -> dict[str, bool]:
    return {name: repo.allows(who, role) for name, role in ROLE_BEHIND.items()}


def with_permissions(call: Call, repo: Repository) -> Json:
    who = call.caller.user
    return views.repository(repo) | ({"permissions": _permissions(repo, who)} if who else {})


@api("GET", "~", "metadata")
def get_repository(call: Call) -> Json:
    return with_permissions(call, call.repo)


def _collaborator(repo: Repository, who: User) -> Json:
    rights = {"role_name": repo.role_of(who), "permissions": _permissions(repo, who)}
    return views.user(repo.github, who) | rights


@api("GET", "~/collaborators", "metadata", role="write")
def list_collaborators(call: Call) -> Response:
    people = [call.github.add_user(login) for login, r in call.repo.roles.items() if r != "none"]
    return call.page(people, lambda who: _collaborator(call.repo, who))


@api("GET", "~/collaborators/<login>/permission", "metadata", role="write")
def get_permission(call: Call, login: str) -> Json:
    who = found(call.github.users.get(login.lower()), f"{login} is not a user")
    role = call.repo.role_of(who)
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": role,
        "user": _collaborator(call.repo, who),
    }


@api("GET", "~/activity", "contents")
def list_activity(call: Call) -> Response:
    moves = [
        each
        for each in call.repo.activity
        if each.ref.startswith("refs/heads/")
        and call.wants("ref", each.ref, each.ref.removeprefix("refs/heads/"))
        and call.wants("actor", each.actor.login)
        and call.wants("activity_type", each.kind)
    ]
    ordered = moves if call.arg("direction") == "asc" else moves[::-1]
    return call.page(ordered, lambda each: views.activity(call.repo, each))


@api("GET", "~/branches", "contents")
def list_branches(call: Call) -> Response:
    repo = call.repo
    names = [
        name
        for name in repo.names()
        if call.wants("protected", "true" if repo.requirements_of(name) else "false")
    ]
    return call.page(names, lambda name: views.branch(repo, name))


def _classic(call: Call, branch: str) -> list[Requirement]:
    if not call.repo.has_branch(branch):
        raise Refused(404, "Branch not found")
    return [each for each in call.repo.requirements_of(branch) if each.classic]


def _status_checks(call: Call, branch: str, required: list[Requirement]) -> Json:
    url = f"{call.repo.api_url}/branches/{quote(branch)}/protection/required_status_checks"
    return {
        "url": url,
        "contexts_url": f"{url}/contexts",
        "enforcement_level": "everyone" if required else "off",
        "strict": any(each.strict for each in required),
        "contexts": [each.context for each in required],
        "checks": [{"context": each.context, "app_id": each.app_id} for each in required],
    }


@api("GET", "~/branches/<path:branch>", "contents")
def get_branch(call: Call, branch: str) -> Json:
    repo, required = call.repo, _classic(call, branch)
    url, checks = f"{repo.api_url}/branches/{quote(branch)}", _status_checks(call, branch, required)
    return views.branch(repo, branch) | {
        "commit": views.commit(repo, repo.git.commit(repo.tip(f"refs/heads/{branch}"))),
        "protection": {"enabled": bool(required), "required_status_checks": checks},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{quote(branch)}"},
    }


@api("GET", "~/branches/<path:branch>/protection/required_status_checks", "administration", "admin")
def get_required_checks(call: Call, branch: str) -> Json:
    return _status_checks(
        call, branch, found(_classic(call, branch) or None, "Branch not protected")
    )


@api("GET", "~/branches/<path:branch>/protection", "administration", "admin")
def get_protection(call: Call, branch: str) -> Json:
    return {"required_status_checks": get_required_checks(call, branch)}


def _rule(required: Requirement) -> Json:
    pinned = {"integration_id": required.app_id} if required.app_id else {}
    return {
        "type": "required_status_checks",
        "parameters": {
            "required_status_checks": [{"context": required.context, **pinned}],
            "strict_required_status_checks_policy": required.strict,
        },
    }


@api("GET", "~/rules/branches/<path:branch>", "metadata")
def list_branch_rules(call: Call, branch: str) -> Response:
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name}
    rules = [each for each in call.repo.requirements_of(branch) if not each.classic]
    return call.page(rules, lambda each: _rule(each) | source | {"ruleset_id": each.id})


def _ruleset(call: Call, required: Requirement) -> Json:
    return {
        **views.identity("Ruleset", required.id),
        "name": f"{required.context} on {required.pattern}",
        "target": "branch",
        "source_type": "Repository",
        "source": call.repo.full_name,
        "enforcement": "active",
    }


@api("GET", "~/rulesets", "metadata")
def list_rulesets(call: Call) -> Response:
    rules = [each for each in call.repo.requirements if not each.classic]
    return call.page(rules, lambda each: _ruleset(call, each))


@api("GET", "~/rulesets/<int:number>", "metadata")
def get_ruleset(call: Call, number: int) -> Json:
    required = found({r.id: r for r in call.repo.requirements if not r.classic}.get(number))
    names = {"include": [f"refs/heads/{required.pattern}"], "exclude": []}
    return _ruleset(call, required) | {
        "conditions": {"ref_name": names},
        "rules": [_rule(required)],
    }


@api("POST", "~/rulesets", "administration", "admin")
def create_ruleset(call: Call) -> Json:
    """Only required checks take effect, each as a ruleset of its own."""
    repo, name = call.repo, call.require("name", str)
    enforcement = call.require("enforcement", str)
    patterns = call.body.get("conditions", {}).get("ref_name", {}).get("include", [])
    rules = [r for r in call.body.get("rules", []) if r["type"] == "required_status_checks"]
    for rule in rules if enforcement == "active" else []:
        strict = rule["parameters"]["strict_required_status_checks_policy"]
        repo.requirements += [
            Requirement(
                call.github.next_id(),
                pattern.removeprefix("refs/heads/"),
                check["context"],
                check.get("integration_id"),
                classic=False,
                strict=strict,
            )
            for pattern in patterns
            for check in rule["parameters"]["required_status_checks"]
        ]
    return call.body | {"id": call.github.next_id(), "name": name, "source": repo.full_name}
