"""What many commits changed, from one run of git, which is far quicker than comparing each."""

import re
from collections.abc import Callable, Mapping, Sequence

from gatekeeper.picks.trees import Change, Entry

# One commit's changes, in git's raw format.
Listing = bytes
LISTING = re.compile(rb"([0-9a-f]{40})\0((?::[^\0]+\0[^\0]+\0)++)")
OPTIONS = "--stdin", "-r", "-z", "--no-renames", "--root", "--ignore-submodules=none"


def list_changes(
    git: Callable[..., bytes], parents: Mapping[str, Sequence[str]]
) -> dict[str, Listing]:
    """Each commit against its first parent. Give the oldest first."""
    if not parents:
        return {}
    # Packs store older trees as changes to newer ones, so git is quicker from the newest.
    pairs = "".join(" ".join([sha, *parents[sha][:1]]) + "\n" for sha in reversed(list(parents)))
    output = git("diff-tree", *OPTIONS, stdin=pairs.encode())
    listed = {sha.decode(): listing for sha, listing in LISTING.findall(output)}
    return dict.fromkeys(parents, b"") | listed


def paths_in(listing: Listing) -> list[bytes]:
    return listing.split(b"\0")[1::2]


def changes_in(listing: Listing) -> list[Change]:
    fields = listing.split(b"\0")
    return sorted(map(_change, fields[0::2], fields[1::2]))


def _change(header: bytes, path: bytes) -> Change:
    old_mode, new_mode, old_id, new_id, _ = header[1:].decode().split()
    return Change(path, _entry(old_mode, old_id), _entry(new_mode, new_id))


def _entry(mode: str, id: str) -> Entry | None:
    return None if mode == "000000" else Entry(int(mode, 8), bytes.fromhex(id))
