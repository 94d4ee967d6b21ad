"""The files of a zip, streamed within limits."""

import io
import zlib
from collections.abc import Iterator
from typing import IO

from gatekeeper.errors import GatekeeperError
from gatekeeper.logs import limits


def members(stream: IO[bytes], *suffixes: str) -> list[tuple[str, Iterator[bytes]]]:
    """The name and chunks of each file with one of the suffixes. Raises GatekeeperError."""
    import zipfile

    broken = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

    def chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
        # Other methods inflate without bound in one read.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _refusal("it is not compressed with Deflate")
        try:
            with archive.open(member) as file:
                while chunk := file.read(limits.MIB):
                    yield chunk
        except (*broken, OverflowError) as error:
            raise _refusal(str(error)) from None

    try:
        archive = zipfile.ZipFile(stream if stream.seekable() else _buffered(stream))
    except (*broken, OverflowError) as error:
        raise _refusal(str(error)) from None
    wanted = [m for m in archive.infolist() if m.filename.lower().endswith(suffixes)]
    if len(wanted) > limits.ARCHIVE_FILES:
        raise _refusal(f"it holds over {limits.ARCHIVE_FILES} files")
    # zipfile never gives more than a member's stated size.
    if sum(member.file_size for member in wanted) > limits.ARCHIVE_BYTES:
        raise _refusal(f"it unpacks to over {limits.ARCHIVE_BYTES // limits.MIB} MiB")
    return [(member.filename, chunks(archive, member)) for member in wanted]


def _buffered(stream: IO[bytes]) -> IO[bytes]:
    """A zip's index is at its end, so one that comes down a pipe is held in memory."""
    most = 128 * limits.MIB
    data = stream.read(most + 1)
    if len(data) > most:
        raise _refusal("it is piped, and over 128 MiB long")
    return io.BytesIO(data)


def _refusal(reason: str) -> GatekeeperError:
    return GatekeeperError(
        f"The zip can't be read: {reason}. Unpack it, and read the files you need."
    )
