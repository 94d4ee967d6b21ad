"""Leaving out common ends loses no edit."""

import random

import pytest

from gatekeeper.picks.ends import without_common_ends


@pytest.mark.parametrize("seed", range(50))
def test_only_whole_lines_that_both_versions_share_are_left_out(seed):
    chance = random.Random(seed)
    lines = [b"line %d\n" % n for n in range(2000)]
    old = b"".join(lines)
    for _ in range(chance.randint(1, 2)):
        at = chance.choice([0, len(lines), chance.randrange(len(lines))])
        lines[at : at + chance.randrange(300)] = [chance.choice([b"", b"new\n", b"no newline"])]
    new = b"".join(lines)
    before, after = without_common_ends(old, new)
    head, _, tail = old.partition(before)
    assert head + after + tail == new
    assert not head or head.endswith(b"\n")
    assert not tail or (before.endswith(b"\n") and after.endswith(b"\n"))


def test_long_file_with_one_edit_becomes_short():
    half = b"same\n" * 10_000
    assert max(map(len, without_common_ends(half + b"a\n" + half, half + b"b\n" + half))) < 2100
