"""The errors that people are shown, as opposed to bugs."""


class GatekeeperError(Exception):
    """Its message is one line that names the cause and the remedy."""

    @property
    def public(self) -> str:
        """The message as a check or a page may show it."""
        return str(self)


class Unavailable(GatekeeperError):
    """A service did not answer usefully. This is never a verdict, and is worth trying again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
