"""The one-time link that lets its holder create the App.

It is a file in home. Opening the link renames the file, which only one browser can do.
"""

import hashlib
import hmac
import os
import secrets
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from gatekeeper.errors import GatekeeperError
from gatekeeper.settings import Settings

PATH = "/setup"
LIFETIME_SECONDS = 3600


def is_needed(settings: Settings) -> bool:
    """Half an App in the environment counts too: the saved one would not replace it."""
    return not (settings.github_app_id or settings.github_private_key)


def link_file(settings: Settings) -> Path:
    return settings.home / "setup-link"


def issue(settings: Settings) -> str:
    """A new link, which ends any earlier one."""
    # Browsers do not send a fragment, so no proxy or server can log it.
    link = f"{settings.public_url}{PATH}#{secrets.token_urlsafe(32)}"
    revoke(settings)
    path = link_file(settings)
    try:
        with open(path, "w", opener=partial(os.open, mode=0o600)) as file:
            file.write(f"{link}\n")
    except OSError as error:
        raise GatekeeperError(
            f"Cannot write {path}: {error.strerror}. Check GATEKEEPER_HOME."
        ) from error
    return link


def claim(settings: Settings, typed: str) -> str | None:
    """Spend the link, or just its code. Returns the ticket that its browser goes on with."""
    ticket, path = _ticket_for(typed), link_file(settings)
    if not _holds(path, ticket):
        return None
    try:
        path.rename(_claimed_file(settings)).touch()
    except FileNotFoundError:
        return None
    return ticket


def is_valid(settings: Settings, ticket: str) -> bool:
    return _holds(_claimed_file(settings), ticket)


def revoke(settings: Settings) -> None:
    for path in (link_file(settings), _claimed_file(settings)):
        path.unlink(missing_ok=True)


def _claimed_file(settings: Settings) -> Path:
    return settings.home / "setup-link.used"


def _ticket_for(link: str) -> str:
    code = link.strip().rpartition("#")[2]
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def _holds(path: Path, ticket: str) -> bool:
    with suppress(FileNotFoundError):
        link = path.read_text()
        is_fresh = time.time() - path.stat().st_mtime < LIFETIME_SECONDS
        return "#" in link and is_fresh and hmac.compare_digest(_ticket_for(link), ticket)
    return False
