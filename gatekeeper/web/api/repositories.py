"""The repositories that the App is installed on."""

from typing import Literal

from pydantic import Field

from gatekeeper.gate.verdict_json import Shape
from gatekeeper.service.policies import stored_rules
from gatekeeper.web.access import Grant, Viewer
from gatekeeper.web.api.addresses import REPO
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import ByPage, Page
from gatekeeper.web.serving import current_service, shared


class Repository(Shape):
    full_name: str
    private: bool
    default_branch: str
    html_url: str


class RepositoryDetail(Repository):
    mode: Literal["enforce", "observe"]
    policy_problem: str | None = Field(description="Why the policy is invalid, if it is.")
    login: str | None = Field(description="The caller's.")
    writes: bool = Field(description="The caller may rerun, update, recheck and request picks.")
    manages: bool = Field(description="The caller is a release manager.")


@operation("GET", "/repos")
def list_repositories(viewer: Viewer, query: ByPage) -> Page[Repository]:
    """List the repositories that the caller may see, by name."""
    return query.cut(shared().access.repositories(current_service(), viewer), Repository.of)


@operation("GET", REPO)
def get_repository(grant: Grant) -> RepositoryDetail:
    """Get a repository, and the caller's standing in it."""
    return RepositoryDetail.of(
        grant.record,
        mode=grant.policy.mode,
        policy_problem=stored_rules(grant.record).problem,
        login=grant.viewer.login or None,
        writes=grant.writes,
        manages=grant.manages,
    )
