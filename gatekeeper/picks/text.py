"""Git's bytes as text that a page, a database or a terminal can hold."""

from collections.abc import Iterable


def to_text(data: bytes) -> str:
    return data.decode(errors="backslashreplace").replace("\0", "\\x00")


def capped(parts: Iterable[bytes], limit: int) -> str:
    """The parts joined, up to `limit` bytes. Parts past the limit are never asked for."""
    kept = bytearray()
    for part in parts:
        kept += part[: limit + 1]
        if len(kept) > limit:
            whole_lines = kept[: kept.rfind(b"\n", 0, limit) + 1] or kept[:limit] + b"\n"
            return f"{to_text(bytes(whole_lines))}[cut: longer than {limit:,} bytes]\n"
    return to_text(bytes(kept))
