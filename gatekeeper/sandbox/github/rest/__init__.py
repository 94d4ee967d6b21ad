"""The REST API. Importing a module registers its routes."""

from gatekeeper.sandbox.github.rest import (
    actions,
    apps,
    checks,
    code,
    graphql,
    issues,
    pulls,
    repos,
)
from gatekeeper.sandbox.github.routing import api as ROUTES  # noqa: N812

__all__ = ["ROUTES", "actions", "apps", "checks", "code", "graphql", "issues", "pulls", "repos"]
