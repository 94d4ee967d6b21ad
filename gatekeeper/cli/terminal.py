"""Keeps untrusted text from moving the cursor, or changing the direction of writing."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(untrusted: str) -> str:
    """Without what a terminal would obey."""
    return CONTROL.sub("\N{REPLACEMENT CHARACTER}", untrusted)
