"""Notices that main was fast-forwarded to a release branch, which leaves no trace in git."""

from datetime import datetime

from gatekeeper.github.branches import Branches
from gatekeeper.picks import History, cut_of

MOST_PUSHES = 1_000


def former_main(git: History, api: Branches, main: str, branch: str, tip: str) -> str | None:
    """Main's last tip without the commits that the branch had first. None if it took none over."""
    cut, kind = cut_of(git, main, tip), f"main before {main} {branch}"
    if cut in (known := git.cache.get(kind, [cut])):
        former = known[cut].decode(errors="replace")
        if not former or git.has(former):
            return former or None
    # What the branch shared of today's main after each push, and since when. The oldest is first.
    shared: dict[str, datetime] = {}
    for push in reversed(api.activity(branch, MOST_PUSHES)):
        if git.has(push.after) and (sha := git.merge_base(push.after, cut)):
            shared.setdefault(sha, push.timestamp)
    if not shared:
        return None
    pushes = api.activity(main, MOST_PUSHES, since=min(shared.values()))
    without = (
        push.before
        for sha, since in shared.items()
        for push in pushes
        if push.timestamp >= since
        and git.has(push.before)
        and not git.is_ancestor(sha, push.before)
    )
    found = next(without, None)
    # GitHub's record can lag behind git, and can't be read back far enough for ever.
    if found or (pushes and git.is_ancestor(cut, pushes[0].after) and cut in shared):
        git.cache.put(kind, {cut: (found or "").encode()})
    return found
