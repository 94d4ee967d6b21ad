"""What load balancers and monitors ask."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from gatekeeper.errors import Unavailable
from gatekeeper.web.serving import current_service

blueprint = Blueprint("probes", __name__)


@blueprint.get("/healthz")
def health() -> ResponseReturnValue:
    return {"status": "ok"}


@blueprint.get("/readyz")
def readiness() -> ResponseReturnValue:
    try:
        current_service().database.ping()
    except Unavailable:
        # The cause may name the database's host, and anyone can ask.
        return {"status": "unavailable", "message": "The database does not answer."}, 503
    return {"status": "ok"}
