"""Makes findings: redacted, of bounded length, and with the fingerprint that compares them."""

import hashlib
from dataclasses import replace
from functools import lru_cache

from gatekeeper.gate.findings import Finding, Kind
from gatekeeper.logs.lasting import lasting, lasting_name, relative_path
from gatekeeper.logs.redact import holds_secret, redact

# Raise it when a log's reading changes. Logs are then read again, and waivers fingerprinted again.
VERSION = 5
TEXT_LENGTH = 400
EXCERPT_LINES = 16
EXCERPT_LENGTH = 2000


def make_finding(
    line: int,
    kind: Kind,
    text: str,
    source: str,
    *,
    test: str | None = None,
    consequence: bool = False,
    excerpt: str = "",
    summary: str = "",
    path: str | None = None,
    path_line: int | None = None,
) -> Finding:
    """The one way in which findings are made, so that none holds a secret.

    The excerpt ends with `summary`, however much of the rest is cut.
    """
    shown = (source, text, excerpt or text, summary, test or "", path or "")
    if holds_secret("\n".join(dict.fromkeys(shown))):
        source, text, excerpt, summary, test, path = map(redact, shown)
    return Finding(
        line=line,
        kind=kind,
        text=_shorten(text.strip(), TEXT_LENGTH),
        fingerprint=fingerprint(test, source),
        source=source,
        version=VERSION,
        test=test or None,
        consequence=consequence,
        excerpt=cut_excerpt(excerpt or text, summary),
        path=relative_path(path) if path else None,
        path_line=path_line,
    )


def refingerprint(finding: Finding) -> Finding:
    """A stored finding, with the fingerprint that today's rules give its source."""
    if not finding.source:
        return finding
    return replace(finding, fingerprint=fingerprint(finding.test, finding.source), version=VERSION)


def fingerprint(test: str | None, source: str) -> str:
    # The logs of one job share most of their findings, word for word.
    return (_remembered if len(source) < TEXT_LENGTH else _fingerprint)(test, source)


def _fingerprint(test: str | None, source: str) -> str:
    return digest(
        f"{lasting_name(test) if test else ''}\0{lasting(source)}".encode(errors="replace")
    )


_remembered = lru_cache(maxsize=8192)(_fingerprint)


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def cut_excerpt(excerpt: str, summary: str = "") -> str:
    ending = "" if summary in excerpt else f"\n{_shorten(summary, TEXT_LENGTH)}"
    most = EXCERPT_LINES - bool(ending)
    if excerpt.count("\n") >= most:
        excerpt = "\n".join(excerpt.split("\n")[:most])
    return _shorten(excerpt, EXCERPT_LENGTH - len(ending)) + ending


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
