"""Ties the names that GitHub reports for jobs and steps to their definitions."""

from dataclasses import dataclass
from enum import IntEnum

from gatekeeper.gate.policy import matches
from gatekeeper.gate.workflows.expressions import Unknown, Value, evaluate, split_template
from gatekeeper.gate.workflows.matrix import Entry

_CUT = "..."
_SEAM = " / "


class Fit(IntEnum):
    NONE = 0
    # The name is one expression whose value is unknown, so it fits anything.
    ANYTHING = 1
    PATTERN = 2
    WITH_MATRIX_VALUES = 3
    EXACT = 4


def name_pattern(template: str, entry: Entry) -> str:
    """The name for one matrix entry, with `*` for each expression whose value is unknown."""
    context = matrix_context(entry)
    parts = split_template(template)
    for index in range(1, len(parts), 2):
        value = evaluate(parts[index], context)
        if isinstance(value, bool):
            value = str(value).lower()
        parts[index] = value if isinstance(value, str) else "*"
    return "".join(parts).strip()


def entry_names(template: str, entry: Entry) -> list[str]:
    """GitHub lists the values after the name, without those that `include` added to the entry."""
    name = name_pattern(template, entry)
    values = list(entry.values())
    return [name, *(f"{name} ({', '.join(values[: end + 1])})" for end in range(len(values)))]


def matrix_context(entry: Entry) -> dict[str, Value]:
    return {f"matrix.{key}": _matrix_value(value) for key, value in entry.items()}


def _matrix_value(text: str) -> Value:
    return Unknown.ANY if "${{" in text else {"true": True, "false": False}.get(text, text)


@dataclass(frozen=True, slots=True)
class JobNames:
    """The names under which one job may be reported."""

    template: str
    rendered: frozenset[str]
    has_matrix: bool
    calls_workflow: bool

    def fit(self, name: str) -> Fit:
        return max(self._fit(own) for own, _ in self._splits(name))

    def called_name(self, name: str) -> str:
        """The part of a reported name that the called workflow gave. Empty if there is none."""
        return max(self._splits(name), key=lambda split: self._fit(split[0]))[1]

    def _splits(self, name: str) -> list[tuple[str, str]]:
        """Each way to part the job's own name from that of a job which it calls."""
        seams = [
            at for at in range(len(name)) if self.calls_workflow and name.startswith(_SEAM, at)
        ]
        return [*((name[:at], name[at + len(_SEAM) :]) for at in seams), (name, "")]

    def _fit(self, name: str) -> Fit:
        # A job that is skipped before its matrix is expanded keeps its template for a name.
        if name == self.template or name in self.rendered:
            return Fit.EXACT
        return max((self._fit_to(pattern, name) for pattern in self.rendered), default=Fit.NONE)

    def _fit_to(self, pattern: str, name: str) -> Fit:
        if self.has_matrix and name.startswith(f"{pattern} ("):
            # What follows the values belongs to a called workflow, or to some other job.
            return Fit.WITH_MATRIX_VALUES if name.endswith((")", _CUT)) else Fit.NONE
        if not pattern.strip("* "):
            return Fit.ANYTHING if pattern else Fit.NONE
        if matches(pattern, name) or (self.has_matrix and matches(f"{pattern} (*)", name)):
            return Fit.PATTERN
        start, kept = pattern.partition("*")[0], name.removesuffix(_CUT)
        if kept != name and (start.startswith(kept) or ("*" in pattern and kept.startswith(start))):
            return Fit.PATTERN if start else Fit.ANYTHING
        return Fit.NONE


def render_names(template: str, entries: tuple[Entry, ...] | None, budget: int) -> frozenset[str]:
    if not entries or "${{" not in template or len(entries) * len(template) > budget:
        entries = ({},)
    return frozenset(name_pattern(template, entry) for entry in entries)
