"""The geometry of the chart of a release's open items over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from gatekeeper.store.releases import Point

WIDTH, HEIGHT = 300, 100
_SHORTEST_SPAN = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Chart:
    """SVG paths of step lines, from the left edge to the right, in a box of WIDTH by HEIGHT."""

    blocked: str
    # Blocked and waiting together.
    total: str
    peak: int
    first: Point
    last: Point


def chart_of(points: Sequence[Point], now: datetime) -> Chart | None:
    if not points:
        return None
    span = max(now - points[0].at, _SHORTEST_SPAN)
    peak = max(point.blocked + point.waiting for point in points)
    # The present value keeps a little width, however new it is.
    columns = {round((p.at - points[0].at) / span * WIDTH * 0.95): p for p in points}

    def line(values: Sequence[int]) -> str:
        heights = [round(HEIGHT - value / max(peak, 1) * HEIGHT) for value in values]
        steps = "".join(f"H{x}V{y}" for x, y in zip(columns, heights, strict=True))
        return f"M0 {heights[0]}{steps}H{WIDTH}"

    blocked = line([point.blocked for point in columns.values()])
    total = line([point.blocked + point.waiting for point in columns.values()])
    return Chart(blocked, total, peak, points[0], points[-1])
