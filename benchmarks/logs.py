"""Times `gatekeeper explain` on large and hostile input, and against gzip on a folder of logs.

    python -m benchmarks.logs [FOLDER]

FOLDER is searched for *.log.gz. Times are CPU seconds of the whole command, start-up included.
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

MB = 1_000_000
EXPLAIN = [sys.executable, "-m", "gatekeeper", "explain", "--json"]
STAMP = "2026-03-01T10:00:00.0000000Z "
FAILURE = f"""{STAMP}______ test_sum ______
{STAMP}E   assert 2 == 3
{STAMP}==== 1 failed, 9 passed in 1.20s ====
{STAMP}##[error]Process completed with exit code 1.
""".encode()
SLOW_RULE = "[ab]*a[ab]{900}c"


def ordinary(size: int) -> Iterator[bytes]:
    """A verbose test run, in which one line in fifty holds a word that must be looked at."""
    for first in range(0, size // 100, 1000):
        names = (
            (n, "error_handling" if n % 50 == 0 else "a_usual_result")
            for n in range(first, first + 1000)
        )
        yield "".join(
            f"{STAMP}tests/test_module.py::test_{name}[case-{n:08} {name[:5]} ] PASSED\n"
            for n, name in names
        ).encode()
    yield FAILURE


def lines(template: str, count: int) -> Iterator[bytes]:
    return (template.format(n).encode() for n in range(count))


def xml_bomb() -> Iterator[bytes]:
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    yield f'<!DOCTYPE a [<!ENTITY e0 "a">{entities}]><testsuite>&e9;</testsuite>'.encode()


def reported_output() -> Iterator[bytes]:
    yield b"<testsuite>"
    for case in range(100):
        yield f'<testcase name="t{case}"><failure/><system-out>'.encode()
        yield from lines("error: no key number {0} in the table of contents\n", 20_000)
        yield b"</system-out></testcase>"


def letters() -> Iterator[bytes]:
    rng = random.Random(0)
    return ("".join(rng.choices("ab", k=5000)).encode() + b"\n" for _ in range(4000))


INPUTS: dict[str, Callable[[], Iterable[bytes]]] = {
    "a small log": lambda: ordinary(100_000),
    "50 MB": lambda: ordinary(50 * MB),
    "500 MB": lambda: ordinary(500 * MB),
    "a 100 MB line": lambda: repeat(b"error " * (MB // 6), 100),
    "100 MB of 1 MB lines": lambda: repeat(b"error " * (MB // 6) + b"\n", 100),
    "100 MB of binary junk": lambda: (random.Random(n).randbytes(MB) for n in range(100)),
    "a million failed tests": lambda: lines("FAILED a.py::test_{0} - KeyError\n", 10**6),
    "one failure a million times": lambda: lines("error: no such key\n", 10**6),
    "a million failures in JUnit": lambda: chain(
        [b"<testsuite>"], lines('<testcase name="t{0}"><failure/></testcase>', 10**6)
    ),
    "100 MB of output in JUnit": reported_output,
    "an XML bomb": xml_bomb,
}


def measure(command: list[str]) -> tuple[float, float, bytes]:
    """CPU seconds, peak megabytes, and the last line of output."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, stdout=output, stderr=output)
        usage = os.wait4(child.pid, 0)[2]
        child.wait()
        output.seek(max(0, output.tell() - 4 * MB))
        last = output.read().splitlines()[-1]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, last


def report(name: str, command: list[str]) -> None:
    seconds, memory, last = measure(command)
    if last.startswith(b"{"):
        reply = json.loads(last)
        outcome = f"partial: {reply['partial']}" if reply["partial"] else "read whole"
    else:
        outcome = "refused"
    print(f"{name:28} {seconds:6.2f} s {memory:5.0f} MB  {outcome}", flush=True)


def write(path: Path, chunks: Iterable[bytes]) -> str:
    with path.open("wb") as file:
        file.writelines(chunks)
    return str(path)


def against_gzip(folder: Path, scratch: Path) -> None:
    packed = sorted(folder.rglob("*.log.gz"))
    unpacked = [
        write(scratch / f"{n}.log", [gzip.decompress(path.read_bytes())])
        for n, path in enumerate(packed)
    ]
    unzip = ["sh", "-c", 'gzip -dc "$@" > /dev/null; echo done', "sh", *map(str, packed)]
    ours, theirs = (
        min(measure(command)[0] for _ in range(3)) for command in (EXPLAIN + unpacked, unzip)
    )
    size = sum(Path(path).stat().st_size for path in unpacked) / MB
    print(
        f"{len(packed)} logs, {size:.0f} MB: {ours:.2f} s, {ours / theirs:.1f} times gzip's "
        f"{theirs:.2f} s"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for name, chunks in INPUTS.items():
            report(name, [*EXPLAIN, write(path, chunks())])
        report("a slow policy rule", [*EXPLAIN, "--rule", SLOW_RULE, write(path, letters())])
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("a.txt", "w") as file,
        ):
            file.writelines(repeat(b"\n" * MB, 1000))
        report("a 1 GB zip bomb", [*EXPLAIN, str(path)])
        if len(sys.argv) > 1:
            against_gzip(Path(sys.argv[1]), Path(folder))


if __name__ == "__main__":
    main()
