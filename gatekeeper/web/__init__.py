"""The Flask app: the webhook, the pages and the API."""

from gatekeeper.web.app import create_app

__all__ = ["create_app"]
