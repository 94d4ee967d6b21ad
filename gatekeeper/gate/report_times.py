"""When the daily report is due."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from gatekeeper.gate.policy import Slack

# A report this shortly before the set time is that day's, as when the service was down until then.
CLOSE_ENOUGH = timedelta(hours=1)


def next_daily(slack: Slack, posted_at: datetime) -> datetime:
    """When the report after this one is due. However long ago that is, it is due only once."""
    return min(slot for slot in _slots_around(slack, posted_at) if slot > posted_at + CLOSE_ENOUGH)


def day_start(slack: Slack, now: datetime) -> datetime:
    """The latest set time that has come."""
    return max(slot for slot in _slots_around(slack, now) if slot <= now)


def _slots_around(slack: Slack, moment: datetime) -> list[datetime]:
    """A time that the clocks skip comes that much later, and one that they repeat comes once."""
    zone = ZoneInfo(slack.timezone)
    today = moment.astimezone(zone).date()
    days = (today + timedelta(days=offset) for offset in range(-2, 3))
    return [datetime.combine(day, slack.time, zone).astimezone(UTC) for day in days]
