"""A bare copy of one repository, shared by several processes, and rebuilt when it is damaged."""

import base64
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import pygit2

from gatekeeper.errors import Unavailable
from gatekeeper.picks.cache import Cache
from gatekeeper.picks.command import GitFailed, run_git
from gatekeeper.picks.errors import BranchExists, HistoryError
from gatekeeper.picks.history import SHA, History, Progress

SETTINGS = {
    # Git would send the token on to wherever it is redirected.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "fetch.unpackLimit": "50",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    # libgit2 reads no other kind of commit graph.
    "commitGraph.generationVersion": "1",
}
ABSENT = re.compile(r"(?:couldn't find remote ref|not our ref|unadvertised object) ([^\s]+)")
BAD_TOKEN = re.compile(
    r"Authentication failed|could not read (Username|Password)|(returned error:|HTTP) 401"
)
REFUSED = re.compile(
    rf"{BAD_TOKEN.pattern}|returned error: 40[34]"
    r"|repository '.*' not found|does not appear to be a git repository"
)
OUTAGE = re.compile(
    r"unable to access|RPC failed|early EOF|hung up|unexpected disconnect|expected flush"
    r"|not valid: |protocol error|bad line length|invalid server response|remote error"
    r"|Could not read from remote|index-pack failed|No space left|on the remote side"
)


class Token(Protocol):
    def __call__(self, rejected: str | None = None) -> str | None:
        """The token for git: another than `rejected`, if one can be had."""


@dataclass(frozen=True)
class Remote:
    """Where a mirror's commits come from."""

    mirror: "Mirror"
    url: str
    token: Token

    def git(
        self, verb: str, options: Sequence[str], specs: Sequence[str] = (), stdin: str = ""
    ) -> str:
        parts = urlsplit(self.url)
        if "@" in parts.netloc:
            raise HistoryError("The clone URL holds a user or a password. Pass a token instead.")
        token = self.token() if parts.scheme in ("http", "https") else None
        try:
            output = self._run([verb, *options, "--", self.url, *specs], stdin, token)
        except GitFailed as error:
            if REFUSED.search(error.output):
                raise HistoryError(
                    f"{self.url} refused git {verb}, or does not exist. Check that the token may "
                    f"{'write' if verb == 'push' else 'read'} the repository's contents."
                ) from None
            if OUTAGE.search(error.output) and not ABSENT.search(error.output):
                raise Unavailable(f"git {verb} did not get through: {error.cause}") from None
            raise
        return output.decode(errors="replace")

    def _run(
        self, arguments: Sequence[str], stdin: str, token: str | None, may_renew: bool = True
    ) -> bytes:
        settings = dict(SETTINGS)
        if token:
            login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            settings["http.extraHeader"] = f"Authorization: Basic {login}"
        try:
            return run_git(
                self.mirror.path,
                *arguments,
                stdin=stdin.encode(),
                settings=settings,
                protocols="https:http:file",
                timeout=self.mirror.timeout,
            )
        except GitFailed as error:
            # GitHub may revoke a token before it expires.
            is_rejected = may_renew and token and BAD_TOKEN.search(error.output)
            if not is_rejected or (fresh := self.token(token)) == token:
                raise
        return self._run(arguments, stdin, fresh, may_renew=False)

    def fetch_refs(self, refs: Mapping[str, str]) -> None:
        """Copy remote refs or commits to local refs, and drop those that the remote lacks."""
        refs = dict(refs)
        while refs:
            specs = "".join(f"+{source}:{target}\n" for source, target in refs.items())
            try:
                self.git("fetch", ["--quiet", "--no-write-fetch-head", "--stdin"], stdin=specs)
                return
            except GitFailed as error:
                absent = ABSENT.search(error.output)
                if not absent or absent[1] not in refs:
                    raise
                run_git(self.mirror.path, "update-ref", "-d", refs.pop(absent[1]))

    def refs(self, kind: str) -> dict[str, str]:
        """The commit of each of the `heads` or `tags`, by name."""
        listed = self.git("ls-remote", [f"--{kind}"])
        rows = (line.partition(f"\trefs/{kind}/") for line in listed.split("\n"))
        # An annotated tag is listed twice, and its second line names the commit.
        return {name.removesuffix("^{}"): sha for sha, _, name in rows if name}

    def fetch(self, pulls: Sequence[int], commits: Sequence[str]) -> None:
        with self.mirror.locked():
            try:
                self.fetch_refs(_pull_refs(pulls) | _commit_refs(commits))
            except GitFailed as error:
                raise self.damaged(error.cause) from None

    def damaged(self, cause: str) -> Exception:
        self.mirror.intact_mark.unlink(missing_ok=True)
        return Unavailable(f"The mirror is damaged ({cause}), and will be rebuilt. Try again.", 0)


class Mirror:
    def __init__(self, path: Path, *, timeout: float = 1800) -> None:
        self.path = Path(path).absolute()
        self.timeout = timeout
        self.intact_mark = self.path / "gatekeeper-intact"

    def sync(
        self,
        clone_url: str,
        token: Token,
        *,
        branches: Sequence[str],
        pulls: Sequence[int] = (),
        commits: Sequence[str] = (),
        have: Mapping[str, str] | None = None,
        progress: Progress | None = None,
    ) -> History:
        """Fetch what is named, unless the tips in `have` and the commits are here already."""
        remote = Remote(self, clone_url, token)
        names = [name for name in branches if pygit2.reference_is_valid_name(f"refs/heads/{name}")]
        with self.locked():
            history = self._open(remote, names)
            if history and have is not None and _is_current(history, names, have, commits):
                return history
            if history and (history := self._update(remote, names, pulls, commits, progress)):
                return history
            self._start_afresh()
            if progress:
                progress(f"Copying {clone_url}; the first time can take minutes")
            self._fetch(remote, names, pulls, commits)
            run_git(self.path, "commit-graph", "write", "--reachable", settings=SETTINGS)
            if history := self._open(remote, names):
                return history
        raise HistoryError(f"The copy of {clone_url} can't be read. Check the disk of {self.path}.")

    def remote_tips(self, clone_url: str, token: Token) -> dict[str, str]:
        """Every branch's present tip. It fetches nothing, and waits for no lock."""
        return Remote(self, clone_url, token).refs("heads")

    def remote_tags(self, clone_url: str, token: Token) -> dict[str, str]:
        """Every tag's commit. Asking git costs none of the API's quota."""
        return Remote(self, clone_url, token).refs("tags")

    def push_new_branch(self, clone_url: str, token: Token, sha: str, name: str) -> None:
        """Create a branch. One that is at this very commit already is left in peace."""
        ref = f"refs/heads/{name}"
        if not pygit2.reference_is_valid_name(ref) or not SHA.fullmatch(sha):
            raise HistoryError(f"{name!r} is not a valid name for a branch. Choose another.")
        # A lease on nothing makes the server refuse the push if the branch exists.
        options = ["--porcelain", "--no-follow-tags", "--no-signed", f"--force-with-lease={ref}:"]
        with self.locked():
            try:
                Remote(self, clone_url, token).git("push", options, [f"{sha}:{ref}"])
            except GitFailed as error:
                if "(stale info)" in error.output:
                    message = (
                        f"The branch {name} exists already. Delete it, or choose another name."
                    )
                    raise BranchExists(message) from None
                reason = re.search(r"\[(?:remote )?rejected\] \((.*)\)", error.output)
                cause = reason[1] if reason else error.cause
                raise HistoryError(f"The push of {name} was refused: {cause}.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        # `pick` and `audit` need no mirror, and this is a sixth of their start-up.
        from filelock import FileLock, Timeout

        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(f"{self.path}.lock", timeout=self.timeout):
                yield
        except Timeout:
            raise Unavailable(
                f"Another process is still updating {self.path}. Try again."
            ) from None

    def _open(self, remote: Remote, branches: Sequence[str]) -> History | None:
        """None if it is absent or damaged."""
        if not self.intact_mark.exists():
            return None
        try:
            repository = pygit2.Repository(self.path, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
            refs = {name: repository.references.get(f"refs/heads/{name}") for name in branches}
            tips = {name: str(ref.peel(pygit2.Commit).id) for name, ref in refs.items() if ref}
        except (KeyError, ValueError, OSError, pygit2.GitError):
            return None
        return History(repository, tips, remote, Cache(Path(f"{self.path}.cache")))

    def _update(
        self,
        remote: Remote,
        branches: Sequence[str],
        pulls: Sequence[int],
        commits: Sequence[str],
        progress: Progress | None,
    ) -> History | None:
        if progress:
            progress(f"Fetching {remote.url}")
        # This process holds the mirror's lock, so these were left by a git that was killed.
        for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
            stale.unlink()
        try:
            self._fetch(remote, branches, pulls, commits)
        except GitFailed:
            return None
        return self._open(remote, branches)

    def _fetch(
        self, remote: Remote, branches: Sequence[str], pulls: Sequence[int], commits: Sequence[str]
    ) -> None:
        heads = {f"refs/heads/{name}": f"refs/heads/{name}" for name in branches}
        remote.fetch_refs(heads | _pull_refs(pulls))
        here = pygit2.Repository(self.path).odb
        remote.fetch_refs(
            {sha: ref for sha, ref in _commit_refs(commits).items() if sha not in here}
        )

    def _start_afresh(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(mode=0o700, exist_ok=True)
        pygit2.init_repository(self.path, bare=True)
        self.intact_mark.touch()


def _is_current(
    history: History, branches: Sequence[str], have: Mapping[str, str], commits: Sequence[str]
) -> bool:
    tips_match = all(name in have and history.tip(name) == have[name] for name in branches)
    return tips_match and all(map(history.has, commits))


def _pull_refs(pulls: Sequence[int]) -> dict[str, str]:
    return {f"refs/pull/{number:d}/head": f"refs/pull/{number:d}/head" for number in pulls}


def _commit_refs(commits: Sequence[str]) -> dict[str, str]:
    return {sha: f"refs/kept/{sha}" for sha in commits if SHA.fullmatch(sha)}
