"""What the people in a story can do. They try again until they get an answer."""

import re
import time
from contextlib import contextmanager, suppress
from urllib.parse import urljoin

import requests

from gatekeeper.sandbox import Refused
from tests.faults.storm import linger
from tests.faults.truth import Span
from tests.support.visitors import authorize, forms, words

RELEASE = "rel-1.0"
REASON = "The runner's disk is bad"
RETRY_SECONDS = 0.5
WITHDRAWN = ("blocked", "No longer judged")


class Abandoned(Exception):
    """The run is over."""


class People:
    """The developer, the CI and the release manager of one story."""

    def __init__(self, stage, repo, fix, dice):
        self.stage, self.truth, self.github = stage, stage.truth, repo.github
        self.repo, self.fix, self.dice = repo, fix, dice
        # Each has a login of their own, since the service limits each person's rate.
        self.login = f"manager-{fix.number}"
        repo.grant(self.login, "maintain")
        self.pr, self.group, self.waiting_for = None, None, "a start"
        self._api = f"{stage.url}/api/repos/{repo.full_name}"
        self._headers = {"Authorization": f"Bearer {self.github.token(self.login)}"}

    def open_pr(self):
        self.pr = self.repo.open_pr(RELEASE, picks=[self.fix])
        self.pause()
        return self.pr

    def pause(self):
        """Often too short for the service to catch up."""
        time.sleep(self.dice.choice([0, 0.05, 0.2, 0.5, 1.5]))

    def until(self, what, condition, every=0.1):
        self.waiting_for = what
        while not (value := condition()):
            if self.stage.is_over.wait(every):
                raise Abandoned
        self.stage.steps += 1
        return value

    @property
    def subject(self):
        """What is watched: the PR, or its commit in the merge queue."""
        return self.group or self.pr

    def shows(self, state, title=""):
        gate = self.subject.gate
        return gate if gate and gate.state == state and gate.title.startswith(title) else None

    def sees(self, state, title=""):
        self.truth.endings[self.pr, self.subject.head] = [(state, title)]
        return self.until(f"a check that is {state} {title}", lambda: self.shows(state, title))

    def may_turn_green(self):
        self.truth.green[self.repo.id, self.subject.head].append(Span(time.time()))

    def green_is_over(self, news=()):
        span = self.truth.green[self.repo.id, self.subject.head][-1]
        span.news, span.until = tuple(news), time.time()

    def enqueue(self):
        self.group = self.until("the queue to take it", lambda: _unless_refused(self.pr.enqueue))
        return self.group.start_run("CI")

    def leave_queue(self):
        self.group.destroy()
        self.group = None

    def try_to_merge(self):
        """GitHub refuses unless the check is green."""
        with self.github.change():
            merged = _unless_refused(self.subject.merge)
            if merged:
                self.truth.merges.append((self.pr, self.subject.head, time.time()))
                # An outage may have turned the check red before the merge was heard of.
                self.truth.endings[self.pr, self.pr.head] = [("ready", ""), WITHDRAWN]
        return merged

    @contextmanager
    def news(self):
        """Makes its steps one, and yields a list that gets the ids of their webhooks."""
        deliveries, news = self.github.webhooks.deliveries, []
        with self.github.change():
            before = len(deliveries)
            yield news
            news += [each.guid for each in deliveries[before:]]

    @contextmanager
    def ending_the_green(self):
        with self.github.change():
            with self.news() as news:
                yield news
            self.green_is_over(news)

    def hold_read(self, path, meanwhile):
        pattern = f"GET /repos/{self.repo.full_name}/{path}"
        self.github.faults.add(pattern, "hang", times=1, seconds=0, meanwhile=meanwhile)

    def stall(self, condition):
        """In a storm what is awaited may never come, and a worker is kept waiting for it."""
        linger(condition, self.stage.longest_stall)

    def await_acknowledgement(self, news):
        self.stall(lambda: all(guid in self.stage.courier.acknowledged for guid in news))

    def call(self, path, body=None):
        """The API's answer, or None if it refused or gave none."""
        with suppress(requests.RequestException):
            reply = self.send(path, body)
            return reply.json() if reply.ok else None
        return None

    def send(self, path, body):
        method = "GET" if body is None else "POST"
        url = f"{self._api}/{path}"
        return requests.request(method, url, json=body, headers=self._headers, timeout=120)

    def insist(self, what, attempt):
        return self.until(what, attempt, RETRY_SECONDS)

    def waive(self):
        self.sees("blocked", "New failure")
        self.may_turn_green()
        way = self.dice.choice([self._waive_by_api, self._waive_on_page, self._waive_by_comment])
        unanswered = []

        def attempt():
            # An attempt that got no answer may have been stored all the same.
            done = (unanswered and self._waivers()) or way()
            unanswered.append(way)
            return done

        self.insist("a waiver to be acknowledged", attempt)
        self.truth.waivers[self.pr] = False

    def revoke(self):
        by_api = self.dice.random() < 0.6
        self.insist("a revocation", self._revoke_by_api if by_api else self._revoke_by_comment)
        self.green_is_over()
        if self.group:
            self.truth.green[self.repo.id, self.pr.head][-1].until = time.time()
            self.truth.endings[self.pr, self.pr.head] = [("blocked", "New failure")]
        self.truth.waivers[self.pr] = True

    def _waivers(self):
        listed = self.call(f"pulls/{self.pr.number}/waivers") or []
        return [each["id"] for each in listed]

    def _waive_by_api(self):
        shown = self.call(f"pulls/{self.pr.number}") or {"rows": []}
        return any(
            self.call(
                f"pulls/{self.pr.number}/waivers",
                {"row": row["id"], "digest": row["digest"], "reason": REASON},
            )
            for row in shown["rows"]
            if row["code"] == "new_failure"
        )

    def _waive_on_page(self):
        with suppress(requests.RequestException, KeyError), requests.Session() as browser:
            sign_in = browser.get(f"{self.stage.url}/login", allow_redirects=False)
            browser.get(authorize(sign_in.headers["Location"], self.login))
            page = browser.get(self.pr.gate.details_url)
            if "New failure" in words(page):
                for address, fields in forms(page, "clear")[:1]:
                    answer = browser.post(urljoin(page.url, address), fields | {"reason": REASON})
                    return "Waived: " in words(answer)
        return False

    def _waive_by_comment(self):
        gate = self.shows("blocked", "New failure")
        hint = gate and re.search(r"/gatekeeper waive \w+", gate.summary)
        return hint and "Waived" in self._command(f"{hint[0]} {REASON}")

    def _revoke_by_api(self):
        ids = self._waivers()
        return ids and self.call("revocations", {"waivers": ids, "reason": "It is a real bug"})

    def _revoke_by_comment(self):
        return "Revoked" in self._command("/gatekeeper revoke")

    def _command(self, text):
        comment = self.pr.comment(text, by=self.login)
        self.truth.commands.append(comment)
        return self.until(f"a reply to {text}", lambda: replies_to(comment))[0].body


def _unless_refused(act):
    with suppress(Refused):
        return act()
    return None


def replies_to(comment):
    marker = f"reply to comment-{comment.id} "
    return [each for each in comment.issue.comments if marker in each.body]
