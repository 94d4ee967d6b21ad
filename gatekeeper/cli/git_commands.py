"""What `pick` and `audit` share: their options, their progress line and safe output."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatekeeper.cli.terminal import CONTROL

if TYPE_CHECKING:
    from gatekeeper.picks import History

repo_option = click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="A bare or ordinary repository, which is left unchanged. Default: this folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")


def open_history(repo: Path) -> "History":
    from gatekeeper.picks import History

    # These commands make millions of small objects and no cycles: collecting only costs time.
    gc.set_threshold(1_000_000)
    # Nor need they be freed one by one at the end.
    atexit.register(gc.freeze)
    # Once a block this large is freed, glibc keeps freed memory rather than fault it in again for
    # each file that is merged (the "dynamic mmap threshold" of mallopt(3)).
    bytes(16 << 20)
    return History.open(repo)


def show(text: str, colour: str | None = None) -> None:
    click.secho(CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), fg=colour)


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """A status line on a terminal's standard error, and a function that changes it."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console

    with Console(stderr=True).status(message) as status:
        yield status.update
