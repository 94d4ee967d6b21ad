import random
import string

import pytest

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.gate.known_issues import issue_body, parse_known_issue, suggest_message, too_broad

LINK = "https://ci.example/job/1"


def finding(text, **fields):
    return Finding(1, Kind.TEST, text, "fingerprint", **fields)


def parsed(body):
    return parse_known_issue(7, "GPU faults", "https://github.example/issues/7", body)


def issue(fields):
    return parsed(f"## Error\n```json\n{{{fields}}}\n```\n")


@pytest.mark.parametrize(
    "body",
    [
        '```json\n{"ErrorMessage": "illegal memory access", "ErrorPattern": "",}\n```',
        'Seen twice.\r\n  ```JSON \r\n  {errormessage: "Illegal Memory access"}\r\n  ```\r\n',
        '```\n{"ErrorMessage": "illegal memory access", "BuildRetry": true} // GPU\n```',
        '~~~json\n{"ErrorMessage": null, "ErrorPattern": "illegal .+ access"}',
        'Match this: {"ErrorMessage": "illegal memory access"}',
        '```text\n{"ErrorMessage": "a log"}\n```\n```json\n{"ErrorPattern": "illegal mem"}\n```',
    ],
)
def test_blocks_are_read_as_people_write_them(body):
    assert parsed(body).matches(finding("CUDA error: an illegal memory access was encountered"))
    assert parsed(body).matches(finding("test_add failed", excerpt="a\nillegal memory access\nb"))
    assert not parsed(body).matches(finding("CUDA error: out of memory"))


@pytest.mark.parametrize("body", [None, "", "No block.", '```json\n{"ErrorMessage": " "}\n```'])
def test_an_issue_without_a_filled_block_is_not_a_known_issue(body):
    assert parsed(body) is None


@pytest.mark.parametrize("pattern", [r"\bXid \d+\.", r"\\bXid \\d+\\."])
def test_a_backslash_is_kept_whether_or_not_it_is_doubled(pattern):
    known = issue(f'"ErrorPattern": "{pattern}"')
    assert known.matches(finding("NVRM: Xid 79."))
    assert not known.matches(finding("NVRM: Xid dd."))


@pytest.mark.parametrize("key", ["ErrorMessage", "ErrorPattern"])
def test_a_list_matches_on_successive_later_lines(key):
    known = issue(f'"{key}": ["NCCL watchdog", "", "rank lost"]')
    assert known.matches(finding("", excerpt="NCCL watchdog fired\nnoise\nrank lost"))
    assert not known.matches(finding("", excerpt="rank lost\nNCCL watchdog fired"))
    assert not known.matches(
        finding("NCCL watchdog: rank lost", excerpt="NCCL watchdog: rank lost")
    )


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ('"ErrorMessage": "bus fault" "BuildRetry": true', "broken on its line 1"),
        ('"ErrorMessage": ' + "[" * 3000, "broken"),
        ('"ErrorMessage": 137', "must be text"),
        ('"ErrorPattern": "bus(?! stop)"', "RE2"),
        ('"ErrorMessage": "' + "x" * 9000 + '"', "Shorten it"),
        ('"ErrorPattern": ".*"', "most logs"),
        ('"ErrorPattern": "bus fault|"', "most logs"),
        ('"ErrorPattern": [".", "."]', "most logs"),
        ('"ErrorMessage": "error"', "most logs"),
        ('"ErrorMessage": "exit code 1"', "most logs"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_or_broad_block_says_why_and_matches_nothing(fields, said):
    known = issue(fields)
    assert said in known.problem
    assert not known.matches(finding("error: bus fault, exit code 1"))


def test_a_pattern_that_matches_most_stored_failures_is_refused():
    known = issue('"ErrorMessage": "RuntimeError"')
    different = [finding(f"RuntimeError: {letter}") for letter in string.ascii_letters]
    one_cause = [finding(f"t_{c} RuntimeError: lost", test=f"t_{c}") for c in string.ascii_letters]
    assert "52 of 52" in too_broad(known, different)
    assert too_broad(known, one_cause) is None


@pytest.mark.parametrize(
    ("text", "suggested"),
    [
        ("FAILED t.py::test_a - OSError: device is busy at 0x7f12", "OSError: device is busy at"),
        ("src/a.cc:12:3: error: no member named 'size'", "error: no member named 'size'"),
        ("worker 12 lost its connection after 3.5s", "lost its connection after"),
        ("Xid 79", "Xid 79"),
    ],
)
def test_the_suggested_message_is_the_stable_part(text, suggested):
    assert suggest_message(finding(text, test="t.py::test_a")) == suggested


def test_a_new_issue_round_trips_whatever_its_text_holds():
    rng = random.Random(3)
    pieces = ['"', "'", "\\", "\\d", "\\n", "```", "~~~", "\x08", "é😀", "@all", "<b>", "}", " "]
    for _ in range(60):
        message = f"bus {''.join(rng.choices(pieces, k=6))} fault"
        seen = finding(message, excerpt='````\n```json\n{"ErrorMessage": "other"}\n```\n@all')
        known = parsed(issue_body(message, r"Xid \d+\b", seen, LINK))
        assert (known.messages, known.patterns) == ((message,), (r"Xid \d+\b",))
        assert known.matches(seen)


def test_the_log_and_the_link_stay_text():
    body = issue_body("bus fault", None, finding("```\n@all"), f"{LINK}> @all")
    assert body.endswith(f"<{LINK}%3E%20@all>\n\n````text\n```\n@all\n````\n")
    assert "javascript" not in issue_body("bus fault", None, finding("a"), "javascript:x")
