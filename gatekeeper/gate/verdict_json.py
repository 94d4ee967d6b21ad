"""A verdict as JSON. The commands print these shapes, and the API returns and describes them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.commits import Commit
from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.gate.verdict import Item, Reach, Remedy, Section, Verdict


class Shape(BaseModel):
    """Only what is declared gets out. A field that has its default value is left off."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)

    @classmethod
    def of(cls, source: object, **given: object) -> Self:
        """Fields that are not given are the source's attributes of the same name."""
        copied = {name: getattr(source, name) for name in cls.model_fields if name not in given}
        return cls.model_validate(copied | given)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class FindingJson(Shape):
    line: int
    kind: Kind
    test: str | None
    text: str
    fingerprint: str
    excerpt: str = ""


class JudgedFindingJson(FindingJson):
    new: bool = Field(description="No evidence explains it.")


class ConflictJson(Shape):
    path: str
    hunks: tuple[str, ...]
    reason: str = ""


class ClearanceJson(Shape):
    author: str
    reason: str
    waiver_id: int | None = Field(None, description="Absent where a review or a push clears it.")


class JobJson(Shape):
    provider: str
    pipeline: str
    name: str


class LinkJson(Shape):
    label: str
    url: str


class ItemJson(Shape):
    """One thing that was checked. Optional fields are present only where they have a value."""

    code: Code
    state: State
    subject: str
    summary: str
    next_step: str
    key: str = Field(description="Names the item from one judgement to the next.")
    section: Section
    url: str = ""
    links: tuple[LinkJson, ...] = ()
    changes_at: datetime | None = Field(None, description="A deadline, or a waiver's expiry.")
    remedy: Remedy | None = Field(None, description="How a release manager can clear it.")
    reach: Reach | None = Field(None, description="What that holds for.")
    cleared_by: tuple[ClearanceJson, ...] = ()
    command: str = Field("", description="Does the next step by hand.")

    job: JobJson | None = None
    can_rerun: bool = False
    offers_update: bool = Field(False, description="Updating the PR's branch should cure it.")
    stopped_early: bool = False
    private: bool = Field(False, description="From a private CI: only writers get its findings.")
    findings: tuple[JudgedFindingJson, ...] = ()
    compared_with: str = Field("", description="Where the job ran without this change.")
    compared_url: str = ""
    compared_findings: tuple[FindingJson, ...] = ()
    suspects: tuple[str, ...] = ()
    cure: tuple[str, ...] = ()

    commit: str = ""
    sources: tuple[str, ...] = ()
    difference: str = Field("", description="A unified diff from the replay of the sources.")
    conflicts: tuple[ConflictJson, ...] = ()
    prerequisites: tuple[str, ...] = ()


def verdict_json(verdict: Verdict) -> dict[str, object]:
    items = [item_json(item) for item in verdict.items]
    return {"state": verdict.state, "head": verdict.head, "title": verdict.title, "items": items}


def item_json(item: Item) -> dict[str, object]:
    return item_shape(item).plain()


def item_shape(item: Item) -> ItemJson:
    pick, base = item.pick, item.comparison
    return ItemJson.of(
        item,
        reach=item.remedy and item.reach,
        job=item.job and item.job._asdict(),
        findings=[_judged(each, item) for each in item.findings],
        compared_with=base.where if base else "",
        compared_url=base.url if base else "",
        compared_findings=base.findings if base else (),
        suspects=_shas(item.suspects),
        cure=_shas(item.cure),
        commit=pick.commit.sha if pick else "",
        sources=_shas(pick.sources) if pick else (),
        difference=pick.difference if pick else "",
        prerequisites=_shas(item.prerequisites.commits) if item.prerequisites else (),
    )


def _judged(finding: Finding, item: Item) -> JudgedFindingJson:
    return JudgedFindingJson.of(finding, new=finding.fingerprint in item.unexplained)


def _shas(commits: Iterable[Commit] | None) -> list[str]:
    return [commit.sha for commit in commits or ()]
