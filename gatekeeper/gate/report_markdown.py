"""The report as Markdown."""

from gatekeeper.gate.codes import State
from gatekeeper.gate.markdown import link, text
from gatekeeper.gate.report import Line, Report, Section

MARKS = {State.READY: "✅", State.WAITING: "⏳", State.BLOCKED: "⛔"}


def report_markdown(report: Report) -> str:
    parts = [
        f"# {MARKS[report.state]} {text(report.title)}",
        f"**{text(report.repository)}** at `{report.commit}` · {text(report.summary)}",
        *map(_section, report.sections),
        f"As of {report.as_of}" + (report.url and f" · {link('Open the checklist', report.url)}"),
    ]
    return "\n\n".join(parts) + "\n"


def _section(section: Section) -> str:
    lines = [*map(_line, section.lines), *[f"- and {section.more} more"] * bool(section.more)]
    return "\n".join([f"## {text(section.heading)}", "", *lines])


def _line(line: Line) -> str:
    label = line.label and f"**{line.label}:** "
    owner = line.owner and f" — {text(line.owner)}"
    detail = line.detail and f"\\\n  {text(line.detail)}"
    return f"- {label}{link(line.subject, line.url)}{owner}{detail}"
