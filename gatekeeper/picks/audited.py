"""Remembers how landed commits were judged, so that only what is new is audited."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache

from pydantic import TypeAdapter, ValidationError

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.picks.log import Log

# Change it whenever a commit could be judged differently.
KIND = "pick-5"
# Main's tips at the time, and the pick. A merge that needs nothing has none.
RECORD: TypeAdapter[tuple[tuple[str, ...], Pick | None]] = TypeAdapter(
    tuple[tuple[str, ...], Pick | None]
)


def load(main: Log, shas: Collection[str]) -> dict[str, Pick | None]:
    """The earlier judgements that main's progress can't have changed."""
    history = main.history

    @cache
    def touched_since(tips: tuple[str, ...]) -> set[bytes] | None:
        if len(tips) != len(main.tips) or not all(map(history.is_ancestor, tips, main.tips)):
            return None
        new = history.rev_list(*main.tips, *(f"^{tip}" for tip in tips))
        return set().union(*map(main.names, new))

    found = {}
    for sha, value in history.cache.get(KIND, shas).items():
        with suppress(ValidationError):
            tips, pick = RECORD.validate_json(value)
            touched = touched_since(tips)
            is_settled = pick is None or pick.codes == (Code.FAITHFUL,)
            if touched is not None and (is_settled or not touched & main.names(sha)):
                found[sha] = pick
    return found


def store(main: Log, picks: Mapping[str, Pick | None]) -> None:
    records = {
        sha: RECORD.dump_json((tuple(main.tips), pick))
        for sha, pick in picks.items()
        # Whether markers are still there depends on the branch's tip.
        if not (pick and pick.marker_files)
    }
    main.history.cache.put(KIND, records)
