"""Keeps untrusted text as text in Slack's markup."""

import re
from html import escape
from urllib.parse import quote

LONGEST_URL = 500

# Slack can't escape its styles, so their marks give way to characters that look like them.
_LOOKALIKES = str.maketrans({"*": "\N{ASTERISK OPERATOR}", "~": "\N{TILDE OPERATOR}", "`": "'"})
_OPENS_ITALICS = re.compile(r"(?<![^\W_])_")
# Where a zero-width space breaks a mention, an address or an emoji's name.
_BREAKS = re.compile(r"(?<=@)|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=:)(?<![\w:]:)(?=[\w+-]+:)", re.I)


def text(untrusted: str) -> str:
    """With no style, link or mention."""
    inert = _OPENS_ITALICS.sub("\N{MODIFIER LETTER LOW MACRON}", untrusted.translate(_LOOKALIKES))
    return escape(_BREAKS.sub("\N{ZERO WIDTH SPACE}", inert), quote=False)


def link(label: str, url: str) -> str:
    address = escape(quote(url[: LONGEST_URL + 1], safe="%/:?=&#+,;", errors="replace"))
    if not url.startswith(("https://", "http://")) or len(address) > LONGEST_URL:
        return text(label)
    return f"<{address}|{text(label)}>"
