"""A release's Slack report."""

from dataclasses import replace
from datetime import datetime

from pydantic import Field

from gatekeeper.gate.codes import State
from gatekeeper.gate.report_markdown import report_markdown
from gatekeeper.gate.verdict_json import Shape
from gatekeeper.service import reports
from gatekeeper.web.access import Grant
from gatekeeper.web.api.addresses import RELEASE
from gatekeeper.web.api.callers import Actor
from gatekeeper.web.api.checklists import Done
from gatekeeper.web.api.operations import operation
from gatekeeper.web.api.releases import judged_release, require_release


class ReportLine(Shape):
    label: str
    subject: str
    url: str
    detail: str
    owner: str
    state: State | None


class ReportSection(Shape):
    heading: str
    lines: tuple[ReportLine, ...]
    more: int = Field(description="How many lines were left off.")


class Delivery(Shape):
    channel: str | None = Field(description="Null where the policy names none.")
    posted_at: datetime | None
    next_at: datetime | None
    requested: bool
    problem: str = Field(description="Slack's last refusal, with its remedy. For writers only.")


class Report(Shape):
    state: State
    title: str
    summary: str
    commit: str
    sections: tuple[ReportSection, ...]
    markdown: str = Field(description="The same, with all untrusted text escaped.")
    delivery: Delivery


@operation("GET", f"{RELEASE}/report")
def get_report(grant: Grant, branch: str) -> Report:
    """Preview the report that Slack would get now."""
    report = reports.next_report(grant.service, grant.record, judged_release(grant, branch))
    delivery = reports.delivery(grant.service, grant.record, branch)
    if not grant.writes:
        delivery = replace(delivery, problem="")
    return Report.of(report, markdown=report_markdown(report), delivery=delivery)


@operation("POST", f"{RELEASE}/report", 202)
def post_report(actor: Actor, branch: str) -> Done:
    """Post the report to Slack now. For release managers."""
    require_release(actor.grant, branch)
    reports.request_report(actor.repo, branch, actor.login)
    return Done(message="Posting the report to Slack.")
