"""Plays stories against the real service in a storm, lets it settle, and asks the oracle."""

import json
import math
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

from gatekeeper.sandbox import Sandbox, logs
from tests.faults import stories
from tests.faults.courier import Courier
from tests.faults.guards import copy_service
from tests.faults.inside import Inside
from tests.faults.machines import Machines
from tests.faults.oracle import Oracle, name_of
from tests.faults.people import RELEASE, Abandoned, People
from tests.faults.storm import LEASE_SECONDS, Storm, linger
from tests.faults.truth import Truth
from tests.support.live import LiveService
from tests.support.servers import wait_until

STORIES_AT_ONCE = 12
PULLS_A_REPOSITORY = 7
# Between two strikes the service gets this many requests done, or this many seconds.
FIRST_BREATHER, BREATHER = (50, 1.5), (300, 15)
SKIP_EVERY_SECONDS = 2
IDLE_ROUNDS, IDLE_SECONDS = 3, 16
STALL_SECONDS, CALM_STALL_SECONDS = 1, 20
STALLED_SECONDS = 60
HOPELESS_SECONDS = 600
SETTINGS = {
    "GATEKEEPER_LEASE_SECONDS": str(LEASE_SECONDS),
    "GATEKEEPER_BATCH_SECONDS": "60",
    # Too long to come by itself, yet short of any deadline: a sweep skips what is due before
    # the next one.
    "GATEKEEPER_SWEEP_SECONDS": "3000",
    "GATEKEEPER_SHUTDOWN_SECONDS": "1",
}


@dataclass
class Outcome:
    faults: Counter
    figures: Counter
    # For each promise that was broken, how.
    breaches: dict[str, list[str]]
    # What the service logged with a traceback.
    errors: Counter


class Stage:
    """What the stories share."""

    def __init__(self, sandbox, service, seed):
        self.inside, url = Inside(service), service.url
        self.github, self.slack, self.url = sandbox.github, sandbox.slack, url
        self.dice, self.truth = random.Random(seed), Truth()
        self.courier = Courier(f"{url}/webhooks/github", self.github.app.id, self.new_dice())
        self.repos, self.cast, self.steps = [], [], 0
        self.longest_stall = STALL_SECONDS
        self.is_over = threading.Event()
        # A run plays weeks in minutes.
        self.github.quota.limit = 10**9

    def new_dice(self):
        return random.Random(self.dice.getrandbits(64))

    def set(self, pulls, chosen):
        of_pulls = [each for each in stories.OF_A_PULL if each in chosen]
        share = PULLS_A_REPOSITORY if of_pulls else 1
        dealt = list(islice(cycle(of_pulls or [stories.passes]), pulls))
        self.dice.shuffle(dealt)
        while dealt:
            repo = self._add_repo()
            own = [each for each in stories.OF_A_REPOSITORY if each in chosen]
            if len(self.repos) % 3 == 2:
                # A second report that nobody has asked for can't pass for an answer.
                own = [each for each in own if each is not stories.asks_for_a_report]
            for story in _take_hand(dealt, share) + own:
                file = f"src/fix_{len(self.cast)}.py"
                fix = repo.land({file: "fixed = True\n"}, title=file)
                self.cast.append((story, People(self, repo, fix, self.new_dice())))

    def _add_repo(self):
        repo = self.github.create_repo(f"acme/project-{len(self.repos)}")
        self.slack.add_channel(repo.name)
        far_off = datetime.now(UTC) + timedelta(hours=12)
        slack = f'[slack]\nchannel = "#{repo.name}"\ntime = "{far_off:%H:%M}"\n'
        repo.set_policy(f'manual_steps = ["Notes are written"]\n{slack}')
        repo.add_workflow("ci.yml", "CI", ["test"], on=["push", "pull_request", "merge_group"])
        repo.branch(RELEASE)
        repo.require_check("rel-*", app=self.github.app)
        failure = logs.pytest_failure(stories.BROKEN_ON_BASE)
        repo.start_run("CI", RELEASE).finish(failing={"test": failure})
        if len(self.repos) % 2:
            self.courier.lossy.add(repo.id)
        self.repos.append(repo)
        return repo


def _take_hand(deck, size):
    """A merged PR's pass counts as the branch's, and rightly leaves no failure to be excused."""
    hand = []
    for story in list(deck):
        together = {story, *hand}
        clashes = stories.is_excused in together and together & set(stories.MERGING)
        if len(hand) < size and not clashes:
            hand.append(story)
            deck.remove(story)
    return hand


def run(folder, seed, pulls, servers=None, without=None, only=(), most_decks=math.inf):
    """`servers` are Redis and PostgreSQL, for the Procfile. `only` names the stories to play.

    Processes and servers are left alone after `most_decks` turns of each kind of fault.
    With none, the only faults are a lost reply to the first write of each kind, and an error for
    the second rerun and the second reply.
    """
    every = stories.OF_A_PULL + stories.OF_A_REPOSITORY
    with Sandbox() as sandbox, ExitStack() as running:
        service = _service(sandbox, folder, servers, without)
        stage = Stage(sandbox, service, seed)
        inside = stage.inside
        stage.set(pulls, [getattr(stories, name) for name in only] or every)
        storm = Storm(sandbox, Machines(service), stage.courier, servers, seed)
        storm.lose_first_replies()
        running.enter_context(service)
        sandbox.github.webhooks.connect(stage.courier.take)
        unfinished = _play(stage, storm, inside, most_decks)
        sandbox.github.faults.clear()
        oracle = Oracle(stage, storm.pauses)
        found = {"endings": [*unfinished, *oracle.endings()], "waivers": list(oracle.waivers())}
        running.close()
        for promise in ("greens", "merges", "reruns", "replies", "rounds", "posts"):
            found[promise] = list(getattr(oracle, promise)())
        found["events"] = list(oracle.events(inside.stored_deliveries()))
        faults = storm.struck
        with inside.fresh_judge(folder / "fresh") as judge:
            found["judgements"] = list(oracle.judgements(judge))
    breaches = {promise: listed for promise, listed in found.items() if listed}
    return Outcome(faults, oracle.figures, breaches, _errors(service.log))


def _service(sandbox, folder, servers, without):
    settings = dict(SETTINGS)
    if servers:
        redis, postgres = servers
        settings |= {"REDIS_URL": redis.url, "DATABASE_URL": postgres.create_database()}
        settings["GATEKEEPER_WORKERS"] = "1"
    source = copy_service(folder / "source", without)
    service = LiveService(sandbox, folder / "home", settings, source)
    if servers:
        service.commands.append("worker.2")
    return service


def _play(stage, storm, inside, most_decks):
    """Returns the stories that never ended."""
    with ThreadPoolExecutor(STORIES_AT_ONCE) as pool, ExitStack() as stack:
        stack.callback(stage.is_over.set)
        stack.enter_context(_repeating(stage.courier.deliver_due, 0.02))
        if most_decks:
            storm.begin()
        else:
            stage.courier.is_calm, stage.longest_stall = True, CALM_STALL_SECONDS
        playing = [pool.submit(_tell, story, people) for story, people in stage.cast]
        to_sweep = stage.courier.in_need_of_sweep
        with _repeating(lambda: inside.skip_waits(to_sweep), SKIP_EVERY_SECONDS):
            _rage(stage, storm, playing, most_decks)
        storm.end()
        _settle(stage, storm.machines, inside, playing)
    return list(filter(None, (each.result() for each in playing)))


def _tell(story, people):
    try:
        if people.stage.is_over.is_set():
            raise Abandoned
        story(people)
    except Abandoned:
        where = name_of(people.pr) if people.pr else people.repo.name
        return f"{where}, which {story.__name__}, still waits for {people.waiting_for}"
    return None


def _rage(stage, storm, playing, most_decks):
    """Until every kind of fault has had its turn, and the stories have ended or stalled."""
    steps, stepped_at = 0, time.monotonic()

    def is_over():
        # On a slow machine a long silence means nothing, so long as the service is busy.
        silence = time.monotonic() - stepped_at
        is_stalled = silence > (STALLED_SECONDS if stage.inside.is_idle() else HOPELESS_SECONDS)
        return is_stalled or all(each.done() for each in playing)

    def breathe(requests, seconds):
        enough = len(stage.github.journal) + requests
        linger(
            lambda: len(stage.github.journal) > enough or all(each.done() for each in playing),
            seconds,
        )

    while most_decks and not (storm.decks and is_over()):
        breathe(*(BREATHER if storm.decks else FIRST_BREATHER))
        if storm.decks < most_decks:
            storm.strike()
        wait_until(lambda: storm.machines.revive() or storm.machines.service.is_up(), 300)
        if stage.steps != steps:
            steps, stepped_at = stage.steps, time.monotonic()


def _settle(stage, machines, inside, playing):
    """Until nothing happens any more. A story that is still waiting then would wait for ever."""

    def is_idle():
        machines.revive()
        return stage.courier.is_idle and inside.is_idle()

    def progress():
        return stage.steps, stage.github.journal.writes, stage.slack.journal.writes

    seen, since, rounds = None, time.monotonic(), 0
    while True:
        assert time.monotonic() - since < HOPELESS_SECONDS, "the service never came to rest"
        inside.skip_waits(stage.courier.in_need_of_sweep)
        if not linger(is_idle, SKIP_EVERY_SECONDS):
            continue
        if inside.has_doubts():
            rounds = 0
        inside.show_progress(stage.repos)
        if progress() != seen or stage.courier.in_need_of_sweep:
            seen, since, rounds = progress(), time.monotonic(), 0
        rounds += 1
        has_waited = time.monotonic() - since > IDLE_SECONDS
        if rounds > IDLE_ROUNDS and (has_waited or all(each.done() for each in playing)):
            return
        time.sleep(0.2)


@contextmanager
def _repeating(step, seconds):
    stopping = threading.Event()

    def repeat():
        while not stopping.wait(seconds):
            step()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stopping.set()
    repeating.result()


def _errors(log):
    errors = Counter()
    for line in log.read_text(errors="replace").splitlines():
        with suppress(ValueError, KeyError, TypeError):
            errors[json.loads(line)["exception"].strip().splitlines()[-1][:60]] += 1
    return errors
