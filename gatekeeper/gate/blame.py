"""Names the picks that touch the files which a new failure mentions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gatekeeper.gate.codes import Code
from gatekeeper.gate.commits import Pick
from gatekeeper.gate.findings import Finding
from gatekeeper.gate.verdict import Item
from gatekeeper.gate.words import name_commits

MOST_FINDINGS = 20


def with_suspects(item: Item, picks: Sequence[Pick]) -> Item:
    if item.code is not Code.NEW_FAILURE:
        return item
    new = [finding for finding in item.findings if finding.fingerprint in item.unexplained]
    suspects = tuple(pick.commit for pick in picks if mentions_any(new, pick.files))
    if not suspects:
        return item
    summary = f"{item.summary} The error names a file changed by {name_commits(suspects)}."
    return replace(item, suspects=suspects, summary=summary)


def mentions_any(findings: Sequence[Finding], files: Iterable[str]) -> bool:
    """Logs give paths from any folder, so two paths agree where one ends with the other."""
    shown = findings[:MOST_FINDINGS]
    text = "\n".join(f"{f.test or ''}\n{f.text}\n{f.excerpt}" for f in shown).replace("\\", "/")
    paths = ["/" + f.path.replace("\\", "/").removeprefix("./") for f in shown if f.path]
    return any(
        ("/" in file and file in text)
        or any(path.endswith(f"/{file}") or f"/{file}".endswith(path) for path in paths)
        for file in files
    )
