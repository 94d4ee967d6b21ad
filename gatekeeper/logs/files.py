"""Reads a file as people have it: a log or a JUnit report, plain, gzipped or zipped."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from gatekeeper.errors import GatekeeperError
from gatekeeper.gate.findings import LogRule, Reading
from gatekeeper.logs import limits
from gatekeeper.logs.archive import members
from gatekeeper.logs.combine import combine
from gatekeeper.logs.junit import is_junit, read_if_junit, read_junit_chunks
from gatekeeper.logs.reader import read_log
from gatekeeper.logs.redact import redact


def read_file(path: str, rules: Sequence[LogRule] = ()) -> Reading:
    """`-` is standard input. A file's format is told by its first bytes, not by its name."""
    try:
        with (
            Path(path).open("rb")
            if path != "-"
            else open(sys.stdin.fileno(), "rb", closefd=False) as file
        ):
            return _read(file, rules)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GatekeeperError(
            f"{path} is a damaged gzip file ({error}). Download it again."
        ) from None
    except OSError as error:
        raise GatekeeperError(
            f"Can't read {path}: {error.strerror}. Give the path of a log."
        ) from None
    except GatekeeperError as error:
        raise GatekeeperError(f"{path}: {error}") from None


def _read(file: io.BufferedReader, rules: Sequence[LogRule]) -> Reading:
    magic = file.peek(4)[:4]
    if not magic:
        return Reading(partial="it is empty")
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        return _read_zip(file, rules)
    read = gzip.GzipFile(fileobj=file).read if magic.startswith(b"\x1f\x8b") else file.read
    return _read_chunks(iter(partial(read, limits.MIB), b""), rules)


def _read_chunks(chunks: Iterator[bytes], rules: Sequence[LogRule]) -> Reading:
    head = next(chunks, b"")
    whole = chain([head], chunks)
    if is_junit(head):
        return read_junit_chunks(whole)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise GatekeeperError("it is UTF-16 text. Save it as UTF-8.")
    return read_log(whole, rules)


def _read_zip(file: IO[bytes], rules: Sequence[LogRule]) -> Reading:
    """GitHub's download has each job's whole log at the top, and its steps again in a folder."""
    files = members(file, ".txt", ".log", ".xml")
    jobs = {_job(name) for name, _ in files if "/" not in name}
    readings = []
    for name, chunks in files:
        if name.lower().endswith(".xml"):
            readings.append(read_if_junit(chunks))
        elif name.rpartition("/")[0] not in jobs:
            readings.append(_named(name, _read_chunks(chunks, rules)))
    if not files:
        raise GatekeeperError("the zip holds no .txt, .log or .xml file. Give a log or a report.")
    return combine(*readings)


def _job(name: str) -> str:
    return re.sub(r"^-?\d+_|\.txt$", "", name)


def _named(name: str, reading: Reading) -> Reading:
    if not reading.findings:
        return reading
    return replace(
        reading, failed_step=redact(": ".join(filter(None, (name, reading.failed_step))))
    )
