"""A log as a series of overlapping windows, so that memory does not grow with its size."""

import re
from collections.abc import Iterable, Iterator

from gatekeeper.logs import limits

SIZE = 8 * limits.MIB
# What surrounds a window, for the messages that begin on one side of its edge and end on the other.
MARGIN = 256 * 1024
ESCAPE, CARET, TAB = b"\x1b^\t"
# What a log copied from a web page has for some of its spaces.
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
JUNK_SAMPLE = 64 * 1024
_CONTROLS = bytes([*range(7), *range(16, 27), *range(28, 32)])

_LINE_END = re.compile(rb"[\r\n]")
_BACK = re.compile(rb"\x1b\[\d*[DG]")
_ESCAPES = re.compile(
    rb"\x1b(?:\[[0-9;:?]*[A-Za-z]|[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([AB0]|[=>])?"
)
_ISO_TIME = rb"\d{4}-\d\d-\d\dT[\d:.]+Z"
_PREFIXES = re.compile(
    rb"\n(?:(?=[\d[\xef])(?:%b ?|\[%b\] ?|\[?\d\d:\d\d:\d\d\]? |\xef\xbb\xbf(?:%b ?)?))?"
    # The service's marks; BuildKit; CTest; torchrun; Lerna, Turborepo, pnpm, Compose; then Ant.
    rb"(?:##\[(?:error|warning)\]|::error(?: [^\n]*?)?::|#\d+ \d+\.\d+ |\d{1,4}+:(?: |(?=\n))"
    rb"|\[(?:rank|default)\d+\]:|\[\d\] |@[\w-]+/[\w.-]+: "
    rb"|[\w@.-]++(?:(?::|/[\w@/.-]++[: ])(?:test|build|lint)(?:[:-][\w:-]+)?: "
    rb"|(?<=[-_]\d) +\|(?: |(?=\n))))?"
    rb"(?: ++\[[a-z][\w:-]*\](?: (?!\xe2\x80\xba)|(?=\n))|\[junitlauncher\] ){0,2}+"
    % (_ISO_TIME, _ISO_TIME, _ISO_TIME)
)
# `gh run view --log` puts the job and the step first, and spells out the escape character.
_GH_COLUMNS = re.compile(rb"\n[^\t\n]++\t[^\t\n]++\t(?=(?:\xef\xbb\xbf)?%b)" % _ISO_TIME)
_GH_COLOURS = re.compile(rb"\^\[\[[0-9;?]*[A-Za-z]")


def clean(lines: list[bytes]) -> list[bytes]:
    """The lines without colours, time stamps, and the labels that multiplexers put in front."""
    if not lines:
        return []
    text = b"\n" + b"\n".join(lines)
    if ESCAPE in text:
        if _BACK.search(text):
            lines = [_last_drawn(line) if _BACK.search(line) else line for line in lines]
            text = b"\n" + b"\n".join(lines)
        text = _ESCAPES.sub(b"", text)
    if NO_BREAK_SPACE[0] in text:
        text = text.replace(NO_BREAK_SPACE, b" ")
    if CARET in text:
        text = _GH_COLOURS.sub(b"", text)
    if TAB in text and b"Z " in text:
        text = _GH_COLUMNS.sub(b"\n", text)
    return list(map(bytes.rstrip, _PREFIXES.sub(b"\n", text)[1:].split(b"\n")))


def _last_drawn(line: bytes) -> bytes:
    """Progress bars move the cursor back, and the next message is drawn over them."""
    parts = (_ESCAPES.sub(b"", part) for part in reversed(_BACK.split(line)))
    return next((part for part in parts if part.strip()), b"")


class Window:
    """Whole lines from `start` to `end` of `data`. A carriage return ends a line too."""

    def __init__(self, data: bytes, start: int, end: int, first_line: int, origin: int) -> None:
        self.data, self.start, self.end = data, start, end
        self.origin = origin  # where `data` begins in the log
        self._counted = (start, first_line)

    def line_number(self, at: int) -> int:
        """Counts from the last place that was asked for, as most are asked for in order."""
        known, number = self._counted
        between = self.data[known:at] if at >= known else self.data[at:known]
        # `replace` finds them by memchr, which is three times as fast as `count`.
        lines = len(between) - len(between.replace(b"\n", b""))
        number += lines if at >= known else -lines
        self._counted = (at, number)
        return number

    def lines_at(self, ends: list[int], offset: int) -> tuple[list[int], list[bytes]]:
        """Where the lines with these matches start, and their raw text. Each comes once."""
        data, starts, lines = self.data, [], []
        find, rfind = data.find, data.rfind
        done = newline = -1
        for end in ends:
            at = end + offset - 1
            if at <= done:
                continue
            if at > newline:
                done = rfind(b"\n", 0, at)
                newline = find(b"\n", at)
                if newline < 0:
                    newline = len(data)
            start = rfind(b"\r", done + 1, at) + 1 or done + 1
            done = find(b"\r", at, newline)
            if done < 0:
                done = newline
            starts.append(start)
            lines.append(data[start:done])
        return starts, lines

    def line_end(self, at: int, end: int) -> int:
        """Where the line after the one at `at` starts."""
        found = _LINE_END.search(self.data, at, end)
        return found.end() if found else end

    def after(self, at: int, end: int, size: int = 768) -> Iterator[tuple[int, bytes]]:
        """The clean lines that are not blank from `at` to `end`, each with where it starts."""
        while at < end:
            stop = self.line_end(at + size, end)
            lines = self.data[at:stop].replace(b"\r", b"\n").split(b"\n")
            for raw, line in zip(lines, clean(lines), strict=True):
                if line:
                    yield at, line
                at += len(raw) + 1
            at, size = stop, size * 2

    def before(self, at: int, start: int, size: int = 768) -> Iterator[tuple[int, bytes]]:
        """Like `after`, backwards from the line that starts at `at`."""
        while at > start:
            first = _line_start(self.data, max(start, at - size), max(start, at - size - MARGIN))
            yield from reversed(list(self.after(first, at, at - first)))
            at, size = first, size * 2


def windows(chunks: Iterable[bytes]) -> Iterator[Window]:
    """The same windows however the log is cut into chunks. Raises LimitReached."""
    held: list[bytes] = []
    size = start = origin = 0
    line = 1
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        while size >= start + SIZE + MARGIN:
            data = b"".join(held)
            window = _window(data, start, _cut(data, start + SIZE), line, origin)
            yield window
            line = window.line_number(window.end)
            kept = _line_start(data, window.end - MARGIN)
            held, size = [data[kept:]], size - kept
            start, origin = window.end - kept, origin + kept
            if origin > limits.LOG_BYTES:
                raise limits.LimitReached(f"it is over {limits.LOG_BYTES // limits.MIB} MiB long")
    data = b"".join(held)
    yield _window(data, start, len(data), line, origin)


def _window(data: bytes, start: int, end: int, line: int, origin: int) -> Window:
    sample = data[start : start + JUNK_SAMPLE]
    if 0 in sample and len(sample.translate(None, _CONTROLS)) < 0.95 * len(sample):
        raise limits.LimitReached("it holds binary data or UTF-16, not UTF-8 text")
    return Window(data[: end + MARGIN], start, end, line, origin)


def _cut(data: bytes, at: int) -> int:
    cut = _line_start(data, at)
    if at - cut > limits.LINE_BYTES:
        raise limits.LimitReached(f"a line is over {limits.LINE_BYTES // limits.MIB} MiB long")
    return cut


def _line_start(data: bytes, at: int, earliest: int = 0) -> int:
    newline = data.rfind(b"\n", earliest, at) + 1 or earliest
    return data.rfind(b"\r", newline, at) + 1 or newline
