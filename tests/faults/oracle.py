"""Holds what GitHub and Slack were sent against what really happened."""

import math
from collections import Counter, defaultdict

import requests

from tests.faults.people import replies_to
from tests.faults.stories import round_pulls


class Oracle:
    """Each method yields the breaches of one promise, and notes in `figures` what it looked at."""

    def __init__(self, stage, pauses):
        self.stage, self.truth, self.pauses = stage, stage.truth, pauses
        self.figures = Counter()
        self._reads, self._writes = defaultdict(list), []
        for each in stage.github.journal:
            if "/check-runs" in each.path and each.is_write:
                self._writes.append(each)
            elif each.path.endswith("/check-runs") and "check_name" in each.query:
                self._reads[each.path].append(each.ended)

    def greens(self):
        """A green must be deserved, or have been until news that came too late to stop it."""
        for repo in self.stage.repos:
            self.figures["checks published"] += len(repo.published)
            for green in (each for each in repo.published if each.state == "ready"):
                self.figures["greens published"] += 1
                spans = [s for s in self.truth.green[repo.id, green.sha] if s.since <= green.at]
                if not spans:
                    yield f"{repo.name} {green.sha[:10]} got a green that it had never deserved"
                elif spans[-1].until < green.at:
                    self.figures["greens that news of a change had not yet reached"] += 1
                    told = spans[-1].known_to_be_over(self.stage.courier.acknowledged)
                    if told < self._last_look(repo, green):
                        yield (
                            f"{repo.name} {green.sha[:10]} got a green {green.at - told:.2f} s "
                            "after the service had acknowledged its end"
                        )

    def _last_look(self, repo, green):
        """The service reads the check, then its own verdict, and then writes."""
        ours = f"/repos/{repo.full_name}/"
        sent = min(
            each.at
            for each in self._writes
            if each.path.startswith(ours) and each.at <= green.at <= each.ended
        )
        # A worker that stood still has looked before, and later looks may be another's.
        sent = min([sent, *(began for began, ended in self.pauses if 0 < sent - ended + 1 < 3)])
        looks = self._reads[f"{ours}commits/{green.sha}/check-runs"]
        return max((at for at in looks if at <= sent), default=-math.inf)

    def merges(self):
        for pr, head, at in self.truth.merges:
            self.figures["merges" if head == pr.head else "merges through the queue"] += 1
            if not any(s.since <= at <= s.until for s in self.truth.green[pr.repo.id, head]):
                yield f"{name_of(pr)} was merged on a green that {head[:10]} did not deserve"

    def endings(self):
        for (pr, head), allowed in self.truth.endings.items():
            gate = pr.repo.checks.gate(head)
            shown = (gate.state, gate.title) if gate else ("missing", "")
            if not any(shown[0] == state and shown[1].startswith(t) for state, t in allowed):
                yield f"{name_of(pr)} ends {shown} on {head[:10]}, not as one of {allowed}"

    def waivers(self):
        headers = {"Authorization": f"Bearer {self.stage.github.token('admin')}"}
        for pr, is_revoked in self.truth.waivers.items():
            self.figures["waivers acknowledged"] += 1
            self.figures["revocations acknowledged"] += is_revoked
            path = f"{self.stage.url}/api/repos/{pr.repo.full_name}/pulls/{pr.number}/waivers"
            holding = [each["holds"] for each in requests.get(path, headers=headers).json()]
            if holding != [not is_revoked]:
                yield f"{name_of(pr)} must have one waiver, revoked: {is_revoked}. Hold: {holding}"

    def events(self, stored):
        self.figures["webhooks acknowledged"] = len(self.stage.courier.accepted)
        for guid in self.stage.courier.accepted - stored:
            yield f"the webhook {guid} was acknowledged, but is not stored"

    def reruns(self):
        """A second request counts even if GitHub refuses it."""
        for run in (run for repo in self.stage.repos for run in repo.actions.runs.values()):
            count, is_earned = run.rerun_requests, run in self.truth.infra_runs
            self.figures["reruns sent"] += count
            if count != is_earned:
                yield f"{name_of(run.pull)} got {count} requests for a rerun"

    def replies(self):
        for comment in self.truth.commands:
            self.figures["commands answered"] += 1
            if (count := len(replies_to(comment))) != 1:
                yield f"a command on {name_of(comment.issue)} got {count} replies"

    def rounds(self):
        for repo in self.stage.repos:
            self.figures["rounds opened"] += (count := len(round_pulls(repo)))
            if count > 1:
                yield f"{repo.name} has {count} PRs for one round"

    def posts(self):
        """The release is never ready and no day ends, so only its first report is unasked."""
        for each in self.stage.slack.journal.matching("*", "*/chat.delete"):
            yield f"a report was doubled, and then deleted: {each.request_body}"
        for repo in self.stage.repos:
            messages = self.stage.slack.channels[repo.name].messages
            self.figures["Slack posts"] += len(messages)
            if len(messages) > 1 + (asked := self.truth.report_requests[repo]):
                yield f"#{repo.name} has {len(messages)} reports after {asked} requests"
            since = self.truth.report_asked_at.get(repo)
            if since and not any(float(message.ts) > since for message in messages):
                yield f"#{repo.name} never got the report that was asked for"

    def judgements(self, judge):
        for repo in self.stage.repos:
            for pr in repo.open_pulls():
                self.figures["checks compared with a fresh judgement"] += 1
                verdict, gate = judge(pr), pr.gate
                shown, fresh = gate and (gate.state, gate.title), (verdict.state, verdict.title)
                if shown != fresh:
                    yield f"{name_of(pr)} shows {shown}, but a fresh judgement says {fresh}"


def name_of(pr):
    return f"{pr.repo.name}#{pr.number} ({pr.head[:10]})"
