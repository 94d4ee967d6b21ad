"""What a failed request to GitHub for a rerun means."""

from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.ci.provider import RerunNotSent, RerunRefused
from gatekeeper.errors import Unavailable
from gatekeeper.gate.runs import Run
from gatekeeper.github.errors import Refused, Uncertain


@contextmanager
def refusals_as_certain(run: Run) -> Iterator[None]:
    """Leave `Unavailable` to mean that the rerun may have started."""
    try:
        yield
    except Uncertain:
        raise
    except Unavailable as error:
        raise RerunNotSent(f"{run.title} was not rerun. {error}", error.retry_after) from error
    except Refused as error:
        raise RerunRefused(
            f"GitHub refused to rerun {run.title} ({error.reason}). "
            "Rerun it from its own page, or push a new commit."
        ) from error
