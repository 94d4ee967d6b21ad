"""A log as a series of overlapping windows, so that memory does not grow with its size."""

import re
from collections.abc import Iterable, Iterator

from gatekeeper.logs import limits

SIZE = 8 * limits.MIB
# What surrounds a window, for the messages that begin on one side of its edge and end on the other.
MARGIN = 256 * 1024
BOM = b"\xef\xbb\xbf"
JUNK_SAMPLE = 64 * 1024
_CONTROLS = bytes([*range(7), *range(16, 27), *range(28, 32)])

_ESCAPES = re.compile(
    rb"\x1b(?:\[[0-9;:?]*[A-Za-z]|[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([AB0]|[=>])?"
)
_ISO_TIME = rb"\d{4}-\d\d-\d\dT[\d:.]+Z"
_PREFIXES = re.compile(
    rb"\n(?:(?:\xef\xbb\xbf)?%b ?|\[%b\] ?|\[?\d\d:\d\d:\d\d\]? |[^\t\n]+\t[^\t\n]+\t\S{0,3}%b ?)?"
    rb"(?:##\[(?:error|warning)\]|#\d+ \d+\.\d+ |\d+: (?=[\[/A-Z])|\[(?:rank|default)\d+\]:|[\w@/.-]+:(?:test|build|lint)\S*: "
    rb"|[\w.-]+[-_]\d+ +\| | +\[(?:junit|javac|exec|java|testng)\] )?"
    % (_ISO_TIME, _ISO_TIME, _ISO_TIME)
)


def clean(lines: list[bytes]) -> list[bytes]:
    """The lines without colours, time stamps, and the labels that multiplexers put in front."""
    text = b"\n" + b"\n".join(lines)
    if 0x1B in text:
        text = _ESCAPES.sub(b"", text)
    if b"^[[" in text:  # as `gh run view --log` writes them
        text = re.sub(rb"\^\[\[[0-9;?]*[A-Za-z]", b"", text)
    return [line.rstrip() for line in _PREFIXES.sub(b"\n", text).split(b"\n")[1:]] if lines else []


class Window:
    """Whole lines from `start` to `end` of `data`. A carriage return ends a line too."""

    def __init__(self, data: bytes, start: int, end: int, first_line: int, origin: int) -> None:
        self.data, self.start, self.end = data, start, end
        self.origin = origin  # where `data` begins in the log
        self._counted = (start, first_line)

    def line_number(self, at: int) -> int:
        """Counts from the last place that was asked for, as most are asked for in order."""
        known, number = self._counted
        if at >= known:
            number += self.data.count(b"\n", known, at)
        else:
            number -= self.data.count(b"\n", at, known)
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

    def after(self, at: int, end: int, size: int = 768) -> Iterator[tuple[int, bytes]]:
        """The clean lines that are not blank from `at` to `end`, each with where it starts."""
        while at < end:
            stop = self.data.find(b"\n", at + size, end) + 1 or end
            lines = self.data[at:stop].splitlines(keepends=True)
            for raw, line in zip(lines, _clean_ended(lines), strict=True):
                if line:
                    yield at, line
                at += len(raw)
            size *= 2

    def before(self, at: int, start: int, size: int = 768) -> Iterator[tuple[int, bytes]]:
        """Like `after`, backwards from the line that starts at `at`."""
        while at > start:
            first = self.data.rfind(b"\n", start, max(start, at - size)) + 1 or start
            yield from reversed(list(self.after(first, at, at - first)))
            at, size = first, size * 2


def _clean_ended(lines: list[bytes]) -> list[bytes]:
    return clean([line.rstrip(b"\r\n") for line in lines])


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


def _line_start(data: bytes, at: int) -> int:
    newline = data.rfind(b"\n", 0, at) + 1
    return data.rfind(b"\r", newline, at) + 1 or newline
