"""The App, its installations and deliveries, and the signed-in user."""

from datetime import UTC, datetime, timedelta

from werkzeug import Response

from gatekeeper.sandbox.github import access, views
from gatekeeper.sandbox.github.accounts import Caller, Installation, User
from gatekeeper.sandbox.github.errors import Refused, found
from gatekeeper.sandbox.github.rest.repos import with_permissions
from gatekeeper.sandbox.github.routing import Call, api
from gatekeeper.sandbox.github.views import Json
from gatekeeper.sandbox.github.webhooks import Delivery
from gatekeeper.sandbox.traffic import json_reply


def _installation(call: Call, number: int) -> Installation:
    return found({each.id: each for each in call.github.installations.values()}.get(number))


@api("GET", "/app", "app")
def get_app(call: Call) -> Json:
    github = call.github
    return views.app(github, github.app) | {"installations_count": len(github.installations)}


@api("GET", "/app/installations", "app")
def list_installations(call: Call) -> Response:
    installations = list(call.github.installations.values())
    return call.page(installations, lambda each: views.installation(call.github, each))


@api("GET", "/app/installations/<int:number>", "app")
def get_installation(call: Call, number: int) -> Json:
    return views.installation(call.github, _installation(call, number))


@api("GET", "~/installation", "app")
def get_repository_installation(call: Call) -> Json:
    return views.installation(call.github, found(call.repo.installation))


@api("POST", "/app/installations/<int:number>/access_tokens", "app")
def create_token(call: Call, number: int) -> Json:
    github, installation = call.github, _installation(call, number)
    if installation.suspended:
        raise Refused(403, "This installation has been suspended")
    held, asked = github.app.permissions, call.body.get("permissions")
    if not all(access.grants(held, name, how == "write") for name, how in (asked or {}).items()):
        raise Refused(422, "The permissions requested are not granted to this installation.")
    named = {*call.body.get("repositories", []), *call.body.get("repository_ids", [])}
    chosen = [repo for repo in github.installed_repos(installation) if named & {repo.id, repo.name}]
    if len(chosen) < len(named):
        raise Refused(422, "There is at least one repository that is not accessible.")
    caller = Caller(
        github.app.bot,
        installation,
        permissions=asked and asked | {"metadata": "read"},
        repository_ids=frozenset(repo.id for repo in chosen) or None,
    )
    lifetime = github.tokens.installation_lifetime
    return {
        "token": github.tokens.issue("ghs", caller, lifetime),
        "expires_at": views.stamp(datetime.now(UTC) + timedelta(seconds=lifetime)),
        "permissions": asked or held,
        "repository_selection": "selected",
    }


@api("GET", "/installation/repositories", "installation")
def list_installed_repositories(call: Call) -> Response:
    repos = [repo for repo in call.github.repos.values() if access.is_installed(call.caller, repo)]
    return call.page(repos, views.repository, "repositories")


@api("POST", "/app-manifests/<code>/conversions")
def convert_manifest(call: Call, code: str) -> Json:
    """The stand-in has one App of its own, so the manifest reshapes that one."""
    github, app = call.github, call.github.app
    manifest = found(github.tickets.pop(f"manifest:{code}", None))
    app.name = manifest.get("name", app.name)
    app.permissions = {"metadata": "read"} | manifest.get("default_permissions", {})
    app.events = list(manifest.get("default_events", []))
    if app.permissions.get("checks") == "write":
        app.events = sorted({*app.events, "check_run", "check_suite"})
    app.callback_urls = manifest.get("callback_urls", [])
    app.setup_url = manifest.get("setup_url", "")
    hook = manifest.get("hook_attributes", {})
    github.webhooks.configure(hook.get("url", ""))
    if not hook.get("active", True):
        github.webhooks.disconnect()
    return views.app(github, app) | {
        "pem": app.private_key,
        "client_secret": app.client_secret,
        "webhook_secret": app.webhook_secret,
    }


@api("GET", "/app/hook/config", "app")
def get_hook_config(call: Call) -> Json:
    config = {"content_type": "json", "insecure_ssl": "0", "secret": "********"}
    return config | ({"url": call.github.webhooks.url} if call.github.webhooks.url else {})


@api("PATCH", "/app/hook/config", "app")
def update_hook_config(call: Call) -> Json:
    app = call.github.app
    app.webhook_secret = call.body.get("secret", app.webhook_secret)
    if "url" in call.body:
        call.github.webhooks.configure(call.require("url", str))
    return get_hook_config(call)


def _delivery(call: Call, number: int) -> Delivery:
    return found(next((d for d in call.github.webhooks.deliveries if d.id == number), None))


def _code(delivery: Delivery) -> int:
    return delivery.status or 502


def _show_delivery(delivery: Delivery) -> Json:
    payload, code = delivery.payload, _code(delivery)
    failure = f"Invalid HTTP Response: {code}" if delivery.status else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": views.stamp(delivery.at),
        "redelivery": delivery.redelivery,
        "duration": round(delivery.seconds, 2),
        "status": "OK" if 200 <= code < 300 else failure,
        "status_code": code,
        "event": delivery.event,
        "action": payload.get("action"),
        "installation_id": payload["installation"]["id"],
        "repository_id": payload.get("repository", {}).get("id"),
    }


@api("GET", "/app/hook/deliveries", "app")
def list_deliveries(call: Call) -> Response:
    tried = [each for each in call.github.webhooks.deliveries if each.status is not None]
    if wanted := call.arg("status"):
        tried = [each for each in tried if (_code(each) < 400) == (wanted == "success")]
    return call.page(tried[::-1], _show_delivery)


@api("GET", "/app/hook/deliveries/<int:number>", "app")
def get_delivery(call: Call, number: int) -> Json:
    delivery = _delivery(call, number)
    return _show_delivery(delivery) | {
        "request": {"headers": {"X-GitHub-Event": delivery.event}, "payload": delivery.payload},
        "response": {"headers": None, "payload": None},
    }


@api("POST", "/app/hook/deliveries/<int:number>/attempts", "app")
def redeliver(call: Call, number: int) -> Response:
    call.github.webhooks.redeliver(_delivery(call, number))
    return json_reply({}, 202)


@api("GET", "/rate_limit")
def get_rate_limit(call: Call) -> Json:
    core = call.github.quota.state(call.caller)
    return {"rate": core, "resources": {"core": core, "search": core}}


def _profile(call: Call, who: User) -> Json:
    return views.user(call.github, who) | {
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), views.stamp(call.github.started)),
        "name": who.login.title(),
    }


@api("GET", "/user", "user")
def get_own_profile(call: Call) -> Json:
    return _profile(call, found(call.caller.user))


@api("GET", "/users/<login>")
def get_profile(call: Call, login: str) -> Json:
    return _profile(call, found(call.github.users.get(login.lower())))


def _own_repos(call: Call) -> list[Json]:
    """Only those where the user has a role: being public is not enough to be listed."""
    repos = call.github.repos.values()
    return [with_permissions(call, r) for r in repos if r.roles.get(call.login, "none") != "none"]


@api("GET", "/user/repos", "user")
def list_own_repositories(call: Call) -> Response:
    return call.page(_own_repos(call), dict)


@api("GET", "/user/installations", "user")
def list_own_installations(call: Call) -> Response:
    reached = (call.github.repos[repo["id"]].installation for repo in _own_repos(call))
    installations = list(dict.fromkeys(filter(None, reached)))
    return call.page(installations, lambda i: views.installation(call.github, i), "installations")


@api("GET", "/user/installations/<int:number>/repositories", "user")
def list_own_installed_repositories(call: Call, number: int) -> Response:
    installed = {repo.id for repo in call.github.installed_repos(_installation(call, number))}
    repos = [repo for repo in _own_repos(call) if repo["id"] in installed]
    return call.page(repos, dict, "repositories")
