"""Figures for Prometheus. They are read at each scrape, and name no repository."""

import hmac
from collections.abc import Iterator

from flask import Blueprint, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.codes import State
from gatekeeper.github.limits import Quota
from gatekeeper.github.parallel import in_parallel
from gatekeeper.service.context import Service
from gatekeeper.store import repositories, statistics
from gatekeeper.telemetry import queue_metrics
from gatekeeper.web.serving import current_service

blueprint = Blueprint("metrics", __name__)


@blueprint.get("/metrics")
def scrape() -> Response:
    service = current_service()
    token = service.settings.metrics_token
    if token is None:
        abort(403, "Metrics are closed. Set GATEKEEPER_METRICS_TOKEN to open them.")
    given = (request.authorization and request.authorization.token) or ""
    if not hmac.compare_digest(given.encode(), token.get_secret_value().encode()):
        message = "Send GATEKEEPER_METRICS_TOKEN as a bearer token."
        raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))
    registry = CollectorRegistry()
    registry.register(queue_metrics(service.database))
    registry.register(_GateCollector(service))
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _GateCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        with self._service.database.reading() as conn:
            counts, installed = statistics.gather(conn), repositories.installed(conn)
        for kind, name, meaning, by_state in (
            (GaugeMetricFamily, "open_pulls", "Open PRs into release branches.", counts.open_pulls),
            (GaugeMetricFamily, "releases", "Active releases.", counts.releases),
            (CounterMetricFamily, "verdicts", "New verdicts on a PR's head.", counts.verdicts),
        ):
            family = kind(f"gatekeeper_{name}", meaning, labels=["state"])
            for state in State:
                family.add_metric([state], by_state[state])
            yield family
        reruns = CounterMetricFamily("gatekeeper_reruns", "Reruns asked for.", labels=["by"])
        reruns.add_metric(["gatekeeper"], counts.reruns[True])
        reruns.add_metric(["person"], counts.reruns[False])
        yield reruns
        yield from self._quotas({str(each.installation_id): each.id for each in installed})

    def _quotas(self, a_repo_of: dict[str, int]) -> Iterator[Metric]:
        up, limit, remaining = (
            GaugeMetricFamily(f"gatekeeper_github_{name}", meaning, labels=["installation"])
            for name, meaning in (
                ("up", "Whether GitHub answers; 0 also while a rate limit holds."),
                ("quota_limit", "Requests that GitHub allows in an hour."),
                ("quota_remaining", "Requests that are left in this hour."),
            )
        )
        answers = in_parallel(self._ask, [*a_repo_of.values()])
        for installation, (answered, quota) in zip(a_repo_of, answers, strict=True):
            up.add_metric([installation], answered)
            if quota:
                limit.add_metric([installation], quota.limit)
                remaining.add_metric([installation], quota.remaining)
        yield from (up, limit, remaining)

    def _ask(self, repo_id: int) -> tuple[bool, Quota | None]:
        """Any reply tells the quota, and one that an ETag revalidates spends none of it."""
        try:
            if repo := self._service.repo(repo_id):
                repo.api.urgent().get()
                return True, repo.github.quota
        except GatekeeperError:
            pass
        return False, None
