"""What can be wrong with a repository, or with what is asked of it."""

from gatekeeper.errors import GatekeeperError


class HistoryError(GatekeeperError):
    pass


class MissingObject(HistoryError):
    """One object can't be read, in a repository that is otherwise usable."""


class BranchExists(HistoryError):
    pass
