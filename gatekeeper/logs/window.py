"""A log as a series of overlapping windows, so that memory does not grow with its size."""

import re
from collections.abc import Iterable, Iterator

from gatekeeper.logs import limits
from gatekeeper.logs.cleaning import LATIN, NO_BREAK_SPACE, clean

SIZE = 8 * limits.MIB
# What surrounds a window, for the messages that begin on one side of its edge and end on the other.
MARGIN = 256 * 1024
JUNK_SAMPLE = 64 * 1024
_CONTROLS = bytes([*range(7), *range(16, 27), *range(28, 32)])

_LINE_END = re.compile(rb"[\r\n]")
_LINE = re.compile(rb"[^\r\n]+")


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
        # `replace` finds them by memchr, which is twice as fast as `count`.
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

    def after(self, at: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The clean lines that are not blank from `at` to `end`, each with where it starts."""
        return _cleaned(_LINE.finditer(self.data, at, end))

    def before(self, at: int, start: int) -> Iterator[tuple[int, bytes]]:
        """Like `after`, backwards from the line that starts at `at`."""
        size = 256
        while at > start:
            first = _line_start(self.data, max(start, at - size), max(start, at - size - MARGIN))
            yield from _cleaned(reversed(list(_LINE.finditer(self.data, first, at))))
            at, size = first, size * 2


def _cleaned(raws: Iterable[re.Match[bytes]]) -> Iterator[tuple[int, bytes]]:
    for raw in raws:
        if line := clean(raw[0]):
            yield raw.start(), line


def windows(chunks: Iterable[bytes]) -> Iterator[Window]:
    """The same windows however the log is cut into chunks. Raises LimitReached."""
    held: list[bytes] = []
    size = start = origin = 0
    line = 1
    for chunk in _with_plain_spaces(chunks):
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


def _with_plain_spaces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Keywords are sought before any line is cleaned, and many of them hold a space."""
    half = b""
    for chunk in chunks:
        text = half + chunk
        half = text[-1:] if text.endswith(NO_BREAK_SPACE[:1]) else b""
        yield text.removesuffix(half).replace(NO_BREAK_SPACE, b" ") if LATIN in text else text
    if half:
        yield half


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
