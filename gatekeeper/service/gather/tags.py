"""A repository's tags, as they are now. Asking git costs none of the API's quota."""

from collections.abc import Mapping

from gatekeeper.gate.release import Tag
from gatekeeper.gate.release_names import is_final_tag, version_of
from gatekeeper.picks.mirror import Remote
from gatekeeper.service.context import Repo
from gatekeeper.service.gather.snapshot import Checkout


def remote_tags(repo: Repo) -> dict[str, str]:
    """Each tag's commit."""
    listed = Remote(repo.mirror, repo.record.clone_url, repo.github.token).git(
        "ls-remote", ["--tags"]
    )
    rows = (line.partition("\trefs/tags/") for line in listed.split("\n"))
    # An annotated tag is listed twice, and its second line names the commit.
    return {name.removesuffix("^{}"): sha for sha, _, name in rows if name}


def release_tags(checkout: Checkout, tags: Mapping[str, str]) -> tuple[str | None, Tag | None]:
    """The release that the checkout's commit is, and the last one before it on this branch.

    A tag on the commit itself is not the last one: a workflow that it starts must check it all.
    """
    git = checkout.history
    finals = sorted(filter(is_final_tag, tags), key=version_of)
    by_commit = {tags[name]: name for name in finals}
    earlier = git.rev_list("--first-parent", "--skip=1", checkout.tip) if by_commit else []
    last = next((sha for sha in earlier if sha in by_commit), None)
    last_tag = Tag(by_commit[last], last, git.committed_at(last)) if last else None
    return by_commit.get(checkout.tip), last_tag
