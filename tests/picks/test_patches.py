"""The shortcuts in recognising a change give the answers that reading all of it would."""

import random

import pytest
from pygit2.enums import ObjectType

from gatekeeper.picks import HistoryError, audit_range, diffs, listings, trees
from gatekeeper.picks.patches import Patch
from gatekeeper.picks.replay import replay
from tests.picks.generated import generated
from tests.picks.repos import FILE, RELEASE, edit, text


def tip_of_release(repo):
    return audit_range(repo.history(), f"{RELEASE}^", RELEASE, ["main"])[0]


def may_be_made_of(history, before, after, source):
    objects = history.objects
    pick = Patch(objects, trees.compare(objects, before, after))
    parts = [Patch(objects, history.changes(source))]
    return pick.may_be_made_of(parts, lambda path: bool(trees.find_file(objects, before, path)))


def tip_may_be_made_of(repo, source):
    history, tip = repo.history(), repo.tip(RELEASE)
    return may_be_made_of(history, history.tree_before(tip), history.tree(tip), source)


def all_lines(patch):
    return {(name, line) for name in patch.files for line in patch.lines(name)}


def test_no_faithful_pick_is_ruled_out_by_its_lines(blank):
    faithful = 0
    for seed in range(400):
        main, release = f"main-{seed}", f"release-{seed}"
        base, ours, theirs = generated(seed)
        blank.branch(release, blank.commit(main, "Base", base))
        onto, source = blank.commit(release, "Ours", ours), blank.commit(main, "Theirs", theirs)
        history = blank.history()
        before = history.tree(onto)
        if not (replayed := replay(history, before, source)).clashes:
            faithful += 1
            assert may_be_made_of(history, before, replayed.tree, source)
    assert faithful > 200


def test_stopping_early_changes_no_share(repo):
    rng, shas = random.Random(0), []
    for n in range(25):
        names = rng.sample(["ops", "io", "net"], rng.randint(1, 3))
        lines = ({f"line{at}": "x" for at in rng.sample(range(1, 5), 2)} for _ in names)
        files = {
            f"src/{name}.py": text(name, **some) for name, some in zip(names, lines, strict=True)
        }
        repo.branch(f"topic-{n}")
        shas.append(repo.commit(f"topic-{n}", "Edit", files))
    history = repo.history()
    patches = [Patch(history.objects, history.changes(sha)) for sha in shas]
    for one in patches:
        for other, third in zip(patches, reversed(patches), strict=True):
            mine, theirs = all_lines(one), all_lines(other)
            assert one.equals(other) == (mine == theirs)
            covered = mine & (theirs | all_lines(third))
            for share in (0.25, 0.5, 0.6, 1.0):
                assert one.has(share, other) == (len(mine & theirs) >= share * len(theirs))
                assert one.is_covered(share, [other, third]) == (len(covered) >= share * len(mine))


def test_source_is_found_although_one_of_two_namesakes_was_renamed(repo):
    repo.commit("main", "Add", {"a/__init__.py": text("a"), "b/__init__.py": text("b")})
    repo.commit(RELEASE, "Add", {"a.py": text("a"), "b/__init__.py": text("b")})
    a, b = text("a", line3="one"), text("b", line3="two")
    source = repo.commit("main", "Fix both", {"a/__init__.py": a, "b/__init__.py": b})
    repo.commit(RELEASE, "Fix both", {"a.py": a, "b/__init__.py": b})
    assert tip_may_be_made_of(repo, source)
    assert tip_of_release(repo).codes == ("faithful",)


def test_a_line_that_no_source_has_rules_them_out(repo):
    source = repo.commit("main", "Fix", edit("ops", line3="fix"))
    repo.commit(RELEASE, "Fix", edit("ops", line3="fix", line20="more"))
    assert not tip_may_be_made_of(repo, source)
    assert tip_of_release(repo).codes == ("altered",)


@pytest.mark.parametrize(("others", "code"), [(5, "altered"), (20, "release_only")])
def test_wide_change_is_no_copy_of_a_commit_with_few_of_its_files(repo, others, code):
    big = {"big.py": "".join(f"line {n}\n" for n in range(200))}
    repo.commit("main", "Generate", big)
    repo.commit(RELEASE, "Own", big | {f"own{n}.py": "x\n" for n in range(others)})
    assert tip_of_release(repo).codes == (code,)


@pytest.mark.parametrize("data", [b"", b"\n", b"a", b"a\n", b"a\n\nb", b"-a\r\n+b\r\n", b"\\\n\\"])
def test_whole_files_have_the_lines_that_a_diff_gives(blank, data):
    objects = blank.history().objects
    file = trees.Entry(FILE, objects.make(ObjectType.BLOB, data))
    for old, new in (None, file), (file, None):
        patch = diffs._patch(data if old else b"", data if new else b"", context=0)
        assert diffs.edited_lines(objects, old, new)[1:] == diffs.EDITED_LINE.findall(patch)


def test_git_lists_the_changes_that_comparing_trees_finds(blank):
    shas = [
        blank.commit("main", "Edit", files) for seed in range(50) for files in whole(blank, seed)
    ]
    history = blank.history()
    listed = listings.list_changes(history.git, {sha: history.parents(sha) for sha in shas})
    assert [listings.changes_in(listed[sha]) for sha in shas] == list(map(history.changes, shas))


def whole(repo, seed):
    """Generated trees, each in place of all that main has."""
    for files in generated(seed):
        present = repo.files[repo.tip("main")] if repo.files else {}
        yield {path.decode(): None for path in present} | files


def test_malformed_tree_is_named(blank):
    objects = blank.history().objects
    tree = objects.make(ObjectType.TREE, b"garbage name\0" + b"x" * 20)
    with pytest.raises(HistoryError, match="malformed"):
        trees.compare(objects, objects.make(ObjectType.TREE, b""), tree)
