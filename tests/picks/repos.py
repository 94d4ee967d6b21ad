"""Builds histories in memory, and asks the real git what it makes of them."""

import os
import subprocess
from typing import NamedTuple

import pygit2
from pygit2.enums import ObjectType

from gatekeeper.picks import History

RELEASE = "rel-1.0"
FILE, EXECUTABLE, SYMLINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "developer",
    "GIT_AUTHOR_EMAIL": "developer@example.com",
    "GIT_COMMITTER_NAME": "developer",
    "GIT_COMMITTER_EMAIL": "developer@example.com",
}


class Special(NamedTuple):
    mode: int
    content: bytes | str


def text(name, **lines):
    """Thirty lines; `line7="x"` rewrites the seventh."""
    return "".join(lines.get(f"line{n}", f"{name}_{n} = {n}") + "\n" for n in range(1, 31))


def edit(name, **lines):
    return {f"src/{name}.py": text(name, **lines)}


def picked_from(*shas, subject="Pick"):
    return subject + "\n\n" + "".join(f"(cherry picked from commit {sha})\n" for sha in shas)


def as_bytes(value):
    return value.encode() if isinstance(value, str) else value


class Repo:
    def __init__(self, path):
        self.path = path
        self.repository = pygit2.init_repository(path, initial_head="main")
        self.clock = 1_700_000_000
        self.files = {}

    def start(self, files=None):
        """The first commit, the release branch, and one more commit on main."""
        self.commit("main", "Start", files or edit("ops") | edit("io") | edit("net"))
        self.branch(RELEASE, "main")
        self.commit("main", "Open the next version", {"VERSION": "2.0\n"})
        return self

    def history(self):
        return History.open(self.path)

    def tip(self, name):
        return str(self.repository.revparse_single(name).id)

    def branch(self, name, start=RELEASE):
        self.repository.references.create(f"refs/heads/{name}", self.tip(start), force=True)

    def commit(self, branch, message, changes, merging=(), author="developer"):
        """None deletes a file. For a merge, the changes are those from the first parent."""
        parents = [self.tip(branch)] if branch in self.repository.branches.local else []
        files = dict(self.files[parents[0]]) if parents else {}
        files |= {as_bytes(path): content for path, content in changes.items()}
        files = {path: content for path, content in files.items() if content is not None}
        self.clock += 60
        header = [f"tree {self._tree(files)}"]
        header += [f"parent {parent}" for parent in [*parents, *map(self.tip, merging)]]
        header += [f"author {author} <{author}@example.com> {self.clock} +0100"]
        header += [f"committer developer <developer@example.com> {self.clock} +0000"]
        raw = "\n".join(header).encode() + b"\n\n" + as_bytes(message) + b"\n"
        sha = str(self.repository.odb.write(ObjectType.COMMIT, raw))
        self.files[sha] = files
        self.branch(branch, sha)
        return sha

    def merge_pull(self, number, title, *changes):
        """Lands a PR on main with a merge commit. Returns that, and the PR's own commits."""
        self.branch("topic", "main")
        inner = [self.commit("topic", f"{title}, {n}", c) for n, c in enumerate(changes, 1)]
        merged = {path: content for change in changes for path, content in change.items()}
        message = f"Merge pull request #{number} from developer/topic\n\n{title}"
        return self.commit("main", message, merged, merging=["topic"]), inner

    def revert(self, branch, sha, message=None):
        before, after = self.files[self.tip(f"{sha}^")], self.files[sha]
        changes = {p: before.get(p) for p in {*before, *after} if before.get(p) != after.get(p)}
        subject = self.repository[sha].message.partition("\n")[0]
        standard = f'Revert "{subject}"\n\nThis reverts commit {sha}.'
        return self.commit(branch, message or standard, changes)

    def _tree(self, files):
        folders, records = {}, {}
        for path, content in files.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                folders.setdefault(name, {})[rest] = content
                continue
            mode, data = content if isinstance(content, Special) else (FILE, content)
            blob = pygit2.hash(data) if mode == SUBMODULE else self.repository.create_blob(data)
            records[name] = b"%o %s\0%s" % (mode, name, blob.raw)
        for name, inside in folders.items():
            records[name + b"/"] = b"40000 %s\0%s" % (name, self._tree(inside).raw)
        raw = b"".join(records[key] for key in sorted(records))
        return self.repository.odb.write(ObjectType.TREE, raw)

    def git(self, *arguments, check=True):
        return subprocess.run(
            ["git", *arguments], cwd=self.path, env=ENVIRONMENT, capture_output=True, check=check
        )

    def cherry_pick(self, onto, *shas):
        """The tree that `git cherry-pick` gives, or None if it stops."""
        self.git("cherry-pick", "--quit")
        self.git("checkout", "-qf", "--detach", onto)
        self.git("clean", "-qffdx")
        stopped = self.git("cherry-pick", "-m1", "--keep-redundant-commits", *shas, check=False)
        return None if stopped.returncode else str(self.repository.head.peel().tree_id)
