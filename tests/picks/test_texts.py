"""Files merge as in git, whose diff lines them up otherwise than libgit2's."""

import json
import random
from contextlib import suppress

import pygit2
import pytest
from click.testing import CliRunner

from gatekeeper.cli.commands import pick
from gatekeeper.picks import audit_range, try_picks
from gatekeeper.picks.conflicts import with_both_sides
from gatekeeper.picks.histogram import Undecided
from gatekeeper.picks.texts import merge_lines
from tests.picks.repos import RELEASE, picked_from


def versions(seed):
    """Three texts, with the repeated lines and moved blocks that diffs disagree over."""
    rng = random.Random(seed)
    repeated = ["}\n", "\n", "a\rb\n", "x\n", "y\n", "end\r\n"][: rng.randint(1, 6)]
    repeated += [f"twice {n}\n" for n in range(rng.choice([0, 0, 20]))]
    rare = rng.choice([0, 0.1, 0.4, 0.7, 0.9])

    def lines(count):
        made = (f"{rng.getrandbits(24)}\n" for _ in range(count))
        return [line if rng.random() < rare else rng.choice(repeated) for line in made]

    def edited(text, times):
        text = list(text)
        for _ in range(times):
            at, size = rng.randint(0, len(text)), rng.choice([1, 1, 1, 2, 3, 8, 30])
            block, action = text[at : at + size], rng.choice("iiddrrmc")
            if action in "drm":
                del text[at : at + size]
            to = rng.randint(0, len(text)) if action in "mc" else min(at, len(text))
            text[to:to] = block if action in "mc" else lines(rng.randint(1, 4) * (action != "d"))
        return text

    base = lines(rng.choice([0, 3, 8, 20, 60, 60, 200, 200]))
    shared = edited(base, rng.choice([0, 0, 0, 1]))
    texts = base, edited(shared, rng.choice([1, 2, 4, 12])), edited(shared, rng.choice([1, 1, 3]))
    ends = rng.choice([["\n"], ["\n"], ["\n"], [""], ["", "\n"]])
    return ["".join(text).removesuffix("\n") + rng.choice(ends) * bool(text) for text in texts]


def merged_by_git(repo, cases):
    """Each case as one file of a single merge. Gives its text, and if that is clean."""
    base, ours, theirs = (dict(enumerate(side)) for side in zip(*cases, strict=True))
    repo.branch(RELEASE, repo.commit("main", "Base", {str(n): base[n] for n in base}))
    repo.commit(RELEASE, "Ours", {str(n): ours[n] for n in ours})
    repo.commit("main", "Theirs", {str(n): theirs[n] for n in theirs})
    options = "--write-tree", "--name-only", "--no-messages"
    output = repo.git("merge-tree", *options, RELEASE, "main", check=False).stdout
    tree, *conflicts = output.decode().split()
    files = {blob.name: blob.data for blob in repo.repository[tree]}
    return [(relabelled(files[str(n)]), str(n) not in conflicts) for n in base]


def relabelled(text):
    text = text.replace(f"<<<<<<< {RELEASE}".encode(), b"<<<<<<< branch")
    return text.replace(b">>>>>>> main", b">>>>>>> pick")


def test_generated_texts_merge_as_in_git(blank):
    cases, outcomes = [versions(seed) for seed in range(2000)], []
    for case, (text, clean) in zip(cases, merged_by_git(blank, cases), strict=True):
        sides = list(map(str.encode, case))
        with suppress(Undecided):
            assert merge_lines(*sides) == (text if clean else None), case
            assert with_both_sides(*sides, marked=True) == text, case
            outcomes.append(clean)
    assert len(outcomes) > 1700
    assert 600 < sum(outcomes) < 1200


def spelt(letters):
    return "".join(f"{letter}\n" for letter in letters)


def test_longer_run_of_repeated_lines_can_displace_one_with_a_unique_line(blank):
    sides = list(map(spelt, ("ccbacbbcc", "ccbba", "cbzbbcc")))
    [(text, _)] = merged_by_git(blank, [sides])
    assert with_both_sides(*map(str.encode, sides), marked=True) == text


def test_edit_that_versions_of_git_line_up_differently_is_left_to_git():
    sides = ("debddceeceec", "dzeeceec", "cdeedbddceeceec")
    with pytest.raises(Undecided):
        with_both_sides(*(spelt(side).encode() for side in sides), marked=True)


def by_libgit2(repo, *sides):
    entries = (pygit2.IndexEntry("f", repo.repository.create_blob(s), 0o100644) for s in sides)
    merged = repo.repository.merge_file_from_index(*entries)
    return merged.contents.encode() if merged.automergeable else None


# The base, ours and theirs, with a letter for each line.
DISPUTED = {
    "only git conflicts": ("baa", "abaz", "aa"),
    "only libgit2 conflicts": ("baa", "abb", "b"),
    "both are clean, and differ": ("baaa", "baa", "bzbbaa"),
}


@pytest.mark.parametrize("name", DISPUTED)
def test_every_command_sides_with_git(blank, name):
    sides = list(map(spelt, DISPUTED[name]))
    [(text, clean)] = merged_by_git(blank, [sides])
    other = by_libgit2(blank, *sides)
    assert other != (text if clean else None)
    onto, source = blank.tip(RELEASE), blank.tip("main")
    expected = blank.cherry_pick(onto, source)

    [trial] = try_picks(blank.history(), onto, [source], with_prerequisites=False)
    assert trial.tree == expected
    assert all(conflict.hunks for conflict in trial.conflicts)
    arguments = ["--repo", str(blank.path), "--stdin", "--json"]
    output = CliRunner().invoke(pick.command, arguments, input=f"{onto} {source}\n").stdout
    assert json.loads(output)["tree"] == expected

    blank.commit(RELEASE, picked_from(source), {"0": (other or text) + b"own\n"})
    [audited] = audit_range(blank.history(), onto, RELEASE, ["main"])
    assert audited.codes == ("altered" if expected else "adapted",)


# Lines that all repeat too often for the histogram diff, and edits too many to line up in time.
REPEATS = "x\ny\n" * 100
NUMBERS = [f"{n}\n" for n in range(3000)]
EVERY_OTHER = "".join(line if n % 2 or n < 9 else "ours\n" for n, line in enumerate(NUMBERS))
LEFT_TO_GIT = {
    "repeats": (
        f"a\n{REPEATS}b\n",
        f"A\n{REPEATS}B\n",
        f"a\n{REPEATS[:200]}new\n{REPEATS[200:]}b\n",
    ),
    "many edits": ("".join(NUMBERS), "new\n" + "".join(NUMBERS), "top\n" + EVERY_OTHER),
}


@pytest.mark.parametrize("name", LEFT_TO_GIT)
def test_git_settles_what_is_undecided(blank, name):
    with pytest.raises(Undecided):
        merge_lines(*map(str.encode, LEFT_TO_GIT[name]))
    merged_by_git(blank, [LEFT_TO_GIT[name]])
    [trial] = try_picks(blank.history(), RELEASE, ["main"], with_prerequisites=False)
    assert trial.tree == blank.cherry_pick(RELEASE, "main")


def test_markers_end_as_the_lines_of_their_file_do(blank):
    merged_by_git(blank, [("a\r\nb\r\n", "a\r\nx\r\n", "a\r\ny\r\n")])
    [trial] = try_picks(blank.history(), RELEASE, ["main"], with_prerequisites=False)
    assert trial.conflicts[0].hunks == ("<<<<<<< branch\r\nx\r\n=======\r\ny\r\n>>>>>>> pick\r\n",)


def test_union_of_generated_texts_is_as_in_git(blank):
    cases = [versions(seed) for seed in range(300)]
    blank.commit("main", "Attributes", {".gitattributes": "* merge=union\n"})
    merged_by_git(blank, cases)
    [trial] = try_picks(blank.history(), RELEASE, ["main"], with_prerequisites=False)
    assert trial.tree
    assert trial.tree == blank.cherry_pick(RELEASE, "main")
