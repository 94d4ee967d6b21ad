"""Takes tokens, keys and signed URLs out of text that is to be stored or shown."""

import re

from gatekeeper.logs.search import Sieve

MASK = "***"
_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|_pwd|_pass|_pat|_auth"
    r"|(?:api|access|account|private|secret|signing|license|encryption)[_-]?key)"
)
# The first group of each is kept, and the rest is masked.
_PATTERNS = (
    r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)(?s:.*?)(?:-----END [A-Z ]*-----|$)",
    # The body of a key, where an excerpt begins below its header.
    r"(?m:^([ \t]*)[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?\r?$)",
    r"()\b(?:gh[pousr]_[A-Za-z0-9_.-]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,})",
    r"()\b(?:xox[a-z]|xapp)-[\w-]{10,}",
    r"(hooks\.slack\.com/\w+/)[\w/]+",
    r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"()\b(?:AIza[\w-]{35}|ya29\.[\w-]{20,})",
    r"()\b(?:(?:npm|hf|bk[a-z]{1,3}|CCIPAT|dckr_pat)_[A-Za-z0-9_-]{26,}|pypi-Ag[\w-]{30,})",
    r"()\b(?:sk-[\w-]{32,}|[sr]k_(?:live|test)_\w{16,})",
    r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"(://)(?:[^\s/:@]*:[^\s/]+|[\w-]{20,})(?P<tail>@)",
    r"(?i:([?&;](?:[\w-]{0,30}(?:signature|token|credential|secret)|sig|key|jwt"
    r"|sas)=)[^\s&\"'<>]+)",
    r"(?i:((?:authorization|cookie)[\"']?: *[\"']?(?:(?:bearer|basic|token) +)?)[^\s\"']{8,})",
    r"(\b[Bb]earer +)[\w.~+/=-]{16,}",
    r"( (?:-u|--user) [\"']?[A-Za-z][^\s:]*:)[^\s\"']+",
    r"(?i:(--[\w-]{0,30}(?:token|password|secret|api-?key) +)[^\s-]\S{5,})",
    rf"(?i:({_SECRET_NAME}=)(?:\"[^\"\n]+\"|'[^'\n]+'|[^\s\"'=&;,)]+[^\s\"'&;,)]{{3,}}))",
    rf"(?i:({_SECRET_NAME}[\"'] ?(?::|=>) ?[\"'])[^\"'\n]{{4,}})",
    # After a colon, prose follows as often as a secret does: "unexpected token: identifier".
    rf"(?i:({_SECRET_NAME}(?:: +| = )[\"']?)(?:[\w+/=.!@#$%-]{{6,}}\d"
    rf"|[a-z]*\d[\w+/=.!@#$%-]{{6}})\S*)",
    r"(?i:(passw(?:or)?d(?:: +| = ))\S{4,})",
)
_PRESENT = Sieve(_PATTERNS)


def redact(text: str) -> str:
    for index in _PRESENT.occurring(text):
        text = re.sub(_PATTERNS[index], _mask, text, flags=re.ASCII)
    return text


def holds_secret(text: str) -> bool:
    return bool(_PRESENT.occurring(text))


def _mask(match: re.Match[str]) -> str:
    return f"{match[1]}{MASK}{match.groupdict().get('tail', '')}"
