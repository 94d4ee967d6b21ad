"""A burst of signed webhooks against as many health checks, and then each kind of event alone.

The burst is the sandbox's own record of ten PRs being opened, tested by 100 jobs and commented on,
and of their sources landing on main. Each payload is padded to the size of GitHub's. The workers
judge those PRs meanwhile.
"""

import hmac
import json
import random
import statistics
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice

from benchmarks import fleet
from benchmarks.measuring import (
    RQ,
    SQLITE,
    options,
    report,
    running,
    wait_for_quiet,
    web_cpu_seconds,
)
from gatekeeper.sandbox import Sandbox

CONNECTIONS = 8
HEALTH_CHECK = ("GET", "/healthz", None, {})
KILOBYTES = {"pull_request": 25, "pull_request_review": 25, "workflow_run": 20}
USUAL_KILOBYTES = 12


def record_events(github, repo, count):
    """The requests that GitHub would send while `count` PRs are opened and tested."""
    recorded, dice = [], random.Random(1)

    def record(headers, body):
        recorded.append(signed(github, headers["X-GitHub-Event"], body))
        return 202

    github.webhooks.connect(record)
    for _ in range(count):
        failures = fleet.draw_failures(pr := fleet.open_pick(repo), dice)
        for workflow in fleet.WORKFLOWS:
            pr.start_run(workflow).finish(failing=failures[workflow])
        repo.set_status(pr.head, "coverage", "success")
        pr.comment("Thanks for picking this.")
        pr.approve()
    github.webhooks.disconnect()
    return recorded


def signed(github, event, body):
    missing = KILOBYTES.get(event, USUAL_KILOBYTES) * 1024 - len(body)
    padding = {f"link_{n:03}": f"https://example.com/{n:064}" for n in range(missing // 100)}
    body = json.dumps(json.loads(body) | padding, separators=(",", ":")).encode()
    signature = hmac.digest(github.app.webhook_secret.encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
    return "POST", "/webhooks/github", body, headers | {"Content-Type": "application/json"}


def send_in_turn(service, requests):
    """Each reply's status and seconds."""
    replies = []
    with closing(HTTPConnection("127.0.0.1", service.port, timeout=60)) as connection:
        for method, path, body, headers in requests:
            began, delivery = time.perf_counter(), {"X-GitHub-Delivery": str(uuid.uuid4())}
            connection.request(method, path, body, headers | delivery)
            (reply := connection.getresponse()).read()
            replies.append((reply.status, time.perf_counter() - began))
    return replies


def burst(service, requests):
    """Its seconds, the web process's CPU seconds, and the replies."""
    shares = [requests[start::CONNECTIONS] for start in range(CONNECTIONS)]
    began, cpu = time.perf_counter(), web_cpu_seconds(service)
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        parts = list(pool.map(lambda share: send_in_turn(service, share), shares))
    seconds, cpu = time.perf_counter() - began, web_cpu_seconds(service) - cpu
    return seconds, cpu, [reply for part in parts for reply in part]


def compare(service, way, events):
    wait_for_quiet(service)
    health_seconds, health_cpu, _ = burst(service, [HEALTH_CHECK] * len(events))
    seconds, cpu, replies = burst(service, events)
    report(
        f"{way}: {sum(status == 202 for status, _ in replies)} of {len(events)} accepted, the "
        f"slowest in {max(taken for _, taken in replies):.2f} s. Against health checks: "
        f"{seconds:.2f} s to {health_seconds:.2f} s ({seconds / health_seconds:.1f} times), "
        f"web CPU {cpu:.2f} s to {health_cpu:.2f} s ({cpu / health_cpu:.1f} times)"
    )


def time_each_kind(service, events):
    times = []
    for kind, request in sorted({each[3]["X-GitHub-Event"]: each for each in events}.items()):
        median = statistics.median(taken for _, taken in send_in_turn(service, [request] * 21))
        times.append(f"{kind} {1000 * median:.1f}")
    report(f"  ms for one event: {', '.join(times)}")


def main():
    sizes = options(__doc__, webhooks=2000, pulls=10)
    with Sandbox() as sandbox:
        github = sandbox.github
        github.journal.keep_bodies, github.quota.limit = False, 10**6
        recorded = record_events(github, fleet.add_repository(github, "runtime"), sizes.pulls)
        events = list(islice(cycle(recorded), sizes.webhooks))
        mix = Counter(each[3]["X-GitHub-Event"] for each in events)
        print(f"{sum(len(each[2]) for each in events) / 2**20:.0f} MB: {dict(mix.most_common())}")
        for way in (SQLITE, RQ):
            with running(sandbox, way, workers=4) as service:
                compare(service, way, events)
                time_each_kind(service, events)


if __name__ == "__main__":
    main()
