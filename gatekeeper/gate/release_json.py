"""A release, its ledger and its next round as the JSON that the commands print."""

from gatekeeper.gate.ledger import Entry, NextRound, Plan
from gatekeeper.gate.release import Release
from gatekeeper.gate.verdict_json import item_json, verdict_json
from gatekeeper.gate.waivers import Waiver


def release_json(release: Release) -> dict[str, object]:
    items = [
        item_json(item) | {"section": item.section, "owner": release.owners.get(item.key)}
        for item in release.verdict.items
    ]
    return verdict_json(release.verdict) | {
        "items": items,
        "branch": release.branch,
        "last_tag": release.last_tag and release.last_tag.name,
        "tagged_as": release.tagged_as,
        "ledger": [entry_json(entry) for entry in release.ledger],
        "next_round": release.next_round and round_json(release.next_round),
        "waivers": [_waiver(each, release) for each in release.waivers],
    }


def entry_json(entry: Entry) -> dict[str, object]:
    decline = entry.decline
    return {
        "key": entry.key,
        "stage": entry.stage,
        "number": entry.number,
        "title": entry.title,
        "url": entry.url,
        "via": entry.via,
        "origin": entry.origin,
        "commits": [each.sha for each in entry.commits],
        "pull": entry.pull,
        "landed_as": [each.sha for each in entry.landed_as],
        "conflicts": [each.path for each in entry.conflicts],
        "prerequisites": [each.sha for each in entry.prerequisites.commits or ()],
        "declined": decline and {"author": decline.author, "reason": decline.reason},
    }


def round_json(next_round: NextRound) -> dict[str, object]:
    fuller = next_round.with_prerequisites
    return plan_json(next_round.plan) | {"with_prerequisites": fuller and plan_json(fuller)}


def plan_json(plan: Plan) -> dict[str, object]:
    picks = [
        {
            "commit": pick.commit.sha,
            "number": pick.number,
            "title": pick.title,
            "is_prerequisite": pick.is_prerequisite,
        }
        for pick in plan.picks
    ]
    left_out = [entry_json(entry) for entry in plan.left_out]
    return {"digest": plan.digest, "onto": plan.onto, "picks": picks, "left_out": left_out}


def _waiver(waiver: Waiver, release: Release) -> dict[str, object]:
    return {
        "kind": waiver.remedy,
        "code": waiver.code,
        "subject": waiver.subject,
        "pull": waiver.pull,
        "author": waiver.author,
        "reason": waiver.reason,
        "created_at": waiver.created_at.isoformat(),
        "holds": waiver.holds(release.judged_at),
    }
