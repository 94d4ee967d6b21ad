"""Azure's replies about builds and their tests."""

from typing import Generic, TypeVar

from pydantic import AwareDatetime, Field, Json

from gatekeeper.ci.azure_timeline import UNNAMED, Record
from gatekeeper.ci.replies import CamelReply

Item = TypeVar("Item")


class Listing(CamelReply, Generic[Item]):
    value: list[Item]


class Definition(CamelReply):
    id: int
    name: str


class Project(CamelReply):
    visibility: str = ""


class Repository(CamelReply):
    id: str = ""


class Validation(CamelReply):
    result: str = ""
    message: str = ""


class Build(CamelReply):
    id: int
    status: str
    result: str = ""
    definition: Definition
    project: Project = Project()
    repository: Repository = Repository()
    source_branch: str = ""
    source_version: str = ""
    trigger_info: dict[str, str | None] = Field(default_factory=dict)
    parameters: Json[dict[str, object]] | None = None
    queue_time: AwareDatetime
    finish_time: str = ""
    last_changed_date: str = ""
    validation_results: tuple[Validation, ...] = ()

    def pull_request(self, detail: str) -> str:
        return str((self.parameters or {}).get(f"system.pullRequest.{detail}") or "")

    @property
    def commit(self) -> str:
        """For a PR its head, where `source_version` is the merge that was made of it."""
        if not self.source_branch.startswith("refs/pull/"):
            return self.source_version
        head = self.trigger_info.get("pr.sourceSha") or self.pull_request("sourceCommitId")
        return head or self.source_version


class Connection(CamelReply):
    instance_id: str


class Reference(CamelReply):
    stage_name: str = ""
    phase_name: str = ""
    job_name: str = ""
    attempt: int = 1


class PipelineReference(CamelReply):
    stage_reference: Reference = Reference()
    phase_reference: Reference = Reference()
    job_reference: Reference = Reference()

    def is_of(self, record: Record) -> bool:
        job = f"{self.phase_reference.phase_name}.{self.job_reference.job_name}"
        identifier = f"{self.stage_reference.stage_name}.{job}".removeprefix(f"{UNNAMED}.")
        return (identifier, self.job_reference.attempt) == (record.identifier, record.attempt)


class TestRun(CamelReply):
    id: int
    pipeline_reference: PipelineReference = PipelineReference()


class TestResult(CamelReply):
    automated_test_name: str = ""
    test_case_title: str = ""
    error_message: str = ""
    stack_trace: str = ""
