"""The service that a request is answered from."""

from flask import Flask, current_app, g

from gatekeeper.service.context import Service
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database


def attach(app: Flask, settings: Settings, database: Database) -> None:
    app.extensions["gatekeeper"] = Service(settings, database)


def current_service() -> Service:
    """With the settings as they are now, since the set-up page can add the App at any time."""
    if "service" not in g:
        started: Service = current_app.extensions["gatekeeper"]
        g.service = Service(started.settings.current(), started.database)
    service: Service = g.service
    return service
