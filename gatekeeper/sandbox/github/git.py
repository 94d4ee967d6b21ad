"""A bare repository on disk. Objects and refs are written directly, which takes no process."""

import hashlib
import os
import re
import subprocess
import threading
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

ZERO = "0" * 40
FOLDER, FILE = "40000", "100644"
CONFIG = """\
[core]
\tbare = true
\trepositoryformatversion = 0
[gc]
\tauto = 0
[uploadpack]
\tallowAnySHA1InWant = true
\tallowFilter = true
[receive]
\tautogc = false
\thideRefs = refs/pull
\tunpackLimit = 100000
"""

Files = Mapping[str, str | bytes | None]


class Entry(NamedTuple):
    mode: str
    sha: str


class Signature(NamedTuple):
    name: str
    email: str
    at: datetime

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {int(self.at.timestamp())} +0000"


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def git_environment() -> dict[str, str]:
    """The user's git settings must not change what the stand-in does."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run_git(
    folder: Path, *arguments: str, check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, check=check, env=git_environment())


class Git:
    def __init__(self, path: Path, default_branch: str) -> None:
        self.path = path
        self.refs: dict[str, str] = {}
        (path / "objects" / "info").mkdir(parents=True)
        (path / "refs").mkdir()
        (path / "config").write_text(CONFIG)
        (path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        # A scenario may write commits while a request is being served.
        self._lock = threading.Lock()
        self._reader: subprocess.Popen[bytes] | None = None
        self._commits: dict[str, Commit] = {}
        self._trees: dict[str, dict[str, Entry]] = {}
        self.ancestors = lru_cache(maxsize=32)(self._find_ancestors)
        self.empty_tree = self.write_tree({})

    def borrow(self, source: Path) -> None:
        """Take another repository's branches and tags, and read its objects where they lie."""
        objects = run_git(source, "rev-parse", "--git-path", "objects").stdout.decode().strip()
        (self.path / "objects/info/alternates").write_text(f"{(source / objects).resolve()}\n")
        layout = "--format=%(objectname) %(refname)"
        listing = run_git(source, "for-each-ref", layout, "refs/heads", "refs/tags").stdout
        (self.path / "packed-refs").write_bytes(listing)
        self.refs.update({line[41:]: line[:40] for line in listing.decode().splitlines()})

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def set_ref(self, name: str, sha: str) -> None:
        file = self.path / name
        if sha == ZERO:
            run_git(self.path, "update-ref", "-d", name)
            self.refs.pop(name, None)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        self._put(file, f"{sha}\n".encode())
        self.refs[name] = sha

    def read(self, sha: str) -> tuple[str, bytes]:
        """An object's type and content. Raises KeyError where there is none."""
        try:
            header, _, content = zlib.decompress(self._file(sha).read_bytes()).partition(b"\0")
        except FileNotFoundError:
            return self._read_packed(sha)[1:]
        return header.split()[0].decode(), content

    def write(self, kind: str, content: bytes) -> str:
        whole = f"{kind} {len(content)}\0".encode() + content
        sha = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        file = self._file(sha)
        file.parent.mkdir(exist_ok=True)
        self._put(file, zlib.compress(whole, 1))
        return sha

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, a tag or a whole or shortened id stands for."""
        spellings = (name, f"refs/{name}", f"refs/heads/{name}", f"refs/tags/{name}")
        sha = next((self.refs[ref] for ref in spellings if ref in self.refs), name)
        if sha in self._commits:
            return sha
        if not re.fullmatch("[0-9a-f]{7,40}", sha):
            return None
        try:
            return self._read_packed(f"{sha}^{{commit}}")[0]
        except KeyError:
            return None

    def commit(self, sha: str) -> Commit:
        if sha not in self._commits:
            self._commits[sha] = _parse_commit(sha, self.read(sha)[1])
        return self._commits[sha]

    def write_commit(
        self, tree: str, parents: list[str], message: str, author: Signature, committer: Signature
    ) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {author}", f"committer {committer}", "", message.rstrip("\n"), ""]
        content = "\n".join(lines).encode()
        sha = self.write("commit", content)
        self._commits[sha] = _parse_commit(sha, content)
        return sha

    def tree(self, sha: str) -> dict[str, Entry]:
        if sha not in self._trees:
            rows = re.findall(rb"(\d+) ([^\0]+)\0(.{20})", self.read(sha)[1], re.DOTALL)
            self._trees[sha] = {
                os.fsdecode(name): Entry(mode.decode(), raw.hex()) for mode, name, raw in rows
            }
        return self._trees[sha]

    def write_tree(self, entries: Mapping[str, Entry]) -> str:
        def git_order(name: str) -> bytes:
            return os.fsencode(name + "/" * (entries[name].mode == FOLDER))

        rows = (
            os.fsencode(f"{entries[name].mode} {name}\0") + bytes.fromhex(entries[name].sha)
            for name in sorted(entries, key=git_order)
        )
        return self.write("tree", b"".join(rows))

    def entry(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(FOLDER, tree)
        for name in filter(None, path.split("/")):
            entry = self.tree(entry.sha).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def walk(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        for name, entry in self.tree(tree).items():
            yield prefix + name, entry
            if entry.mode == FOLDER:
                yield from self.walk(entry.sha, f"{prefix}{name}/")

    def with_files(self, tree: str, files: Files) -> str:
        """The tree with these files written, and those whose content is None removed."""
        entries = dict(self.tree(tree))
        below: dict[str, dict[str, str | bytes | None]] = {}
        for path, content in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = content
            elif content is None:
                entries.pop(name, None)
            else:
                blob = self.write("blob", content.encode() if isinstance(content, str) else content)
                was_file = name in entries and entries[name].mode != FOLDER
                entries[name] = Entry(entries[name].mode if was_file else FILE, blob)
        for name, inner in below.items():
            folder = self.with_files(self.as_folder(entries.pop(name, None)), inner)
            if folder != self.empty_tree:
                entries[name] = Entry(FOLDER, folder)
        return self.write_tree(entries)

    def as_folder(self, entry: Entry | None) -> str:
        return entry.sha if entry and entry.mode == FOLDER else self.empty_tree

    def between(self, base: str, head: str) -> list[Commit]:
        """The commits of `base..head`, parents first."""
        seen = set() if base == ZERO else set(self.ancestors(base))
        ordered, stack = [], [(head, False)]
        while stack:
            sha, parents_done = stack.pop()
            if parents_done:
                ordered.append(self.commit(sha))
            elif sha not in seen:
                seen.add(sha)
                stack.append((sha, True))
                stack += [(parent, False) for parent in reversed(self.commit(sha).parents)]
        return ordered

    def merge_base(self, base: str, head: str) -> str | None:
        own = {commit.sha: commit for commit in self.between(base, head)}
        if not own:
            return head
        shared = {parent for commit in own.values() for parent in commit.parents} - own.keys()
        return max(sorted(shared), key=lambda sha: len(self.ancestors(sha)), default=None)

    def _find_ancestors(self, sha: str) -> frozenset[str]:
        return frozenset(commit.sha for commit in self.between(ZERO, sha))

    def _file(self, sha: str) -> Path:
        return self.path / f"objects/{sha[:2]}/{sha[2:]}"

    def _put(self, file: Path, content: bytes) -> None:
        # A fetch may be reading this very file.
        draft = self.path / "draft"
        with self._lock:
            draft.write_bytes(content)
            draft.replace(file)

    def _read_packed(self, name: str) -> tuple[str, str, bytes]:
        with self._lock:
            self._reader = self._reader or subprocess.Popen(
                ["git", "-C", str(self.path), "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=git_environment(),
            )
            assert self._reader.stdin
            assert self._reader.stdout
            self._reader.stdin.write(f"{name}\n".encode())
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().decode().split()
            if len(header) != 3:
                raise KeyError(name)
            return header[0], header[1], self._reader.stdout.read(int(header[2]) + 1)[:-1]


def _parse_commit(sha: str, content: bytes) -> Commit:
    header, _, message = content.decode(errors="replace").partition("\n\n")
    people = re.findall(r"^(?:author|committer) (.*?) ?<(.*)> (\d+)", header, re.MULTILINE)
    author, committer = (
        Signature(name, email, datetime.fromtimestamp(int(seconds), UTC))
        for name, email, seconds in people[:2]
    )
    parents = tuple(re.findall(r"^parent (\w+)", header, re.MULTILINE))
    return Commit(sha, header[5:45], parents, author, committer, message.rstrip("\n"))
