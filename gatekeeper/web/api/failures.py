"""Known issues, flaky failures and the history of jobs."""

from datetime import datetime

from pydantic import Field

from gatekeeper.gate.runs import JobKey
from gatekeeper.gate.verdict_json import FindingJson, Shape
from gatekeeper.service.known_issues import TITLE_LENGTH, Draft, create_issue, try_draft
from gatekeeper.store import flakes, known_issues, listings
from gatekeeper.store.tallies import Hit
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import REPO
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.inputs import Input, JsonNumber, Name
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.paging import ByPage, Page

LONGEST_PATTERN = 1_000


class Tally(Shape):
    hits: int
    passed_on_retry: int
    pulls: int
    branches: tuple[str, ...]
    minutes: int = Field(description="Of failed jobs.")
    first_seen: datetime | None
    last_seen: datetime | None
    recent: tuple[Hit, ...] = Field(
        description="The newest first. `flaky` says that the job passed when it was run again."
    )


class KnownIssue(Shape):
    number: int
    title: str
    url: str
    messages: tuple[str, ...]
    patterns: tuple[str, ...]
    problem: str | None = Field(description="Why its block can't be used.")


class TrackedIssue(KnownIssue):
    tally: Tally
    counting: bool = Field(description="Its hits are still being counted.")
    gone_quiet: bool = Field(description=f"Not seen in {known_issues.QUIET_RUNS} runs on main.")


class Flake(Shape):
    finding: FindingJson | None = Field(description="Null from a private CI, except for writers.")
    tally: Tally


class Trial(Shape):
    title: str
    message: str
    pattern: str
    problem: str | None = Field(description="Why it would be refused.")
    quotable: bool = Field(description="False where the repository is public and the CI is not.")
    tried: int = Field(description="How many stored findings it was tried on.")
    matched: int
    matches: tuple[FindingJson, ...] = Field(description="The first few.")


class JobResult(Shape):
    at: datetime
    outcome: str
    sha: str
    branch: str = Field(description="For a PR's run, its base.")
    pull: int | None
    seconds: int
    url: str


class JobHistory(Shape):
    results: tuple[JobResult, ...] = Field(
        description=f"The last {listings.RECENT_RUNS}, the newest first."
    )


class JobQuery(Input):
    """An item's `job`."""

    provider: Name
    pipeline: Name
    job: str = Field(max_length=1_000, description="The job's name.")


class IssueDraft(Input):
    """What is left out is suggested from the finding."""

    fingerprint: Name
    pull: JsonNumber | None = Field(None, description="A PR whose verdict shows the finding.")
    title: str = Field("", max_length=TITLE_LENGTH)
    message: str = Field("", max_length=LONGEST_PATTERN, description="Text to look for.")
    pattern: str = Field("", max_length=LONGEST_PATTERN, description="An RE2 expression.")


@operation("GET", f"{REPO}/known-issues")
def list_known_issues(grant: Grant, query: ByPage) -> Page[TrackedIssue]:
    """List the open known issues, the dearest first."""
    with grant.service.database.reading() as conn:
        found = known_issues.dearest(conn, grant.record.id, query.limit, query.offset)
    return query.of(found, _tracked)


@operation("POST", f"{REPO}/known-issues")
def create_known_issue(actor: Actor, body: IssueDraft) -> KnownIssue:
    """Open a known issue for a finding. Needs write access.

    If an open issue has the same pattern already, that one is returned.
    """
    return KnownIssue.of(create_issue(actor.repo, actor.login, Draft(**body.model_dump())))


@operation("POST", f"{REPO}/known-issues/trials")
def try_known_issue(actor: Actor, body: IssueDraft) -> Trial:
    """See what a known issue would match, and change nothing. Needs write access."""
    trial = try_draft(actor.repo, actor.login, Draft(**body.model_dump()))
    draft = trial.draft
    return Trial.of(trial, title=draft.title, message=draft.message, pattern=draft.pattern)


@operation("GET", f"{REPO}/flaky")
def list_flaky_failures(grant: Grant, query: ByPage) -> Page[Flake]:
    """List the failures that have gone away on a retry, the dearest first."""
    with grant.service.database.reading() as conn:
        found = flakes.dearest(conn, grant.record.id, grant.sees_private, query.limit, query.offset)
    return query.of(found, Flake.of)


@operation("GET", f"{REPO}/job-history")
def get_job_history(grant: Grant, query: JobQuery) -> JobHistory:
    """Get how a job ended lately, on any branch or PR."""
    job = JobKey(query.provider, query.pipeline, query.job)
    with grant.service.database.reading() as conn:
        results = listings.recent_runs(conn, grant.record.id, [job])[job]
    return JobHistory(results=tuple(map(JobResult.of, reversed(results))))


def _tracked(each: known_issues.TrackedIssue) -> TrackedIssue:
    return TrackedIssue.of(
        each.issue, tally=each.tally, counting=each.counting, gone_quiet=each.gone_quiet
    )
