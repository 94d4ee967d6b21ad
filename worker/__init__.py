"""Claims due tasks and runs them, in local processes or through rq."""

from worker.inline import drain

__all__ = ["drain"]
