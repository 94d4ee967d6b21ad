"""A line as its tool wrote it: no colours, time stamps, or labels of multiplexers."""

import re

ESCAPE, CARET, TAB, LATIN = b"\x1b^\t\xc2"
# What a log copied from a web page has for some of its spaces.
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()

_BACK = re.compile(rb"\x1b\[\d*[DG]")
# `re` is quicker with an empty last choice than with an optional group.
_ESCAPES = re.compile(
    rb"\x1b(?:\[[0-9;:?]*+[A-Za-z]|[\]_][^\x07\x1b]*+(?:\x07|\x1b\\)|\([AB0]|[=>]|)"
)
_ISO_TIME = rb"\d\d\d\d-\d\d-\d\dT[\d:.]++Z"
_PREFIXES = re.compile(
    rb"(?:(?=[\d[\xef])(?:%b ?+|\[%b\] ?+|\[?\d\d:\d\d:\d\d\]? |\xef\xbb\xbf(?:%b ?|))|)"
    # The service's marks; BuildKit; CTest; torchrun; Lerna, Turborepo, pnpm, Compose; then Ant.
    rb"(?:##\[(?:error|warning)\]|::error(?: .*?|)::|#\d++ \d++\.\d++ |\d{1,4}+:(?: |$)"
    rb"|\[(?:rank|default)\d+\]:|\[\d\] |@[\w-]+/[\w.-]+: "
    rb"|[\w@.-]++(?:(?::|/[\w@/.-]++[: ])(?:test|build|lint)(?:[:-][\w:-]+|): "
    rb"|(?<=[-_]\d) +\|(?: |$))|)"
    rb"(?: ++\[[a-z][\w:-]*\](?: (?!\xe2\x80\xba)|$)|\[junitlauncher\] ){0,2}+"
    % (_ISO_TIME, _ISO_TIME, _ISO_TIME)
)
# `gh run view --log` puts the job and the step first, and spells out the escape character.
_GH_COLUMNS = re.compile(rb"[^\t]++\t[^\t]++\t(?=(?:\xef\xbb\xbf)?%b)" % _ISO_TIME)
_GH_COLOURS = re.compile(rb"\^\[\[[0-9;?]*[A-Za-z]")


def clean(line: bytes) -> bytes:
    if ESCAPE in line:
        line = _last_drawn(line) if _BACK.search(line) else _ESCAPES.sub(b"", line)
    if LATIN in line:
        line = line.replace(NO_BREAK_SPACE, b" ")
    if CARET in line:
        line = _GH_COLOURS.sub(b"", line)
    if TAB in line and (columns := _GH_COLUMNS.match(line)):
        line = line[columns.end() :]
    prefixes = _PREFIXES.match(line)
    return line[prefixes.end() if prefixes else 0 :].rstrip()


def _last_drawn(line: bytes) -> bytes:
    """Progress bars move the cursor back, and the next message is drawn over them."""
    parts = (_ESCAPES.sub(b"", part) for part in reversed(_BACK.split(line)))
    return next((part for part in parts if part.strip()), b"")
