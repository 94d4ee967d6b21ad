"""Puts the app together."""

from flask import Flask

from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.web import probes, serving, webhook


def create_app(settings: Settings, database: Database) -> Flask:
    app = Flask(__package__)
    serving.attach(app, settings, database)
    app.register_blueprint(probes.blueprint)
    app.register_blueprint(webhook.blueprint)
    return app
