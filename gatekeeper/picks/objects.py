"""A repository's objects, and those that replays make, which stay in memory."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import pygit2
from pygit2.enums import ObjectType

from gatekeeper.picks.errors import HistoryError, MissingObject
from gatekeeper.picks.scratch import Scratch
from gatekeeper.picks.text import to_text

if TYPE_CHECKING:
    from gatekeeper.picks.trees import Entry, Turnover

# The twenty bytes that name a tree or a blob. Commits go by their hexadecimal `sha`.
Id = bytes
# A file in the base, on our side and on theirs.
Versions = tuple[Id, Id, Id]

EMPTY_TREE = bytes.fromhex("4b825dc642cb6eb9a060e54bf8d69288fbee4904")
EMPTY_BLOB = bytes.fromhex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")
KIND_NAMES = {ObjectType.BLOB: b"blob", ObjectType.TREE: b"tree", ObjectType.COMMIT: b"commit"}
COMMIT_HEADER = re.compile(
    rb"tree ([0-9a-f]{40})\n((?:parent [0-9a-f]{40}\n)*)author (.*)\n(?:author .*\n)*committer (.*)"
)
SECONDS = re.compile(rb"> +(\d{1,11})\b")

# Hashing each object again as it is read costs as much as inflating it. Git does not either.
pygit2.settings.enable_strict_hash_verification(False)
# Nearly all objects are packed. By default, each read first looks for a loose one on disk.
pygit2.settings.set_odb_packed_priority(3)


@dataclass(frozen=True, slots=True)
class Revision:
    """A commit as it is stored, whatever its encoding."""

    sha: str
    tree: Id
    parents: tuple[str, ...]
    author: bytes
    committer: bytes
    raw: bytes

    @property
    def raw_message(self) -> bytes:
        return self.raw.partition(b"\n\n")[2]

    @property
    def message(self) -> str:
        return to_text(self.raw_message)

    @property
    def committed(self) -> int:
        found = SECONDS.search(self.committer)
        return int(found[1]) if found else 0


class MergedText(NamedTuple):
    clean: bool
    # With conflict markers, unless it is clean.
    text: bytes


class Objects:
    def __init__(self, repository: pygit2.Repository, missing: Callable[[str], Exception]) -> None:
        self.repository = repository
        self._odb = repository.odb
        self._missing = missing
        self._made = {EMPTY_TREE: (ObjectType.TREE, b""), EMPTY_BLOB: (ObjectType.BLOB, b"")}
        self._copied: set[Id] = set()
        self.merged_by_libgit2: dict[Versions, MergedText] = {}
        self.merged_by_git: dict[Versions, MergedText] = {}
        self.tree = lru_cache(8192)(self.read)
        self.blob = lru_cache(32)(self.read)
        self.revision = lru_cache(8192)(self._revision)
        self.size = lru_cache(65536)(self._size)
        self.edited_lines: dict[tuple[Entry | None, Entry | None], list[bytes]] = {}
        # What the search for renames has worked out about each file, and each pair of folders.
        self.sketches: dict[Id, int] = {}
        self.weights: dict[Id, dict[int, int]] = {}
        self.turnovers: dict[tuple[bytes, Id, Id], Turnover] = {}

    def read(self, id: Id) -> bytes:
        return self._read(id)[1]

    def _size(self, id: Id) -> int:
        if id in self._made:
            return len(self._made[id][1])
        try:
            return self._odb.read_header(pygit2.Oid(id))[1]
        except (KeyError, OSError, pygit2.GitError):
            raise self._missing(id.hex()) from None

    def kind(self, id: Id) -> ObjectType | None:
        if id in self._made:
            return self._made[id][0]
        try:
            return self._odb.read_header(pygit2.Oid(id))[0]
        except (KeyError, OSError, pygit2.GitError):
            return None

    def make(self, kind: ObjectType, data: bytes) -> Id:
        digest = hashlib.sha1(b"%s %d\0" % (KIND_NAMES[kind], len(data)), usedforsecurity=False)
        digest.update(data)
        self._made[id := digest.digest()] = kind, data
        return id

    def was_made(self, id: Id) -> bool:
        return id in self._made

    def save(self, ids: Iterable[Id]) -> None:
        """Write objects that were made here into the repository."""
        # This one can't see the scratch repository, and so can't take its objects for written.
        odb = pygit2.Repository(self.repository.path).odb
        for id in ids:
            odb.write(*self._made[id])

    def copy_to_scratch(self, id: Id) -> None:
        if id in self._made and id not in self._copied:
            self._copied.add(self.scratch.write(*self._made[id]))

    @contextmanager
    def temporarily(self) -> Iterator[None]:
        """What is made inside is forgotten afterwards, so that long runs stay small."""
        kept = dict(self._made)
        try:
            yield
        finally:
            self._made = kept
            self.merged_by_libgit2.clear()

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(self.repository)

    def _read(self, id: Id) -> tuple[ObjectType, bytes]:
        try:
            return self._made.get(id) or self._odb.read(pygit2.Oid(id))
        except (KeyError, OSError, pygit2.GitError):
            raise self._missing(id.hex()) from None

    def _revision(self, sha: str) -> Revision:
        try:
            kind, raw = self._odb.read(pygit2.Oid(hex=sha))
        except KeyError:
            # That is no sign of damage: it may never have been fetched.
            raise MissingObject(f"The commit {sha} is missing. Fetch it.") from None
        except (OSError, pygit2.GitError):
            raise self._missing(sha) from None
        header = COMMIT_HEADER.match(raw)
        if kind != ObjectType.COMMIT or not header:
            raise HistoryError(f"{sha} is not a well-formed commit. Name a commit.")
        tree, parents, author, committer = header.groups()
        shas = tuple(parents.decode().split()[1::2])
        return Revision(sha, bytes.fromhex(tree.decode()), shas, author, committer, raw)
