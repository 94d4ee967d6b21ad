"""Names the commands of a `run:` script, well enough to tell that it does nothing of note."""

import re

from gatekeeper.gate.workflows.expressions import split_template

_INERT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)\#[^\n]*|\$\{\w+\}|>&\d""", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|\n(){}`]")
_TEST_BRACKETS = re.compile(r"\[\[[^\[\]()`\n]*\]\]")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "do", "done", "while", "!", "sudo"}


def commands(script: str) -> set[str]:
    """The first word of each command. Whatever is not understood shows up as an odd word."""
    plain = "x".join(split_template(script)[::2])
    plain = _TEST_BRACKETS.sub("test", _INERT.sub(_blank, plain))
    found = set()
    for command in _SEPARATOR.split(plain):
        words = (word for word in command.split() if word not in _KEYWORDS and "=" not in word)
        found.add(next(words, ""))
    return found - {""}


def _blank(inert: re.Match[str]) -> str:
    text = inert[0]
    if text.startswith('"') and ("$(" in text or "`" in text.replace("\\`", "")):
        return ";substitution;"
    return " " if text.startswith(("#", "\\\n", ">")) else "x"
