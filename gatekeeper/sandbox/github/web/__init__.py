"""What GitHub serves outside its API. Importing a module registers its routes."""

from gatekeeper.sandbox.github.routing import web as ROUTES  # noqa: N812
from gatekeeper.sandbox.github.web import downloads, git_http, pages, sign_in

__all__ = ["ROUTES", "downloads", "git_http", "pages", "sign_in"]
