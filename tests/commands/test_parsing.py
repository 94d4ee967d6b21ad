import random

import pytest

from gatekeeper.gate.commands import Order, Typo, Verb, may_hold_command, parse_commands


@pytest.mark.parametrize(
    "comment",
    [
        "/gatekeeper waive a1b2c3 Runner is broken",
        "\ufeff/GateKeeper   WAIVE\tA1B2C3  Runner is broken  \r\n",
        "      /gatekeeper waive `a1b2c3`: Runner is broken",
        "\u00a0/gatekeeper\u00a0waive a1b2c3 Runner is broken",
        "I looked at it.\r\n  /gatekeeper: waive a1b2c3\r\nRunner is broken\r\n\r\nThanks",
        "> /gatekeeper override no\n\n/gatekeeper waive a1b2c3 Runner is broken",
        "```\ncode\n```\n/gatekeeper waive a1b2c3 Runner is broken",
    ],
)
def test_a_command_as_people_type_it(comment):
    (order,) = parse_commands(comment)
    assert (order.verb, order.targets) == (Verb.WAIVE, ("a1b2c3",))
    assert order.reason == "Runner is broken"
    assert may_hold_command(comment)


@pytest.mark.parametrize(
    "comment",
    [
        "Try /gatekeeper override now",
        "`/gatekeeper override now`",
        "Type `\n/gatekeeper override now\n` there",
        "```\n/gatekeeper override now\n```",
        "~~~sh\n/gatekeeper override now",
        "````\n```\n/gatekeeper override now\n```\n````",
        "Type this:\n\n    /gatekeeper override now",
        "> /gatekeeper override now",
        "> They wrote:\n/gatekeeper override now",
        "<!--\n/gatekeeper override now\n-->",
        "Hello <!--\n/gatekeeper override now\n-->",
        "<pre>\n\n/gatekeeper override now\n</pre>",
        "- Step one\n  /gatekeeper override now",
        "/gatekeeper/service/due.py has a bug",
        "/gateway restart",
    ],
)
def test_what_is_only_quoted_is_no_command(comment):
    assert parse_commands(comment) == []


@pytest.mark.parametrize(
    ("comment", "closest"),
    [
        ("/gatekeeper wiave a1b2c3 x", Verb.WAIVE),
        ("/gatekeeper re-run", Verb.RERUN),
        ("/gatekeeper retry", Verb.RERUN),
        ("/gatekeper override now", Verb.OVERRIDE),
        ("/gatekeeper xyzzy", None),
    ],
)
def test_a_typo_is_never_an_order(comment, closest):
    (typo,) = parse_commands(comment)
    assert isinstance(typo, Typo)
    assert typo.closest is closest


@pytest.mark.parametrize(
    ("words", "targets", "reason"),
    [
        ("ALL known", ("all",), "known"),
        ("a1b2c3, 00ff00 both", ("a1b2c3", "00ff00"), "both"),
        ("a1b2c slipped", ("a1b2c",), "slipped"),
        ("4090 is out", (), "4090 is out"),
        ("a1b2c3 all is well", ("a1b2c3",), "all is well"),
    ],
)
def test_targets_are_told_from_the_reason(words, targets, reason):
    assert parse_commands(f"/gatekeeper waive {words}") == [Order(Verb.WAIVE, targets, reason)]


def test_each_line_is_a_command_and_the_name_alone_asks_for_help():
    found = parse_commands("/gatekeeper rerun\n/gatekeeper")
    assert [each.verb for each in found] == [Verb.RERUN, Verb.HELP]


def test_any_text_parses_and_fencing_or_quoting_it_leaves_no_command():
    pieces = [
        "/gatekeeper ",
        "waive ",
        "all",
        "\n",
        "\r\n",
        "\n\n",
        "```",
        "> ",
        "    ",
        "\0",
        "<!--",
    ]
    for seed in range(300):
        text = "".join(random.Random(seed).choices(pieces, k=14))
        assert may_hold_command(text) or not parse_commands(text)
        assert not parse_commands(f"~~~~\n{text}\n~~~~")
        assert not parse_commands("\n".join(f"> {line}" for line in text.splitlines()))
