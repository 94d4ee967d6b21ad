"""Generated calls against real data. API_EXAMPLES and API_SEED make a longer or another run."""

import os
import threading
from collections import Counter, defaultdict
from urllib.parse import parse_qsl, urlsplit

import pytest
import schemathesis
from flask import request
from schemathesis.engine import events, from_schema
from werkzeug.serving import make_server

from gatekeeper.web.serving import shared
from gatekeeper.web.throttle import Throttle
from tests.api.support import busy_release

EXAMPLES = int(os.environ.get("API_EXAMPLES", "4"))
# A well-formed call may be refused for what it asks, but never as malformed.
WELL_FORMED = ["2xx", "404", "409", "422"]


@pytest.fixture
def address(world):
    """Schemathesis's engine speaks only HTTP, so the app gets a port in this process."""
    server = make_server("127.0.0.1", 0, lambda *call: world.app(*call))
    url = f"http://127.0.0.1:{server.port}"
    world.configure({"GATEKEEPER_URL": url})
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    yield url
    server.shutdown()
    thread.join()


def configuration(address, token):
    return schemathesis.Config.from_dict(
        {
            "base-url": address,
            "seed": int(os.environ.get("API_SEED", "1")),
            "headers": {"Authorization": f"Bearer {token}"},
            "generation": {"max-examples": EXAMPLES, "database": "none", "no-shrink": True},
            "phases": {
                "coverage": {"enabled": "API_EXAMPLES" in os.environ},
                "stateful": {"enabled": False},
            },
            "checks": {"positive_data_acceptance": {"expected-statuses": WELL_FORMED}},
        }
    )


def with_examples(description, calls, app):
    """Each operation gets a real call as its example, and its real address."""
    addresses = {}
    for path in description["paths"].values():
        for operation in path.values():
            method, url, body = calls[operation["operationId"]]
            _, variables = app.url_map.bind("").match(urlsplit(url).path, method)
            addresses[operation["operationId"]] = variables
            real = variables | dict(parse_qsl(urlsplit(url).query))
            for parameter in operation["parameters"]:
                if parameter["name"] in real:
                    parameter["example"] = real[parameter["name"]]
            if body:
                operation["requestBody"]["content"]["application/json"]["example"] = body
    return addresses


def test_schemathesis_finds_nothing(world, address, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    calls, statuses = busy_release(world), defaultdict(list)
    # A new app, since one that has answered takes no more hooks.
    world.configure({})

    @world.app.after_request
    def note(response):
        # Or most calls would get no further than the rate limit.
        shared().throttle = Throttle()
        statuses[request.endpoint].append(response.status_code)
        return response

    config = configuration(address, world.github.token("manager"))
    schema = schemathesis.openapi.from_url(f"{address}/api/openapi.json", config=config)
    schema.validate()
    addresses = with_examples(schema.raw_schema, calls, world.app)

    @schemathesis.hook
    def before_call(_context, case, _options):
        name = case.operation.definition.raw["operationId"]
        # Three calls in four go to something that exists.
        if len(statuses[f"api.{name}"]) % 4 != 3:
            case.path_parameters = dict(addresses[name])

    try:
        found = list(faults(from_schema(schema).execute()))
    finally:
        schemathesis.hooks.unregister(before_call)
    assert not found, "\n\n".join(map(str, found))
    assert [name for name in calls if min(statuses[f"api.{name}"]) >= 300] == []
    print("Statuses:", Counter(status for each in statuses.values() for status in each))


def faults(stream):
    for event in stream:
        if isinstance(event, events.NonFatalError | events.FatalError):
            yield getattr(event, "value", None) or event.exception
        elif isinstance(event, events.ScenarioFinished):
            checks = (check for each in event.recorder.checks.values() for check in each)
            for info in filter(None, (check.failure_info for check in checks)):
                yield f"{info.failure}\n{info.code_sample}"
