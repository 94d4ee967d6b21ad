"""A verdict as the JSON that the commands print."""

from collections.abc import Iterable

from gatekeeper.gate.commits import Commit
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.verdict import Item, Verdict


def verdict_json(verdict: Verdict) -> dict[str, object]:
    items = [item_json(item) for item in verdict.items]
    return {"state": verdict.state, "head": verdict.head, "title": verdict.title, "items": items}


def item_json(item: Item) -> dict[str, object]:
    """Beyond the first five, a field is present only where it has a value."""
    details: dict[str, object] = {
        "url": item.url,
        "command": item.command,
        "findings": [_finding(each, item) for each in item.findings],
        "compared_with": item.comparison and item.comparison.where,
        "suspects": _shas(item.suspects),
        "commit": item.pick and item.pick.commit.sha,
        "sources": item.pick and _shas(item.pick.sources),
        "difference": item.pick and item.pick.difference,
        "conflicts": [{"path": each.path, "hunks": each.hunks} for each in item.conflicts],
        "prerequisites": item.prerequisites and _shas(item.prerequisites.commits or ()),
        "cleared_by": [{"author": each.author, "reason": each.reason} for each in item.cleared_by],
    }
    return {
        "code": item.code,
        "state": item.state,
        "subject": item.subject,
        "summary": item.summary,
        "next_step": item.next_step,
    } | {name: value for name, value in details.items() if value}


def _finding(finding: Finding, item: Item) -> dict[str, object]:
    return {
        "line": finding.line,
        "kind": finding.kind,
        "test": finding.test,
        "text": finding.text,
        "fingerprint": finding.fingerprint,
        "new": finding.fingerprint in item.unexplained,
    }


def _shas(commits: Iterable[Commit]) -> list[str]:
    return [commit.sha for commit in commits]
