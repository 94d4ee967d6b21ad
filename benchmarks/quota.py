"""What the repositories of one installation cost of GitHub's limits, and what happens at the end.

The service runs in this process, on a clock that stands still while it works. That is the worst
case for the limits by the minute. From 50 repositories down to 10, the limits shrink to match.
With --opaque, no ETag outlives its token.
"""

import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest
import time_machine

import worker
from benchmarks import fleet
from benchmarks.measuring import options
from gatekeeper.sandbox import Sandbox
from gatekeeper.service import tasks
from gatekeeper.settings import load_settings
from gatekeeper.store.migrations import open_database
from gatekeeper.web import create_app

STEP = 5
HOUR = 3600
BUSY_SHARE = 0.2
CI_SECONDS = 1800


class Installation:
    def __init__(self, github, expected, settings, database, clock):
        self.github, self.expected, self.clock = github, expected, clock
        self.settings, self.database = settings, database
        self.dice = random.Random(2)
        client = create_app(settings, database).test_client()
        github.webhooks.connect(
            lambda headers, body: (
                client.post("/webhooks/github", headers=headers, data=body).status_code
            )
        )
        # They only repeat the workflow_job events.
        github.app.events.remove("check_run")
        tasks.schedule_upkeep(database)

    def steps(self, seconds):
        """Yields each second at which the work that was due has been done."""
        for second in range(0, seconds, STEP):
            self.github.webhooks.flush()
            self.github.webhooks.deliveries.clear()
            worker.drain(self.settings, self.database, keep_going=True)
            yield second
            self.clock.shift(timedelta(seconds=STEP))

    def begin_an_hour(self):
        self.clock.shift(timedelta(hours=1))
        self.github.journal.clear()

    def first_sight(self):
        right_after = None
        for second in self.steps(HOUR):
            if right_after is None and fleet.are_all_right(self.expected):
                right_after = second
            # One more sweep reads back what the first wrote. Those after it are free.
            if right_after is not None and second > right_after + self.settings.sweep_seconds:
                break
        self.sum_up("First sight", f"all checks right after {right_after} s")

    def busy_hour(self):
        """A fifth of the PRs get a new pick in the first half, and their jobs end at random."""
        self.begin_an_hour()
        busy = self.dice.sample(list(self.expected), round(len(self.expected) * BUSY_SHARE))
        greens = [pr for pr, state in self.expected.items() if state == "ready" and pr not in busy]
        agenda, ends, late, lost = defaultdict(list), {}, {}, set()
        for pr in busy:
            at = self.dice.randrange(0, HOUR - CI_SECONDS - 60, STEP)
            agenda[at].append(partial(self.push, pr, at, agenda, ends))
        for second in self.steps(HOUR):
            lost.update(pr for pr in greens if pr.gate.state != "ready")
            for pr, end in ends.items():
                if end < second and pr not in late and pr.gate.state == self.expected[pr]:
                    late[pr] = second - STEP - end
            for action in agenda.pop(second, ()):
                action()
        self.sum_up(
            "A busy hour",
            f"{len(late)} of {len(busy)} new verdicts shown, the latest {max(late.values())} s "
            f"after its CI ended; {len(lost)} of {len(greens)} unchanged greens lost",
        )

    def push(self, pr, now, agenda, ends):
        repo = pr.repo
        pr.pick(repo.land({f"fix_{self.github.next_id()}.py": "fixed = True\n"}))
        agenda[now + CI_SECONDS].append(partial(self.test_main, repo))
        failures = fleet.draw_failures(pr, self.dice)
        self.expected[pr], ends[pr] = fleet.state_after(failures), now
        for workflow in fleet.WORKFLOWS:
            for job in pr.start_run(workflow).jobs:
                log = failures[workflow].get(job.name)
                end = now + self.dice.randrange(60, CI_SECONDS, STEP)
                agenda[end].append(partial(job.fail, log) if log else job.succeed)
                ends[pr] = max(ends[pr], end)

    def test_main(self, repo):
        for workflow in fleet.WORKFLOWS:
            repo.start_run(workflow, "main").finish()

    def spend_the_quota(self):
        """All but the reserve goes, a sweep falls due, and then every green PR fails at once."""
        self.begin_an_hour()
        github = self.github
        greens = [pr for pr in self.expected if pr.gate.state == "ready"]
        caller = github.tokens.caller(github.installation_token(greens[0].repo))
        github.quota.allowance(caller).used = round(github.quota.limit * 0.9)
        for _ in self.steps(round(self.settings.sweep_seconds) + 60):
            pass
        kept = sum(pr.can_merge for pr in greens)
        for pr in greens:
            pr.repo.set_status(pr.head, "security scan", "failure")
        seconds = next((s for s in self.steps(600) if not any(p.can_merge for p in greens)), None)
        self.sum_up(
            "Only the reserve left",
            f"{kept} of {len(greens)} greens outlast a sweep; when all then fail, "
            f"{sum(not pr.can_merge for pr in greens)} are taken back, the last after {seconds} s",
        )

    def sum_up(self, name, outcome):
        journal, points = self.github.journal, Counter()
        calls = [each for each in journal if each.is_api]
        for each in calls:
            points[int(each.at // STEP)] += 1 if each.method == "GET" else 5
        most = max(sum(points[start + n] for n in range(60 // STEP)) for start in list(points))
        print(
            f"{name}: {journal.quota_spent} of quota in {len(calls)} requests, "
            f"{journal.writes} writes, at most {most} points a minute, "
            f"{sum(each.status in (403, 429) for each in calls)} refused; {outcome}",
            flush=True,
        )


def main():
    chosen = options(__doc__, repositories=2, opaque=False)
    size = chosen.repositories
    share = max(0.2, min(1, size / 50))
    with (
        time_machine.travel(int(time.time()), tick=False) as clock,
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory() as home,
        Sandbox() as sandbox,
    ):
        github, quota = sandbox.github, sandbox.github.quota
        quota.limit = round(5000 * share)
        quota.writes_per_minute, quota.writes_per_hour = round(80 * share), round(500 * share)
        quota.etag_salt = "unknown" if chosen.opaque else ""
        expected = fleet.build_fleet(github, size)
        own = {"GATEKEEPER_HOME": home, "GATEKEEPER_RATE_FACTOR": str(share)}
        for name, value in (sandbox.environment() | own).items():
            patch.setenv(name, value)
        settings = load_settings()
        print(
            f"{size} repositories, {len(expected)} PRs. Limits: {quota.limit} of quota, "
            f"{quota.writes_per_hour} writes, {900 * share:.0f} points a minute"
        )
        with closing(open_database(settings.database_address)) as database:
            installation = Installation(github, expected, settings, database, clock)
            clock.shift(timedelta(hours=2))
            installation.first_sight()
            installation.busy_hour()
            installation.spend_the_quota()


if __name__ == "__main__":
    main()
