"""How a request to GitHub fails. Of all these, only `Uncertain` may have changed anything."""

from gatekeeper.errors import GatekeeperError, Unavailable


class Refused(GatekeeperError):
    """GitHub understood the request and declined it, so sending it again will not help."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        # GitHub's own words.
        self.reason = reason


class BadCredentials(Refused):
    """The token or the App's key is wrong, expired or revoked."""


class Forbidden(Refused):
    """The credentials lack a permission, or the thing's present state forbids the action."""


class NotFound(Refused):
    """It does not exist, or the credentials may not see it."""


class Gone(NotFound):
    """It existed, and has expired or been deleted."""


class RateLimited(Unavailable):
    """A rate limit holds for another `retry_after` seconds."""


class Uncertain(Unavailable):
    """A write was sent and no answer came. Look for its effect before sending it again."""


def refusal(status: int, reason: str, what: str, permissions: str = "") -> Refused:
    """The error for a 4xx reply to `what`, such as "GET /user"."""
    kind: type[Refused]
    if status == 401:
        kind = BadCredentials
        remedy = "Check that GITHUB_TOKEN, or the App's ID and private key, is set and still valid."
    elif status == 403:
        kind = Forbidden
        remedy = f"Check that the token or App has the permission for it{permissions}."
    elif status == 404:
        kind = NotFound
        remedy = "Check the name or number, and that the token or App may see the repository."
    elif status == 410:
        kind, remedy = Gone, "It has expired, or was deleted or switched off."
    else:
        kind, remedy = Refused, "Correct that and try again."
    return kind(f"GitHub answered {what} with {status} ({reason}). {remedy}", status, reason)
