"""Takes further numbers out of texts in which most of them are counts, not wrong values."""

import re

from gatekeeper.logs.lasting import lasting
from gatekeeper.logs.search import Sieve

EXACT_WORDS = 40

# The names within a temporary folder are mostly made up too.
_NUMBER = re.compile(
    r"(?=[\da-f/-])(?:(?<![\w-])[a-f-]*+\d[\da-f-]*+(?!\w)|0x[\da-f]++|\d++|/TMP/[^\s'\":]++)"
)
_PASSES = r"(?i:ok|pass(?:ed|es|ing)?|succe(?:ss|sses|eded)|skip(?:s|ped)?|total|assertions)"
_TOTAL = re.compile(
    rf"(?=\d)(?:(?<![\w.])\d++(?= {_PASSES}\b(?!:))|(?:(?<=\d of )|(?<=\d/))\d++(?= \w*test))"
    rf"|\b{_PASSES} ?[:=\t] *\d+"
)
_FAILURES = r"(?i:fail(?:ed|ing|ures?|s)?|error(?:s|ed)?|problems?|issues?|broken|bad)\b"
_CHECKS = r"(?i:tests?|steps?|scenarios?|features?|cases?|checks?|specs?|examples?|files?|suites?)"
FAILURE_COUNT = (
    rf"(?:\b\d+ (?:{_CHECKS} )?{_FAILURES}|{_FAILURES}(?: found)?(?: ?[:=] *\d+| \d+ {_CHECKS}))"
)
# In a line that counts failures: what was checked, and the share of it that passed.
_CHECKED = re.compile(
    rf"(?<![\w.])\d++(?= {_CHECKS}\b(?! {_FAILURES}| of))|(?<=\bof )\d++|(?<![\d.])[\d.]++(?=%)"
    rf"|\b(?:{_CHECKS}|(?i:tried|tested|checked|ran|run)) ?[:=] *\d+"
)
_MAY_TOTAL = Sieve([rf"\d (?:{_PASSES}|\w*test)|{_PASSES} ?[:=\t] *\d", FAILURE_COUNT])
_NOT_A_THING = r"(?:but|is|to|and|instead|bad|(?:issue|problem|hint|violation|warning)s?)\b"
# Counts of things other than faults, shares, progress and versions.
_AMOUNT = re.compile(
    rf"(?<![\w.,/])\d++(?:[.,/]\d++)*+(?= ?%| (?!{_NOT_A_THING})[A-Za-z])"
    r"|(?<!\d)\d++(?:/\d++|(?:\.\d++){2,})|(?<=\bof )\d++|/TMP/[^\s'\":]++"
    rf"|\b(?:{_PASSES}|{_CHECKS}|changed) ?[:=] *\d+"
)


def without_numbers(text: str) -> str:
    """For the lines of a program's own log, whose numbers are counters and ids."""
    return _NUMBER.sub("0", lasting(text))


def without_totals(text: str) -> str:
    """For an unknown tool's summary: a change that adds a test alters all but its failures."""
    for index in reversed(_MAY_TOTAL.occurring(text)):
        text = (_TOTAL, _CHECKED)[index].sub("", text)
    return text


def without_amounts(text: str) -> str:
    """For how some output ends. Only in its last words may a number be the value that was wrong."""
    words = lasting(text).split(" ")
    earlier, last = " ".join(words[:-EXACT_WORDS]), " ".join(words[-EXACT_WORDS:])
    return f"{_NUMBER.sub('0', earlier)} {_AMOUNT.sub(_zeroed, last)}".strip()


def _zeroed(match: re.Match[str]) -> str:
    return _NUMBER.sub("0", match[0])
