"""The JSON API. Importing a topic's module adds its operations to the blueprint."""

from gatekeeper.web.api import (  # noqa: F401
    audit,
    failures,
    ledger,
    openapi,
    pulls,
    releases,
    reports,
    repositories,
    waivers,
)
from gatekeeper.web.api.operations import blueprint

__all__ = ["blueprint"]
