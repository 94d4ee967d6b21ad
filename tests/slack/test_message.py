"""What the report says, and that nothing in it can break Slack's limits or its markup."""

import random
import re
from dataclasses import replace
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt
from slack_sdk.models.blocks import Block

from gatekeeper.gate.codes import State
from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.gate.ledger import Entry, Stage, Via
from gatekeeper.gate.release import OpenPull, Tag
from gatekeeper.gate.report import make_report, standing_of
from gatekeeper.gate.report_markdown import report_markdown
from gatekeeper.gate.verdict import Remedy
from gatekeeper.sandbox.slack import blocks as limits
from gatekeeper.slack.blocks import report_message
from tests.slack.releases import GITHUB, MONDAY, PLACE, pull, release, waiver

TRICKS = [
    *("<!channel>", "<@U0123456789>", "<!subteam^S1>", "@here", "<#C0123456789>", "&lt;!here&gt;"),
    *("<https://evil.example|click>", "https://evil.example", "www.evil.example", "|", ">", "&"),
    *("[click](https://evil.example)", "*", "_", "~", "```", ":white_check_mark:", "\n# Ready"),
    *("\x00", "\x1b[2J", "\u202e", "\ud800", "🎉" * 40, "漢" * 90, "&" * 200, " ", "word "),
]
LINK = re.compile(r"<(https://(?:github|gate)\.example/[^|<>\s]*)\|[^<>\n]*>")


def test_the_report_says_what_blocks_what_changed_and_what_was_waived():
    yesterday = release(pull(1), pull(2, State.WAITING), pull(3))
    today = release(
        pull(1),
        pull(2),
        pull(4, State.WAITING),
        owners={"pull:1": "developer", "pull:4": "developer"},
        pulls=(OpenPull(1, "Fix bug 1", "developer", "", "", False, MONDAY),),
        ledger=(Entry("pull-9", "Fix a leak", Via.LABEL, "", Stage.LANDED, 9, f"{GITHUB}/pull/9"),),
        last_tag=Tag("v1.0.0", "0" * 40, MONDAY),
        waivers=(waiver("CI / gpu"), waiver("CI / cpu"), waiver("CI / old", revoked_at=MONDAY)),
    )
    report = make_report(today, PLACE, standing_of(yesterday, MONDAY - timedelta(days=1)))

    assert report_markdown(report).replace(GITHUB, "").splitlines() == [
        "# ⛔ rel-1.0 is not ready",
        "",
        "**acme/runtime** at `c0ffeec0ff` · 2 blockers · 1 waiting · 1 open PR",
        "",
        "## Blockers",
        "",
        "- **New failure:** [\\#1 Fix bug 1](/pull/1) — developer\\",
        "  A test fails.",
        "- **New failure:** [\\#2 Fix bug 2](/pull/2) — release managers\\",
        "  A test fails.",
        "",
        "## Waiting",
        "",
        "- **Running:** [\\#4 Fix bug 4](/pull/4) — developer\\",
        "  CI is running.",
        "",
        "## Changes since Sun 3 Mar, 09:00 UTC",
        "",
        "- **Tagged:** v1.0.0",
        "- **New:** [\\#4 Fix bug 4](/pull/4)",
        "- **Now blocking:** [\\#2 Fix bug 2](/pull/2)",
        "- **Cleared:** [\\#3 Fix bug 3](/pull/3)",
        "- **Landed:** [\\#9 Fix a leak](/pull/9)",
        "",
        "## Waived and signed off since v1.0.0",
        "",
        "- **Waived:** [CI / cpu and 1 more in #3](/pull/3) — manager\\",
        "  The GPU runner is broken",
        "",
        "As of Mon 4 Mar, 09:00 UTC · [Open the checklist](https://gate.example/rel-1.0)",
    ]


def test_a_row_whose_cause_changes_is_neither_new_nor_cleared():
    before = standing_of(release(pull(1, cause="a"), pull(2, cause="a")), MONDAY)
    report = make_report(release(pull(2, cause="b")), PLACE, before)

    assert [line.subject for line in report.sections[-1].lines] == ["None"]


def test_two_hundred_prs_are_all_counted_and_an_override_is_still_shown():
    override = waiver("Everything", remedy=Remedy.OVERRIDE, reason="The fix can't wait")
    waivers = (override, *(waiver(pull=number) for number in range(50)))
    items = [pull(number, summary="It fails. " * 30) for number in range(200)]
    report = make_report(release(*items, waivers=waivers), PLACE, standing_of(release(), MONDAY))
    text = "\n".join(limits.texts(report_message(report).blocks))

    shown, more = text.count("*New failure:*"), int(re.search(r"• and (\d+) more", text)[1])
    assert shown >= 15
    assert shown + more == 200
    assert "*New:* 200 items" in text
    assert "The fix can't wait" in text


def test_findings_are_never_quoted():
    secret = Finding(line=1, kind=Kind.TEST, text="hunter2", fingerprint="f", excerpt="hunter2")
    judged = release(
        pull(1, findings=(secret,), private=True), waivers=(waiver(findings=(secret,)),)
    )

    assert "hunter2" not in repr((make_report(judged, PLACE, None), standing_of(judged, MONDAY)))


def hostile_report(seed):
    dice = random.Random(seed)
    tricks = TRICKS if seed % 2 else dice.sample(TRICKS, 3)
    huge = "".join(dice.choices(tricks, k=50)).ljust(60, "x") * 20_000

    def text():
        return huge if dice.random() < 0.2 else "".join(dice.choices(tricks, k=dice.randint(0, 9)))

    def item(number):
        url = dice.choice(["javascript:alert(1)", "", f"{GITHUB}/{text()[:2000]}", GITHUB + "/1"])
        state = dice.choice([State.BLOCKED, State.WAITING])
        return pull(number, state, subject=text(), summary=text(), url=url)

    def judged(numbers):
        return release(
            *map(item, numbers),
            branch=text(),
            owners={f"pull:{number}": text() for number in numbers},
            last_tag=Tag(text(), "", MONDAY),
            tagged_as=text(),
            waivers=tuple(waiver(text(), reason=text(), author=text()) for _ in range(30)),
        )

    before = standing_of(judged(range(198, 202)), MONDAY)
    return make_report(judged(range(200)), replace(PLACE, repository=text()), before)


@pytest.mark.parametrize("seed", range(16))
def test_hostile_text_stays_within_the_limits_and_stays_text(seed):
    report = hostile_report(seed)
    message = report_message(report)
    texts = list(limits.texts(message.blocks))

    assert list(limits.problems(message.blocks)) == []
    assert sum(len(each.encode()) for each in texts) < limits.MAX_TOTAL_TEXT
    assert len(message.text) < 4000
    assert [Block.parse(each).to_dict() for each in message.blocks] == message.blocks
    for markup in (message.text, *texts[1:]):
        rest = LINK.sub("", markup)
        assert not re.search(r"[<>~\x00\x1b\u202e]|://|www\.|@\w|\s:\w+:|(?<![^\W_])_", rest)

    html = MarkdownIt("js-default").render(report_markdown(report))
    assert all(re.match(r"https://(github|gate)\.", url) for url in re.findall('href="(.*)', html))
    assert html.count("<h1>") == 1
