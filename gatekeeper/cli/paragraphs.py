"""Running text at a terminal."""

import shutil
import textwrap

from gatekeeper.cli.terminal import inert

WIDEST = 110


def paragraph(untrusted: str, indent: str = "", hanging: str = "") -> str:
    """Wrapped at spaces only, so that addresses and names can be copied whole."""
    return textwrap.fill(
        inert(untrusted),
        min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST),
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
