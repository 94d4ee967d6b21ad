"""What a check says about itself on GitHub."""

from gatekeeper.github.checks import Checks
from gatekeeper.github.errors import NotFound


def failure_messages(checks: Checks, check_id: int) -> list[str]:
    """A check's annotations, without the warnings and notices that passing checks have too."""
    try:
        annotations = checks.annotations(check_id)
    except NotFound:
        return []
    errors = (each for each in annotations if each.level not in ("warning", "notice"))
    return [text for each in errors if (text := each.message or each.title)]
