"""Releases to report on, made without a repository."""

from datetime import UTC, datetime

from gatekeeper.gate.codes import Code, State
from gatekeeper.gate.release import Release
from gatekeeper.gate.report import Place
from gatekeeper.gate.rows import headline
from gatekeeper.gate.verdict import Item, Remedy, Section, Verdict, worst
from gatekeeper.gate.waivers import Waiver

MONDAY = datetime(2024, 3, 4, 9, 0, tzinfo=UTC)
GITHUB = "https://github.example/acme/runtime"
PLACE = Place("acme/runtime", GITHUB, "https://gate.example/rel-1.0", "UTC")


def pull(number, state=State.BLOCKED, **fields):
    item = {
        "key": f"pull:{number}",
        "section": Section.PULL,
        "code": Code.NEW_FAILURE if state is State.BLOCKED else Code.RUNNING,
        "state": state,
        "subject": f"#{number} Fix bug {number}",
        "summary": "A test fails." if state is State.BLOCKED else "CI is running.",
        "url": f"{GITHUB}/pull/{number}",
    }
    return Item(**item | fields)


def waiver(subject="CI / test", **fields):
    made = {
        "remedy": Remedy.WAIVER,
        "author": "manager",
        "reason": "The GPU runner is broken",
        "created_at": MONDAY,
        "branch": "rel-1.0",
        "item_key": subject,
        "subject": subject,
        "code": Code.NEW_FAILURE,
        "pull": 3,
    }
    return Waiver(**made | fields)


def release(*items, branch="rel-1.0", at=MONDAY, **fields):
    verdict = Verdict("c0ffee" * 6 + "0000", worst(i.state for i in items), headline(items), items)
    owners = {item.key: "developer" for item in items}
    return Release(branch, verdict, at, **{"owners": owners} | fields)
