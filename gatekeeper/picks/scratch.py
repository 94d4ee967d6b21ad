"""A temporary repository, for the objects that libgit2 or git must find on disk."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pygit2
from pygit2.enums import ObjectType

from gatekeeper.picks.command import run_git

# The names of the two sides, as conflict markers show them.
OURS, THEIRS = b"branch", b"pick"
# The machine's own settings could name a program to merge with, or a filter to run first.
SETTINGS = {
    "core.attributesFile": os.devnull,
    "merge.conflictStyle": "merge",
    "merge.default": "text",
    "merge.renormalize": "false",
}
NOBODY = b"Gatekeeper <gatekeeper@localhost> 0 +0000"


class Scratch:
    """It and a real repository see each other's objects, but not each other's settings."""

    def __init__(self, real: pygit2.Repository) -> None:
        self._temporary = TemporaryDirectory(prefix="gatekeeper-")
        self._folder = Path(self._temporary.name)
        self._odb = pygit2.init_repository(self._folder, bare=True).odb
        real.odb.add_disk_alternate(self._folder / "objects")
        theirs = run_git(Path(real.path), "rev-parse", "--git-path", "objects")
        self._folder.joinpath("objects", "info", "alternates").write_bytes(theirs)

    def write(self, kind: ObjectType, data: bytes) -> bytes:
        return self._odb.write(kind, data).raw

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[bytes]]:
        """The git command's merge of three trees, and the paths that conflict."""
        parent = b"parent %s\n" % self._commit(base, b"")
        for name, tree in ((OURS, ours), (THEIRS, theirs)):
            self._folder.joinpath("refs", "heads", name.decode()).write_bytes(
                self._commit(tree, parent)
            )
        arguments = "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"
        output = run_git(self._folder, *arguments, OURS, THEIRS, settings=SETTINGS, fine=(0, 1))
        merged, *conflicts = output.split(b"\0")[:-1]
        return bytes.fromhex(merged.decode()), conflicts

    def _commit(self, tree: bytes, parent: bytes) -> bytes:
        raw = b"tree %s\n%sauthor %s\ncommitter %s\n\n" % (
            tree.hex().encode(),
            parent,
            NOBODY,
            NOBODY,
        )
        return self.write(ObjectType.COMMIT, raw).hex().encode()
