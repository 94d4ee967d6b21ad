"""The faults. Each is counted only if it has struck."""

import random
import shutil
import time
from collections import Counter

from tests.faults.machines import frozen, kill

LEASE_SECONDS = 3
# Statuses by which the journal tells an outage's and an ambush's requests from the others.
OUTAGE, AMBUSH = 503, 500
WRITES = {
    "check": "P* */check-runs*",
    "rerun": "POST */rerun*",
    "reply": "POST */comments",
    "PR": "POST */pulls",
    "Slack post": "POST */chat.postMessage",
}
# The chances for each request. A write is rare, and it is where harm can be done.
ON_GITHUB = {"error": 0.008, "cut_off": 0.008, "rate_limit": 0.001, "secondary_limit": 0.001}
ON_SLACK = {"error": 0.1, "cut_off": 0.1, "secondary_limit": 0.05}
ON_CHECKS = {"lost_reply": 0.08, "cut_off": 0.04, "error": 0.04, "secondary_limit": 0.02}
ON_OTHER_WRITES = {"lost_reply": 0.3, "cut_off": 0.2, "error": 0.1, "secondary_limit": 0.1}
AMBUSH_CHECKS, AMBUSH_OTHERS = 0.015, 0.06
LATE_EFFECT, LATE_SECONDS = 0.15, 3
HTTP_NAMES = {
    "error": "502",
    "cut_off": "body cut off",
    "lost_reply": "reply to a write lost",
    "late_effect": "write stored after its error",
    "rate_limit": "rate limit",
    "secondary_limit": "rate limit",
}


class Storm:
    def __init__(self, sandbox, machines, courier, servers, seed):
        self.github, self.slack = sandbox.github, sandbox.slack
        self.machines, self.courier, self.servers = machines, courier, servers
        self.dice = random.Random(seed)
        # When a whole machine stood still, from and until.
        self.pauses = []
        self._struck, self._armed, self._deck = Counter(), [], []
        self.decks = 0

    @property
    def struck(self):
        replies = Counter(
            f"{name}: {HTTP_NAMES[each.fault]}"
            for name, site in (("GitHub", self.github), ("Slack", self.slack))
            for each in site.journal
            if each.fault in HTTP_NAMES and each.status not in (OUTAGE, AMBUSH)
            if each.fault != "cut_off" or (each.body and each.status != 304)
        )
        return self._struck + self.courier.struck + replies

    @property
    def activity(self):
        return len(self.github.journal) + self.courier.attempts

    def lose_first_replies(self):
        """Left to chance, a short run might never try the guards against doubling and loss."""
        for write, pattern in WRITES.items():
            self._site(write).faults.add(pattern, "lost_reply", times=1)
        for write in ("rerun", "reply"):
            self.github.faults.add(WRITES[write], "error", times=1)

    def begin(self):
        self._lay_ambush("check", times=1)
        for write, pattern in WRITES.items():
            self._lay_ambush(write, chance=AMBUSH_CHECKS if write == "check" else AMBUSH_OTHERS)
            if write != "check":
                odds = {"chance": LATE_EFFECT, "seconds": LATE_SECONDS}
                self._arm(self._site(write), pattern, "late_effect", **odds)
            chances = ON_CHECKS if write == "check" else ON_OTHER_WRITES
            self._arm_each(self._site(write), pattern, chances)
        self._arm_each(self.github, "*", ON_GITHUB)
        self._arm_each(self.slack, "*", ON_SLACK)

    def end(self):
        self.courier.is_calm = True
        for fault in self._armed:
            fault.times = 0

    def strike(self):
        """The next of a shuffled deck, so that a short run has one of each kind."""
        if not self._deck:
            self._deck = list(self._faults().items())
            self.dice.shuffle(self._deck)
        name, fault = self._deck.pop()
        self._strike(name, fault)
        self.decks += not self._deck

    def _faults(self):
        machines, choose = self.machines, self.dice.choice
        faults = {
            "worker killed": lambda: kill(self._a_worker()),
            "worker frozen": self._freeze_worker,
            "machine frozen": lambda: self._freeze_machine(choose(machines.working)),
            f"`{machines.web}` killed": lambda: machines.kill(machines.web),
            "disk full": self._fill_disk,
            "mirrors deleted": lambda: self._delete("mirrors"),
            "caches deleted": lambda: self._delete("replies"),
            "GitHub: outage": self._outage,
            "GitHub: tokens expired": lambda: self.github.expire_tokens() or True,
        }
        if self.servers:
            redis, postgres = self.servers
            faults |= {
                "`worker` killed": lambda: machines.kill(choose(machines.working)),
                "Redis flushed": lambda: redis.flush() or True,
                "Redis restarted": lambda: redis.restart() or True,
                "PostgreSQL restarted": lambda: postgres.restart() or True,
                "PostgreSQL crashed": lambda: postgres.crash() or bool(postgres.start()),
            }
        return faults

    def _strike(self, name, fault):
        self._struck[name] += bool(fault())

    def _lay_ambush(self, write, **odds):
        """Kill the workers just as one of them writes. The write takes effect, or does not."""

        def spring():
            self._strike("workers killed in mid-write", lambda: kill(self.machines.workers()))

        options = {"status": AMBUSH, "seconds": 0, "meanwhile": spring, **odds}
        for kind in ("error", "hang"):
            self._arm(self._site(write), WRITES[write], kind, **options)

    def _a_worker(self):
        workers, share = self.machines.workers(), self.dice.random()
        return workers[int(share * len(workers)) :][:1]

    def _freeze_worker(self):
        with frozen(self._a_worker()) as left:
            struck = bool(left())
            linger(lambda: not left(), 2 * LEASE_SECONDS)
        return struck

    def _freeze_machine(self, name):
        """Its dispatcher can't kill the workers now, so they wake up to find their leases gone."""
        began = time.time()
        with frozen(self.machines.tree(name)) as left:
            struck = bool(left())
            time.sleep(LEASE_SECONDS + 2)
        self.pauses.append((began, time.time()))
        return struck

    def _fill_disk(self):
        with self.machines.full_disk():
            before = self.activity
            time.sleep(1.5)
            return self.activity > before

    def _delete(self, name):
        folders = list(self.machines.service.home.glob(f"cache/*/{name}"))
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        return folders

    def _outage(self):
        hit = []
        fault = self._arm(self.github, "*", "error", status=OUTAGE, meanwhile=lambda: hit.append(1))
        time.sleep(1.5)
        fault.times = 0
        return hit

    def _site(self, write):
        return self.slack if "Slack" in write else self.github

    def _arm_each(self, site, pattern, chances):
        for kind, chance in chances.items():
            self._arm(site, pattern, kind, chance=chance)

    def _arm(self, site, pattern, kind, **options):
        fault = site.faults.add(pattern, kind, seed=self.dice.getrandbits(32), **options)
        self._armed.append(fault)
        return fault


def linger(condition, seconds):
    """Wait for something that need not happen."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value
