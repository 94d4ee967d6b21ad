"""Who is calling, by the GitHub token that they send. Cookies never count, so nothing is forged."""

import re
from dataclasses import dataclass

from flask import request

from gatekeeper.github import pushing
from gatekeeper.github.client import GitHub
from gatekeeper.github.errors import BadCredentials, Refused
from gatekeeper.github.repos import Role
from gatekeeper.service.context import Repo
from gatekeeper.service.managers import NotAllowed, require_writer
from gatekeeper.web.access import ANONYMOUS, Grant, SignInNeeded, Viewer
from gatekeeper.web.guards import ACTIONS_PER_MINUTE, VIEWS_PER_MINUTE
from gatekeeper.web.serving import current_service, shared

# Several people may share an address. Counted first, so made-up tokens can't flood GitHub.
CALLS_PER_ADDRESS = 3 * VIEWS_PER_MINUTE

_BEARER = re.compile(r"(?:bearer|token) +([\w.~+/=-]{1,4096}) *", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Actor:
    """A caller who may try an action. The service's use case checks their role."""

    grant: Grant
    repo: Repo

    @property
    def login(self) -> str:
        return self.grant.viewer.login


def admitted_viewer() -> Viewer:
    throttle, address = shared().throttle, f"@{request.remote_addr}"
    throttle.admit("API calls from one address", address, CALLS_PER_ADDRESS)
    viewer = _viewer()
    if request.method in ("GET", "HEAD"):
        throttle.admit("API calls", viewer.login or address, VIEWS_PER_MINUTE)
    else:
        throttle.admit("actions", viewer.login or address, ACTIONS_PER_MINUTE)
    return viewer


def grant_of(viewer: Viewer, full_name: str) -> Grant:
    return shared().access.grant(current_service(), viewer, full_name)


def actor_of(viewer: Viewer, full_name: str) -> Actor:
    if not viewer.login:
        raise SignInNeeded
    grant = grant_of(viewer, full_name)
    actor = Actor(grant, grant.acting())
    if not (_token_reaches(grant) and _token_writes(grant)):
        require_writer(actor.repo, grant.policy, viewer.login)
        raise NotAllowed(
            f"Your token does not show write access to {grant.record.full_name}. Use one with the "
            "`repo` scope, or a fine-grained one that may write its contents, or use the pages."
        )
    return actor


def _viewer() -> Viewer:
    header = request.headers.get("Authorization")
    if header is None:
        return ANONYMOUS
    # An unset variable in a script must not pass for an anonymous call.
    if not (found := _BEARER.fullmatch(header)):
        raise SignInNeeded
    try:
        return shared().access.viewer_of(current_service(), found[1])
    except Refused:
        # A workflow's token stands for no person. It reads what GitHub lets it read.
        return Viewer(token=found[1])


def _token_reaches(grant: Grant) -> bool:
    """Whether the token is still valid, and was made for this repository.

    Any token reads a public repository and shows its owner's role, even one that they gave to
    another site just to sign in there. Only one with write access may ask about collaborators.
    """
    github = GitHub.with_token(grant.viewer.token, grant.service.settings.github_api_url)
    api = github.repo(grant.record.full_name)
    try:
        role = api.get().role if grant.record.private else api.role(grant.viewer.login)
    except BadCredentials as error:
        raise SignInNeeded from error
    except Refused:
        return False
    return role is not Role.NONE


def _token_writes(grant: Grant) -> bool:
    token, api_url = grant.viewer.token, grant.service.settings.github_api_url
    return pushing.has_scopes(token) or pushing.may_push(api_url, grant.record.clone_url, token)
