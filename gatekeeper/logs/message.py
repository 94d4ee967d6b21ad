"""Picks an error's message, and its file and line, out of the lines that report it."""

# The look-alike characters are the ones that tools print.
# ruff: noqa: RUF001

import re
from collections.abc import Iterable, Iterator

from gatekeeper.logs.amounts import without_numbers
from gatekeeper.logs.fingerprint import digest
from gatekeeper.logs.lasting import lasting
from gatekeeper.logs.redact import redact
from gatekeeper.logs.statements import goes_on, is_frame_of_test, marked_as_jest_does

LINE_LENGTH = 1000
MESSAGE_LINES = 12

_FRAME_PATTERN = (
    r"\s*+(?:at \S.*(?:[:(]\d+|\)$|line \d+|\) ?~?\[.*\]$)|at <\w+>"
    r"|\.\.\. ?\d+ (?:more|common)"
    r"|#\d+ +(?:0x|/)|# \S+:\d+|from \S+:\d+|\S+:\d+:in [`']|\S+@\S+:\d+|❯ .*:\d+"
    r"|note: run with|\S+\.\w+:\d+(?:$| \+0x)|\d+: +(?:0x|<|\w+::)"
    r"|[Ss]tack ?(?:back)?[Tt]race:|--- End of)"
)
_FRAME = re.compile(_FRAME_PATTERN)
# Stack frames and quoted source change with edits that leave the failure as it was.
_SCENERY = re.compile(
    _FRAME_PATTERN + r"|\s*+(?:File \".*\", line \d+,|Traceback \(most|\d+ *\|(?: |$)|[\^~ ]+$"
    r"|\|[-^~_|/ ]*$|[-=_*]{5,}$|(?:_ ){5}|⎯|Error Message:$|travis_(?:time|fold):)"
)
_QUOTING = re.compile(r'( +)File ".*", line \d+(?:,|$)')
_GROUP = re.compile(r" *\+ Exception Group Traceback| *\| [\w.]*Group: ")
_GROUP_MARGIN = re.compile(r" *(?:\| ?|\+[-+].*|\+ Exception Group.*)")
# Such an exception has only the method that threw it to tell it from another.
_BARE = re.compile(r"\s*(?:Caused by: )?(?:[a-z]\w*\.)+\w*Exception$")
_METHOD = re.compile(r"\s+at (?:\S+/)?([\w.$<>]+)\(")
_COMPARES = re.compile(
    r"(?:E {3})?\s*+(?:[-+](?![-+])|(?:left|right): |First has \d|.* evaluates to "
    r"|(?i:(?:but )?(?:got|was|want|expected|actual|received|which is))\b|.*, want\b)"
)
_TELLING = re.compile(r"(?:E {3})?\s*(?:[\w.$]*(?:Error|Exception|Failed)\b|assert |[Ee]xpect)")
_ID = re.compile(rb"[\da-f][\da-f.:-]{3,}|\d+ ?m?s\b")
_PLACE = re.compile(
    r"[\s(\"'\[]((?:[A-Za-z]:)?[\w@./\\+-]{1,300}\.[A-Za-z]\w{0,6})"
    r"(?::(?:line )?|\", line |\((?=\d+,\d+\)|\d+\) ?:))(\d{1,9})\b"
)
LIBRARY = re.compile(
    r"(?:site|dist)-packages|[/\\][Ll]ib[/\\]python|<frozen|node_modules|node:|/rustc/|/gems/"
    r"|libsanitizer|compiler-rt|vg_replace|/usr/include/|Assert\w*\.java"
    r"|at (?:org\.(?:junit|testng)|java|jdk|sun)\."
)


def as_text(line: bytes) -> str:
    """A line's text. The rest of a long line is kept as a digest, so that it still counts."""
    if len(line) <= LINE_LENGTH:
        return line.decode(errors="replace")
    head = redact(line[: 4 * LINE_LENGTH].decode(errors="replace"))[:LINE_LENGTH]
    rest = line[LINE_LENGTH:]
    # An error's small numbers may be its values. Those of any other long line are mostly ids.
    rest = _ID.sub(b"", rest) if _TELLING.match(head) else rest.translate(None, b"0123456789abcdef")
    return f"{head}… {digest_word(rest)}"


def is_frame(line: str) -> bool:
    return _FRAME.match(line) is not None


def is_quoted_source(line: bytes, above: bytes) -> bool:
    frame = _QUOTING.match(as_text(above))
    return frame is not None and line.startswith(f"{frame[1]}  ".encode())


def gist(lines: list[str]) -> list[str]:
    """The lines that say what went wrong. Those past the first few count through a digest."""
    kept: list[str] = []
    quoted, indent, of_test = None, "", False
    # However many statements lead to an error, they take none of its room.
    room = MESSAGE_LINES + sum(line.startswith(">   ") for line in lines)
    for line in _without_group_margins(marked_as_jest_does(lines)):
        # Python quotes the source under each frame. The test's own and the last say what failed.
        if frame := _QUOTING.match(line):
            if quoted and of_test:
                kept.append(quoted)
                room += 1
            quoted, indent, of_test = "", frame[1] + "  ", is_frame_of_test(line)
        elif quoted is not None and line.startswith(indent):
            if not quoted or goes_on(quoted[:LINE_LENGTH]):
                quoted += line.rstrip("^~ ")
        elif not _SCENERY.match(line):
            kept += [quoted, line] if quoted else [line]
            quoted = None
        elif kept and _BARE.match(kept[-1]) and (method := _method(line)):
            kept.append(f"in {method}")
    if len(kept) <= room:
        return kept
    # That far down, numbers are mostly those of a dumped log, unless they are being compared.
    values = "\n".join(filter(_COMPARES.match, kept[room:]))
    rest = without_numbers("\n".join(kept[room:])) + (values and lasting(values))
    return [*kept[:room], f"… {digest_word(rest.encode(errors='replace'))}"]


def _method(frame: str) -> str | None:
    found = _METHOD.match(frame)
    return found[1].rstrip("$0123456789") if found and not LIBRARY.search(frame) else None


def _without_group_margins(lines: Iterable[str]) -> Iterator[str]:
    """Python sets an exception group behind bars, as compilers do quoted source."""
    grouped = False
    for line in lines:
        grouped = grouped or ("Group" in line and _GROUP.match(line) is not None)
        if not (grouped and (margin := _GROUP_MARGIN.match(line))):
            yield line
        elif margin.end() < len(line):
            yield line[margin.end() :]


def headline(message: list[str]) -> str:
    """The line of a message that best sums it up."""
    telling = (line for line in message if _TELLING.match(line))
    marked = (line for line in message if line.startswith("E   "))
    return next(telling, next(marked, message[0])).removeprefix("E   ").strip()


def place(lines: Iterable[str]) -> tuple[str | None, int | None]:
    """The first file and line that is not a library's."""
    for line in lines:
        found = _PLACE.search(f" {line}")
        if found and not LIBRARY.search(found.string, 0, found.end()):
            return found[1], int(found[2])
    return None, None


def digest_word(data: bytes) -> str:
    """A digest that does not look like an id, which fingerprints would leave out."""
    return digest(data).translate(str.maketrans("0123456789", "ghijklmnop"))
