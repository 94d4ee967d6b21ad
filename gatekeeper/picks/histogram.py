"""Lines up two versions of a file as git's merge does, by the histogram diff that libgit2 lacks.

It keeps the longest run of equal lines that holds one of the rarest, and does the same on either
side of that. Then it slides each edit as far down as equal lines allow.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from operator import itemgetter

# Git turns to another diff where every shared line occurs more often.
MOST_REPEATS = 64
# The work is quadratic at worst. After passing so many lines, starting git is the quicker way.
MOST_STEPS, STEPS_A_LINE, STEPS_A_RUN = 300_000, 100, 100
# A shorter stretch is as quickly lined up as shown not to matter.
SHORTEST_SKIPPED = 10

Lines = list[bytes]
# Where some old lines start and end, and where some new ones do.
Span = tuple[int, int, int, int]
# Where equal lines start among the old and the new, and how many they are.
Run = tuple[int, int, int]
NO_RUN = 0, 0, 0
# How many lines of one version are edited, by how many kept lines precede them.
Groups = dict[int, int]


class Undecided(Exception):
    """Only git can tell."""


def edits(old: Lines, new: Lines, counts: Counter[bytes], near: Sequence[Span] = ()) -> list[Span]:
    """Git's edits, in order. `counts` are those of the old lines.

    Given `near`, edits that can't come to touch one of those may be lumped together.
    """
    found = list(_Aligner(old, new, counts).edits(near))
    removed, added, gone = {}, {}, 0
    for start, end, new_start, new_end in found:
        if end > start:
            removed[start - gone] = end - start
        if new_end > new_start:
            added[start - gone] = new_end - new_start
        gone += end - start
    spans = found
    for lines, groups, others in (old, removed, added), (new, added, removed):
        if (slid := _slid(lines, groups, others)) != groups:
            groups.clear()
            groups |= slid
            spans = _spans(removed, added)
            # That can bring equal lines into one edit. Only some versions of git pair them again.
            for start, end, new_start, new_end in set(spans).difference(found):
                if not set(old[start:end]).isdisjoint(new[new_start:new_end]):
                    raise Undecided
    return spans


def _spans(removed: Groups, added: Groups) -> list[Span]:
    spans, gone, come = [], 0, 0
    for kept in sorted(removed.keys() | added.keys()):
        start, new_start = kept + gone, kept + come
        gone, come = gone + removed.get(kept, 0), come + added.get(kept, 0)
        spans.append((start, kept + gone, new_start, kept + come))
    return spans


class _Aligner:
    def __init__(self, old: Lines, new: Lines, counts: Counter[bytes]) -> None:
        self.old, self.new, self.counts = old, new, counts
        self.steps = MOST_STEPS + STEPS_A_LINE * len(old)
        # The last run that was found at each offset between the two, as a range of the old lines.
        self.runs: dict[int, tuple[int, int]] = {}

    def edits(self, near: Sequence[Span]) -> Iterator[Span]:
        # Each with where the kept run before it starts, and where that after it ends.
        pending = [((0, len(self.old), 0, len(self.new)), 0, len(self.old))]
        while pending:
            span, before, after = pending.pop()
            start, end, new_start, new_end = span
            is_open = start < end and new_start < new_end
            if is_open and not (near and self._is_apart(start, end, before, after, near)):
                i, j, length = self._best_run(span)
                if length:
                    pending.append(((i + length, end, j + length, new_end), i, after))
                    pending.append(((start, i, new_start, j), before, i + length))
                    continue
            if start < end or new_start < new_end:
                yield span

    def _is_apart(
        self, start: int, end: int, before: int, after: int, near: Sequence[Span]
    ) -> bool:
        """Whether kept lines that no edit can slide over lie between these and all of `near`."""
        n = bisect_left(near, start, key=itemgetter(1))
        if end - start < SHORTEST_SKIPPED or (n < len(near) and near[n][0] <= end):
            return False
        if n and not self._has_fence(max(before, near[n - 1][1]), start):
            return False
        return n == len(near) or self._has_fence(end, min(after, near[n][0]))

    def _has_fence(self, start: int, end: int) -> bool:
        """An edit only slides over a line that it holds too."""
        line = next((line for line in self.old[start:end] if self.counts[line] == 1), None)
        self._spend(len(self.new))
        return line is not None and self.new.count(line) == 1

    def _best_run(self, span: Span) -> Run:
        """The longest run with a unique line wins, unless repeated lines could make a longer one.

        Rarity goes by the span alone, but the whole file's counts mostly settle it.
        """
        start, end, new_start, new_end = span
        self._spend((new_end - new_start) // 4)
        run, unseen = self._longest_run(span, self.counts)
        if unseen < max(run[2], 1):
            return run
        self._spend(3 * (end - start))
        counts = Counter(self.old[start:end])
        if counts.keys().isdisjoint(self.new[new_start:new_end]):
            return NO_RUN
        run, unseen = self._longest_run(span, counts)
        return run if unseen <= run[2] else self._rarest_run(span, counts)

    def _longest_run(self, span: Span, counts: Counter[bytes]) -> tuple[Run, int]:
        """The first longest run with a line that `counts` has once, and a bound on any other run.

        A line that is counted once or never is in no run but its own. So after each such line,
        as many lines as the best run has can be leapt over.
        """
        old, new, count = self.old, self.new, counts.get
        start, end, at, new_end = span
        best, longest, unseen, hint = NO_RUN, 0, 0, start
        while (j := at + longest) < new_end:
            while j >= at and count(new[j], 0) > 1:
                j -= 1
            if j < at:
                j = at + longest + 1
                while j < new_end and count(new[j], 0) > 1:
                    j += 1
                unseen = max(unseen, j - at)
                if j == new_end:
                    break
            at = j + 1
            if count(line := new[j]):
                i = _find(old, line, hint, end)
                self._spend(i - hint if i >= 0 else end - start)
                if i >= 0 or (i := _find(old, line, start, hint)) >= 0:
                    run, hint = self._run_through(span, i, j), i
                    if run[2] > longest:
                        best, longest = run, run[2]
        return best, unseen

    def _rarest_run(self, span: Span, counts: Counter[bytes]) -> Run:
        """Git's own way: it takes each run that is longer than the last, or has a rarer line."""
        start, end, j, new_end = span
        best, rarest = NO_RUN, MOST_REPEATS + 1
        while j < new_end:
            line, following = self.new[j], j + 1
            at = start if 0 < counts[line] <= rarest else end
            while at < end and (i := _find(self.old, line, at, end)) >= 0:
                first, new_first, length = run = self._run_through(span, i, j)
                self._spend(i - at + length)
                rarity = min(map(counts.__getitem__, self.old[first : first + length]))
                if length > best[2] or rarity < rarest:
                    best, rarest = run, rarity
                at, following = first + length, max(following, new_first + length)
            j = following
        if rarest > MOST_REPEATS:
            raise Undecided
        return best

    def _run_through(self, span: Span, i: int, j: int) -> Run:
        start, end, new_start, new_end = span
        offset = j - i
        start, end = max(start, new_start - offset), min(end, new_end - offset)
        first, last = self.runs.get(offset, (0, 0))
        if not first <= i < last:
            first, last = self.runs[offset] = self._equal_around(i, offset, start, end)
        first = max(first, start)
        return first, first + offset, min(last, end) - first

    def _equal_around(self, i: int, offset: int, start: int, end: int) -> tuple[int, int]:
        old, new, low, high = self.old, self.new, i, i + 1
        for step in 64, 8:
            while (to := low - step) >= start and old[to:low] == new[to + offset : low + offset]:
                low = to
            while (to := high + step) <= end and old[high:to] == new[high + offset : to + offset]:
                high = to
        while low > start and old[low - 1] == new[low - 1 + offset]:
            low -= 1
        while high < end and old[high] == new[high + offset]:
            high += 1
        return low, high

    def _spend(self, lines: int) -> None:
        self.steps -= STEPS_A_RUN + lines
        if self.steps < 0:
            raise Undecided


def _find(lines: Lines, line: bytes, start: int, end: int) -> int:
    try:
        return lines.index(line, start, end)
    except ValueError:
        return -1


def _slid(lines: Lines, groups: Groups, others: Container[int]) -> Groups:
    """Each joins those that it can reach, and ends as low as it can, or beside one of `others`."""
    done: Groups = {}
    pending, edited = dict(groups), 0
    for kept in groups:
        size, tried, top = pending.pop(kept, 0), 0, kept
        while size != tried:
            tried = size
            while kept and lines[kept + edited - 1] == lines[kept + edited + size - 1]:
                kept -= 1
                joined = done.pop(kept, 0)
                size, edited = size + joined, edited - joined
            top = kept
            while (at := kept + edited) + size < len(lines) and lines[at] == lines[at + size]:
                kept += 1
                size += pending.pop(kept, 0)
        if size:
            if top < kept:
                kept = next((at for at in range(kept, top - 1, -1) if at in others), kept)
            done[kept] = size
            edited += size
    return done
