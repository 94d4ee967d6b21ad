"""What the doctor says."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from gatekeeper.errors import GatekeeperError


class Level(StrEnum):
    OK = "ok"
    # Something that may well be as intended.
    INFO = "info"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True, slots=True)
class Note:
    level: Level
    text: str
    remedy: str = ""
    # `probe` fills these in.
    section: str = ""
    topic: str = ""


def probe(section: str, topic: str, notes: Iterable[Note]) -> Iterator[Note]:
    """A probe that fails becomes a note, so that the others still run."""
    try:
        for note in notes:
            yield note if note.topic else replace(note, section=section, topic=topic)
    except GatekeeperError as error:
        yield Note(Level.PROBLEM, str(error), "", section, topic)
    except Exception as error:
        text = f"It could not be examined ({type(error).__name__}: {error})."
        yield Note(Level.PROBLEM, text, "Try again, and report it if it lasts.", section, topic)
