"""What a request is answered from."""

from dataclasses import dataclass, field

from flask import Flask, current_app, g

from gatekeeper.service.context import Service
from gatekeeper.service.intake import Delivery
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.web.access import Access
from gatekeeper.web.bursts import Batcher
from gatekeeper.web.throttle import Throttle


@dataclass
class Shared:
    """What the requests of one process have in common."""

    service: Service
    access: Access = field(default_factory=Access)
    throttle: Throttle = field(default_factory=Throttle)
    webhooks: Batcher[Delivery] = field(default_factory=Batcher)


def attach(app: Flask, settings: Settings, database: Database) -> None:
    app.extensions["gatekeeper"] = Shared(Service(settings, database))


def shared() -> Shared:
    found: Shared = current_app.extensions["gatekeeper"]
    return found


def current_service() -> Service:
    """With the settings as they are now, since the set-up page can add the App at any time."""
    if "service" not in g:
        started = shared().service
        g.service = Service(started.settings.current(), started.database)
    service: Service = g.service
    return service
