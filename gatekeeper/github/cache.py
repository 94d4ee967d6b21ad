"""What the processes of one machine share on disk. Losing any of it costs only requests."""

import hashlib
import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

DEFAULT_LIMIT = 512 * 2**20
_SHARDS = 256
_BLOCK = 4096


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable by its owner alone. A full disk leaves it as it was."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)


class Stored(NamedTuple):
    etag: str
    next_url: str
    body: bytes


class ReplyCache:
    """One identity's replies, to be used only once GitHub has confirmed that they still hold.

    Each shard keeps to its share of the limit, so a write never scans the whole cache.
    """

    def __init__(self, folder: Path, identity: str, limit: int = DEFAULT_LIMIT) -> None:
        self._folder = folder
        self._identity = identity
        self._shard_limit = limit // _SHARDS

    def get(self, url: str) -> Stored | None:
        path = self._path(url)
        try:
            etag, next_url, body = zlib.decompress(path.read_bytes()).split(b"\n", 2)
            os.utime(path)
        except (OSError, zlib.error):
            return None
        return Stored(etag.decode(), next_url.decode(), body)

    def put(self, url: str, reply: Stored) -> None:
        path = self._path(url)
        head = f"{reply.etag}\n{reply.next_url}\n".encode()
        write_private(path, zlib.compress(head + reply.body, 1))
        # Another process may be pruning the same shard.
        with suppress(OSError):
            self._prune(path.parent)

    def _path(self, url: str) -> Path:
        key = digest(self._identity, url)
        return self._folder / key[:2] / key

    def _prune(self, shard: Path) -> None:
        with os.scandir(shard) as listing:
            entries = sorted(listing, key=lambda entry: -entry.stat().st_mtime_ns)
        used = 0
        for entry in entries:
            used += max(entry.stat().st_size, _BLOCK)
            if used > self._shard_limit:
                Path(entry.path).unlink(missing_ok=True)
