"""Everything git: mirrors, replays, sources and rounds. Nothing here knows GitHub's API."""

from gatekeeper.picks.branches import conflicts_between, source_branches
from gatekeeper.picks.errors import BranchExists, HistoryError
from gatekeeper.picks.history import History, Progress
from gatekeeper.picks.lines import Line, carried, cut_of
from gatekeeper.picks.mirror import Mirror, Token
from gatekeeper.picks.named import FindPull, landed_commits
from gatekeeper.picks.pulls import audit_pull
from gatekeeper.picks.ranges import Range, audit_range
from gatekeeper.picks.rounds import build_round, try_in_turn, try_picks

__all__ = [
    "BranchExists",
    "FindPull",
    "History",
    "HistoryError",
    "Line",
    "Mirror",
    "Progress",
    "Range",
    "Token",
    "audit_pull",
    "audit_range",
    "build_round",
    "carried",
    "conflicts_between",
    "cut_of",
    "landed_commits",
    "source_branches",
    "try_in_turn",
    "try_picks",
]
