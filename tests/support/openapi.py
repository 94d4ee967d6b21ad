"""Hold the GitHub stand-in's traffic against GitHub's own OpenAPI descriptions."""

import json
import re
from functools import cache

import jsonschema_rs

from tests.support import needs

# Parameters whose values may hold slashes.
WITH_SLASHES = {"basehead", "branch", "name", "path", "ref", "tree_sha"}
# The stand-in pages these by number, where GitHub puts a cursor in the Link header.
UNDOCUMENTED_PARAMETERS = {"page"}


class Description:
    def __init__(self, package):
        file = needs.node_package(package) / "generated" / "api.github.com.json"
        self.document = json.loads(file.read_bytes())
        self._validators = {}

    def resolve(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self.document["components"][section][name]
        return node

    def problems(self, schema, value):
        if id(schema) not in self._validators:
            compiled = jsonschema_rs.Draft202012Validator(
                self._inline(schema), validate_formats=False
            )
            self._validators[id(schema)] = compiled
        return [
            f"/{'/'.join(map(str, error.instance_path))}: {error.message[-200:]}"
            for error in self._validators[id(schema)].iter_errors(value)
        ]

    def _inline(self, schema):
        """One self-contained JSON Schema, with OpenAPI 3.0's `nullable` spelled out."""
        schema = dict(self.resolve(schema))
        if "properties" in schema:
            schema["properties"] = {k: self._inline(v) for k, v in schema["properties"].items()}
        for key in ("items", "additionalProperties", "not"):
            if isinstance(schema.get(key), dict):
                schema[key] = self._inline(schema[key])
        for key in {"allOf", "anyOf", "oneOf"} & schema.keys():
            schema[key] = [self._inline(each) for each in schema[key]]
        schema.pop("examples", None)
        if schema.pop("nullable", False):
            return {"if": {"type": "null"}, "else": schema}
        return schema


@cache
def rest():
    description = Description("@octokit/openapi")
    # As written, an installation's account would be a user and an enterprise at once.
    account = description.document["components"]["schemas"]["installation"]["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    return description


@cache
def hooks():
    return Description("@octokit/openapi-webhooks")


@cache
def _pattern(template):
    def parameter(match):
        return ".+" if match[1] in WITH_SLASHES else "[^/]+"

    return re.compile(re.sub(r"\{([\w-]+)}", parameter, template))


@cache
def _templates(method):
    """The most literal first, so that /issues/comments is not taken for /issues/{number}."""
    paths = [path for path, item in rest().document["paths"].items() if method in item]
    return sorted(paths, key=lambda path: -len(re.sub(r"\{.*?}", "", path)))


@cache
def template_of(method, path):
    path = re.sub(r"^/repositories/\d+", "/repos/owner/name", path)
    root = f"/{path.split('/')[1]}"
    candidates = (each for each in _templates(method.lower()) if each.startswith(root))
    return next((each for each in candidates if _pattern(each).fullmatch(path)), None)


def _json_schema(holder):
    return rest().resolve(holder).get("content", {}).get("application/json", {}).get("schema")


def _query_problems(operation, query):
    parameters = map(rest().resolve, operation.get("parameters", []))
    known = {
        each["name"]: rest().resolve(each["schema"]) for each in parameters if each["in"] == "query"
    }
    for name, value in query.items():
        if name not in known and name not in UNDOCUMENTED_PARAMETERS:
            yield f"unknown query parameter {name}"
        elif value not in known.get(name, {}).get("enum", [value]):
            yield f"{name}={value} is not one of {known[name]['enum']}"


def _request_problems(operation, exchange):
    yield from _query_problems(operation, exchange.query)
    described = operation.get("requestBody", {})
    if exchange.request_body and (schema := _json_schema(described)):
        yield from rest().problems(schema, exchange.sent)
    elif described.get("required") and not exchange.request_body:
        yield "the body is missing"


def _reply_problems(operation, exchange):
    if exchange.fault or exchange.status in (301, 304, 307):
        return
    described = operation["responses"].get(str(exchange.status))
    if described is None and exchange.status < 400:
        yield f"GitHub never answers {exchange.status} here"
    elif exchange.status >= 400:
        # The description leaves out most errors, but they all have one shape.
        error = rest().document["components"]["schemas"]["basic-error"]
        yield from rest().problems(error, json.loads(exchange.body))
    elif exchange.content_type == "application/json" and (schema := _json_schema(described)):
        yield from rest().problems(schema, json.loads(exchange.body))


def exchange_problems(exchange):
    where = f"{exchange.method} {exchange.path}"
    template = template_of(exchange.method, exchange.path)
    if template is None:
        return [f"{where}: GitHub has no such endpoint"]
    operation = rest().document["paths"][template][exchange.method.lower()]
    return [
        *(f"{where}, request: {each}" for each in _request_problems(operation, exchange)),
        *(f"{where}, reply: {each}" for each in _reply_problems(operation, exchange)),
    ]


def delivery_problems(delivery):
    payload = delivery.payload
    key = "-".join(filter(None, (delivery.event, payload.get("action")))).replace("_", "-")
    described = hooks().document["webhooks"].get(key)
    if described is None:
        return [f"webhook {key}: GitHub sends no such event"]
    schema = described["post"]["requestBody"]["content"]["application/json"]["schema"]
    return [f"webhook {key}: {each}" for each in hooks().problems(schema, payload)]


def traffic_problems(github):
    rest = (each for each in github.journal if each.is_api and each.path != "/api/graphql")
    problems = [p for each in rest for p in exchange_problems(each)]
    problems += [p for each in github.webhooks.deliveries for p in delivery_problems(each)]
    return list(dict.fromkeys(problems))


def assert_valid_traffic(github):
    """Every request, reply and webhook so far is one that GitHub could have taken or sent."""
    problems = traffic_problems(github)
    assert not problems, "\n".join(problems[:40])
