"""Jenkins's replies, and what they say about the repository and commit that a build is of."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import dropwhile
from string import Template

from pydantic import Field

from gatekeeper.ci.replies import CamelReply
from gatekeeper.ci.sites import Address, names_repository
from gatekeeper.gate.runs import Outcome, Step

PARAMETERS = "parameters[name,value]"
BUILD_FIELDS = (
    "number,building,result,timestamp,duration,runs[number,result,url],"
    f"actions[{PARAMETERS},remoteUrls,revision[hash,pullHash,baseHash],"
    "lastBuiltRevision[SHA1,branch[name]]]"
)
CASES = "suites[cases[className,name,status,errorDetails,errorStackTrace]]"
TEST_FIELDS = f"{CASES},childReports[result[{CASES}]]"

RESULTS = {"SUCCESS": Outcome.PASSED, "ABORTED": Outcome.CANCELLED, "NOT_BUILT": Outcome.CANCELLED}
STAGE_RESULTS = RESULTS | {"NOT_EXECUTED": Outcome.SKIPPED, "IN_PROGRESS": Outcome.RUNNING}
# A stage that is skipped after a failure still takes a moment.
EMPTY_STAGE_MILLIS = 2000


class Parameter(CamelReply):
    name: str
    value: object = None


class Revision(CamelReply):
    hash: str = ""
    pull_hash: str = ""
    base_hash: str = ""


class Branch(CamelReply):
    name: str = ""


class Checkout(CamelReply):
    sha: str = Field(default="", alias="SHA1")
    branch: tuple[Branch, ...] = ()


class Action(CamelReply):
    parameters: tuple[Parameter, ...] = ()
    remote_urls: tuple[str, ...] = ()
    revision: Revision = Revision()
    last_built_revision: Checkout = Checkout()


class Parameterised(CamelReply):
    actions: tuple[Action | None, ...] = ()

    @property
    def records(self) -> list[Action]:
        return [action for action in self.actions if action]

    @property
    def parameters(self) -> dict[str, str]:
        """Those that can be sent back. A password's value is never shown."""
        return {
            each.name: str(each.value).lower() if isinstance(each.value, bool) else str(each.value)
            for action in self.records
            for each in action.parameters
            if isinstance(each.value, str | int)
        }


class Configuration(CamelReply):
    """One cell of a matrix build."""

    number: int
    result: str = ""
    url: str


class Build(Parameterised):
    number: int
    building: bool
    result: str = ""
    timestamp: int = Field(ge=0, lt=10**14)
    duration: int = Field(default=0, ge=0, lt=10**12)
    runs: tuple[Configuration, ...] = ()

    @property
    def outcome(self) -> Outcome:
        # A pipeline can set its result long before it ends.
        if self.building or not self.result:
            return Outcome.RUNNING
        return RESULTS.get(self.result, Outcome.FAILED)

    @property
    def started_at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp / 1000, UTC)

    @property
    def finished_at(self) -> datetime | None:
        return None if self.building else self.started_at + timedelta(milliseconds=self.duration)

    @property
    def commits(self) -> set[str]:
        """Every commit that it checked out, those of shared libraries included."""
        return {
            sha
            for each in self.records
            for sha in (each.revision.pull_hash, each.revision.hash, each.last_built_revision.sha)
            if sha
        }

    def cells(self) -> Iterator[tuple[str, Outcome]]:
        """Those that a matrix build ran. Its list also holds cells left from earlier builds."""
        for cell in self.runs:
            address = Address.parse(cell.url)
            if cell.number == self.number and address and len(address.path) > 1:
                outcome = RESULTS.get(cell.result, Outcome.FAILED)
                yield address.path[-2], outcome if cell.result else Outcome.RUNNING

    def is_of(self, sha: str) -> bool:
        return sha in self.commits or sha in self.parameters.values()

    def checkouts(self, repository: str) -> list[Checkout]:
        parameters = self.parameters
        return [
            action.last_built_revision
            for action in self.records
            if any(
                names_repository(Template(remote).safe_substitute(parameters), repository)
                for remote in action.remote_urls
            )
        ]

    def branch_commit(self, repository: str, branch: str) -> str | None:
        """The commit of this branch that it checked out, if it did."""
        spellings = (branch, f"origin/{branch}", f"refs/remotes/origin/{branch}")
        for checkout in self.checkouts(repository):
            if any(each.name in spellings for each in checkout.branch):
                return checkout.sha
        return None


class Stamp(CamelReply):
    number: int = 0
    timestamp: int = 0


class Project(CamelReply):
    """What Jenkins calls a job: for a multibranch pipeline, one branch or PR."""

    builds: tuple[Build, ...]
    last_stable_build: Stamp = Stamp()
    in_queue: bool = False
    queue_item: Parameterised = Parameterised()


class Source(CamelReply):
    repo_owner: str = ""
    repository: str = ""
    remote: str = ""


class BranchSource(CamelReply):
    source: Source = Source()


class Folder(CamelReply):
    kind: str = Field(default="", alias="_class")
    sources: tuple[BranchSource, ...] = ()

    @property
    def is_multibranch(self) -> bool:
        return "MultiBranchProject" in self.kind

    def is_of(self, repository: str) -> bool:
        sources = (each.source for each in self.sources)
        remotes = (each.remote or f"{each.repo_owner}/{each.repository}" for each in sources)
        return any(names_repository(remote, repository) for remote in remotes)


class Sibling(CamelReply):
    name: str = ""
    last_stable_build: Stamp = Stamp()


class Siblings(CamelReply):
    """The jobs of one folder."""

    jobs: tuple[Sibling, ...] = ()


class Stage(CamelReply):
    name: str
    status: str
    start_time_millis: int = 0
    duration_millis: int = 0


class Stages(CamelReply):
    status: str = ""
    stages: tuple[Stage, ...] = ()

    def steps(self) -> Iterator[Step]:
        failed_at = float("inf")
        for stage in self.stages:
            outcome = STAGE_RESULTS.get(stage.status, Outcome.FAILED)
            if stage.status == "PAUSED_PENDING_INPUT":
                outcome = Outcome.NEEDS_APPROVAL
            # A declarative pipeline enters the stages that it skips, and records them as run.
            elif (
                stage.start_time_millis >= failed_at and stage.duration_millis < EMPTY_STAGE_MILLIS
            ):
                outcome = Outcome.SKIPPED
            elif stage.status in ("FAILED", "ABORTED"):
                failed_at = min(failed_at, stage.start_time_millis + stage.duration_millis)
            yield Step(stage.name, outcome)

    @property
    def may_omit_some(self) -> bool:
        """A scripted pipeline that fails never mentions the stages that were still to come."""
        is_declarative = any(stage.name.startswith("Declarative: ") for stage in self.stages)
        return self.status == "FAILED" and bool(self.stages) and not is_declarative

    def never_reached(self, whole: "Stages") -> list[Step]:
        """What a build that passed went on to, after a stage that failed here."""
        failed = {stage.name for stage in self.stages if stage.status == "FAILED"}
        begun = {stage.name for stage in self.stages}
        later = dropwhile(lambda stage: stage.name not in failed, whole.stages)
        ran = (stage.name for stage in later if stage.status == "SUCCESS")
        return [Step(name, Outcome.SKIPPED) for name in ran if name not in begun]


class Case(CamelReply):
    class_name: str = ""
    name: str
    status: str
    error_details: str = ""
    error_stack_trace: str = ""


class Suite(CamelReply):
    cases: tuple[Case, ...] = ()


class Suites(CamelReply):
    suites: tuple[Suite, ...] = ()


class ChildReport(CamelReply):
    result: Suites = Suites()


class TestReport(Suites):
    child_reports: tuple[ChildReport, ...] = ()

    def failures(self) -> Iterator[tuple[str, str]]:
        for report in (self, *(child.result for child in self.child_reports)):
            for case in (case for suite in report.suites for case in suite.cases):
                if case.status in ("FAILED", "REGRESSION"):
                    name = ".".join(filter(None, (case.class_name, case.name)))
                    yield name, f"{case.error_details}\n{case.error_stack_trace}".strip()
