"""GitHub's statuses and conclusions as outcomes. A word that is unknown here never passes."""

from gatekeeper.gate.runs import Outcome
from gatekeeper.github.models import Model, Text

_CONCLUSIONS = {
    "success": Outcome.PASSED,
    "skipped": Outcome.SKIPPED,
    # It blocks nothing, but neither does it show that an earlier failure has gone.
    "neutral": Outcome.SKIPPED,
    "timed_out": Outcome.TIMED_OUT,
    "cancelled": Outcome.CANCELLED,
    "stale": Outcome.CANCELLED,
    "action_required": Outcome.NEEDS_APPROVAL,
}
_STATES = {"success": Outcome.PASSED, "pending": Outcome.RUNNING}


def outcome_of(status: str, conclusion: str) -> Outcome:
    if status == "completed":
        return _CONCLUSIONS.get(conclusion, Outcome.FAILED)
    return Outcome.NEEDS_APPROVAL if status in ("waiting", "action_required") else Outcome.RUNNING


def outcome_of_state(state: str) -> Outcome:
    """For a commit status."""
    return _STATES.get(state, Outcome.FAILED)


class Concluding(Model):
    """A check run, workflow run, job or step."""

    status: Text = ""
    conclusion: Text = ""

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.status, self.conclusion)
