"""Untrusted names as parts of a URL's path, where they must not change what is asked for."""

import re
from urllib.parse import quote

from gatekeeper.github.errors import NotFound
from gatekeeper.github.models import SHA_PATTERN
from gatekeeper.github.transport import Transport


class Subject:
    """A group of calls about one repository."""

    def __init__(self, http: Transport, root: str) -> None:
        self._http = http
        self._root = root


def segment(name: str) -> str:
    if name in ("", ".", ".."):
        raise NotFound(f"Nothing on GitHub can be named {name!r}. Check the name.")
    return quote(name, safe="", errors="replace")


def segments(name: str) -> str:
    """For a ref or a file, whose slashes stay."""
    return "/".join(map(segment, name.split("/")))


def repository_root(full_name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,100}/[\w.-]{1,100}", full_name, re.ASCII):
        raise NotFound(f"{full_name[:80]!r} is not a repository's name. Write it as OWNER/REPO.")
    return f"/repos/{segments(full_name)}"


def full_sha(sha: str) -> str:
    """As a filter, a short id matches nothing and an empty one matches everything."""
    if not re.fullmatch(SHA_PATTERN, sha):
        raise NotFound(f"{sha[:80]!r} is not a commit's full id. Give all of it, in lower case.")
    return sha
