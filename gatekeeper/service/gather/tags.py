"""Finds the releases of a branch among the repository's tags."""

from collections.abc import Mapping

from gatekeeper.gate.release import Tag
from gatekeeper.gate.release_names import is_final_tag, is_of_line, version_of
from gatekeeper.service.gather.snapshot import Checkout


def release_tags(checkout: Checkout, tags: Mapping[str, str]) -> tuple[str | None, Tag | None]:
    """The release that the checkout's commit is, and the last one before it on this branch.

    A tag on the commit itself is not the last one: a workflow that it starts must check it all.
    """
    git, branch = checkout.history, checkout.branch
    finals = {tags[name]: name for name in sorted(filter(is_final_tag, tags), key=version_of)}
    # Not only first parents: some projects tag a PR's head, and then merge it.
    ancestors = git.rev_list("--topo-order", checkout.tip) if finals else []
    tagged = [sha for sha in ancestors[1:] if sha in finals]
    of_line = [sha for sha in tagged if is_of_line(version_of(finals[sha]), branch)]
    # Any other tag on main is another release's.
    own = set(git.commits_between(checkout.cut, checkout.tip))
    others = [sha for sha in tagged if sha in own or not version_of(branch)]
    last = next(iter(of_line or others), None)
    last_tag = Tag(finals[last], last, git.committed_at(last)) if last else None
    return finals.get(checkout.tip), last_tag
