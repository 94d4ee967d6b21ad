"""Keeps untrusted text as text in GitHub's Markdown."""

import re
from urllib.parse import quote

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$!]|(?<=\w):(?=//)|(?<=www)\.|^[-+#=]|(?<=^\d)[.)]")
_BACKTICKS = re.compile(r"`+")


def text(untrusted: str) -> str:
    """On one line, with no markup, link or mention."""
    escaped = _SPECIAL.sub(lambda found: f"\\{found[0]}", " ".join(untrusted.split()))
    # A backslash does not stop a mention; a zero-width space does.
    return escaped.replace("@", "@\N{ZERO WIDTH SPACE}")


def link(label: str, url: str) -> str:
    if not url.startswith(("https://", "http://")):
        return text(label)
    return f"[{text(label)}]({quote(url, safe='%/:?=&#@+,;~', errors='replace')})"


def block(untrusted: str, language: str = "text") -> str:
    """A code block whose fence nothing in it can close."""
    fence = "`" * max(3, 1 + max(map(len, _BACKTICKS.findall(untrusted)), default=0))
    return f"{fence}{language}\n{untrusted.rstrip()}\n{fence}"
