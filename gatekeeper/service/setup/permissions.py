"""What the App must be allowed to do, and what it may do without."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Permissions = Mapping[str, str]

# Without any one of these, a verdict cannot be reached, shown or kept fresh.
ESSENTIAL: Permissions = {
    "actions": "read",
    "checks": "write",
    "contents": "read",
    "issues": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "read",
    "statuses": "read",
}
_RANKS = {"read": 1, "write": 2, "admin": 3}


@dataclass(frozen=True, slots=True)
class Feature:
    key: str
    title: str
    writes: tuple[str, ...]
    loss: str
    by_default: bool = True

    @property
    def permissions(self) -> Permissions:
        return dict.fromkeys(self.writes, "write")


FEATURES = (
    Feature(
        "reruns",
        "Rerun jobs",
        ("actions",),
        "people rerun flaky and cancelled Actions jobs by hand",
    ),
    Feature(
        "comments",
        "Answer commands and file known issues",
        ("issues", "pull_requests"),
        "/gatekeeper comments get no reply, and people file known issues by hand",
    ),
    Feature(
        "branches",
        "Open rounds of picks and update PRs",
        ("contents", "pull_requests"),
        "people push the picks and update their PRs themselves",
    ),
    # Whoever can change a workflow can read the repository's secrets, so it is not the default.
    Feature(
        "workflows",
        "Include workflow files in rounds and updates",
        ("contents", "pull_requests", "workflows"),
        "GitHub refuses a round or an update that changes a file in .github/workflows",
        by_default=False,
    ),
)


def permissions_for(features: Iterable[Feature]) -> Permissions:
    return {**ESSENTIAL, **{name: "write" for each in features for name in each.writes}}


def lacking(held: Permissions, wanted: Permissions) -> Permissions:
    return {
        name: level
        for name, level in wanted.items()
        if _RANKS.get(held.get(name, ""), 0) < _RANKS.get(level, 0)
    }


def title_of(permission: str) -> str:
    """As on the App's settings page."""
    name = "commit statuses" if permission == "statuses" else permission
    return name.replace("_", " ").capitalize()


def spelled(permissions: Permissions) -> str:
    return ", ".join(f"{title_of(name)} ({level})" for name, level in permissions.items())
