"""Puts the app together."""

from flask import Flask
from flask.json.provider import DefaultJSONProvider

from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.web import (
    api,
    guards,
    metrics,
    pages,
    probes,
    problems,
    rendering,
    serving,
    setup,
    sign_in,
    slack,
    webhook,
)

FOR_PROGRAMS = (
    api.blueprint,
    metrics.blueprint,
    probes.blueprint,
    webhook.blueprint,
    slack.blueprint,
)
FOR_PEOPLE = (pages.blueprint, setup.blueprint, sign_in.blueprint)


class _DeclaredOrder(DefaultJSONProvider):
    sort_keys = False


def create_app(settings: Settings, database: Database) -> Flask:
    app = Flask(__package__)
    app.json = _DeclaredOrder(app)
    serving.attach(app, settings, database)
    guards.protect(app, settings, FOR_PROGRAMS)
    rendering.prepare(app)
    problems.handle_errors(app)
    for blueprint in (*FOR_PROGRAMS, *FOR_PEOPLE):
        app.register_blueprint(blueprint)
    return app
