"""What really happened, as the stories note it. It owes nothing to the service's code."""

import math
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Span:
    """A time in which a commit deserved a green. It is noted early and ended late."""

    since: float
    until: float = math.inf
    # The webhooks that tell of its end. With none, the service itself has confirmed the end.
    news: tuple[str, ...] = ()

    def known_to_be_over(self, acknowledged):
        times = (acknowledged.get(guid, math.inf) for guid in self.news)
        return min(times, default=self.until)


@dataclass
class Truth:
    # By repository id and commit. Any other commit never deserved a green.
    green: dict[tuple[int, str], list[Span]] = field(default_factory=lambda: defaultdict(list))
    # By PR and commit, the states that its check may end in, each with how its title begins.
    endings: dict[tuple[object, str], list[tuple[str, str]]] = field(default_factory=dict)
    # Each PR that was merged, with the commit whose check let it in, and when.
    merges: list[tuple[object, str, float]] = field(default_factory=list)
    # For each PR whose waiver was acknowledged, whether its revocation was too.
    waivers: dict[object, bool] = field(default_factory=dict)
    commands: list[object] = field(default_factory=list)
    # The one kind of run that earns a rerun, and only one.
    infra_runs: set[object] = field(default_factory=set)
    # For each repository, how many requests for a report may have reached the service.
    report_requests: dict[object, int] = field(default_factory=lambda: defaultdict(int))
    report_asked_at: dict[object, float] = field(default_factory=dict)
