"""Examines an installation of Gatekeeper, and says what is wrong and how to mend it."""

import os
from collections.abc import Iterator
from dataclasses import replace

from pydantic import SecretStr

from gatekeeper.logs.redact import MASK, redact
from gatekeeper.service.setup.doctor import github_app, machinery, repository
from gatekeeper.service.setup.doctor.notes import Level, Note, probe
from gatekeeper.settings import Settings
from gatekeeper.telemetry import SHORTEST_HIDDEN

__all__ = ["Level", "Note", "examine"]


def examine(settings: Settings, full_name: str | None = None) -> Iterator[Note]:
    """With no repository named, those that the App is installed on."""
    secrets = _secrets(settings)
    for note in _notes(settings, full_name):
        yield replace(note, text=_hidden(note.text, secrets), remedy=_hidden(note.remedy, secrets))


def _notes(settings: Settings, full_name: str | None) -> Iterator[Note]:
    yield from machinery.examine(settings)
    names: list[str] = []
    yield from github_app.examine(settings, full_name, names)
    for name in names:
        yield from probe(name, "Access", repository.examine(settings, name))


def _secrets(settings: Settings) -> list[str]:
    values = [value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)]
    values += [v for k, v in os.environ.items() if k.startswith("GATEKEEPER_") and "_TOKEN" in k]
    return sorted((each for each in values if len(each) >= SHORTEST_HIDDEN), key=len, reverse=True)


def _hidden(text: str, secrets: list[str]) -> str:
    """Other services' errors and addresses are quoted, and may hold anything."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    return redact(text)
