"""Expands a job's matrix into its entries, where the file spells them out."""

import itertools
import math
from collections.abc import Iterator

from gatekeeper.gate.workflows.document import mapping, sequence

# Values by dotted key, such as `config.os`.
Entry = dict[str, str]


def expand(matrix: object, budget: int) -> tuple[Entry, ...] | None:
    """A job with no matrix has one entry, which is empty.

    None where the run computes the entries, or they take over `budget` values to work out.
    """
    if matrix is None:
        return ({},)
    axes = {key: sequence(values) for key, values in mapping(matrix).items()}
    if not axes or any(isinstance(values, str) and values for values in mapping(matrix).values()):
        return None
    include = [dict(_flatten(entry)) for entry in axes.pop("include", [])]
    exclude = [dict(_flatten(entry)) for entry in axes.pop("exclude", [])]
    choices = [[list(_flatten(value, key)) for value in values] for key, values in axes.items()]
    width = sum(max(map(len, axis), default=0) for axis in choices)
    width += len(choices) + sum(len(entry) + 1 for entry in (*include, *exclude))
    if math.prod(map(len, choices)) * width > budget:
        return None
    product = (dict(itertools.chain(*chosen)) for chosen in itertools.product(*choices))
    entries = [
        entry
        for entry in product
        if entry and not any(unwanted.items() <= entry.items() for unwanted in exclude)
    ]
    return tuple(_including(entries, include))


def _including(originals: list[Entry], include: list[Entry]) -> list[Entry]:
    """An addition extends each entry whose own values it leaves alone, or else is a new entry."""
    entries = [dict(entry) for entry in originals]
    for addition in include:
        fitting = [
            entry
            for entry, original in zip(entries, originals, strict=False)
            if all(original.get(key, value) == value for key, value in addition.items())
        ]
        for entry in fitting:
            entry.update(addition)
        if not fitting:
            entries.append(addition)
    return entries


def _flatten(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(inner, f"{key}.{name}" if key else str(name))
    else:
        yield key.lower(), str(value)
