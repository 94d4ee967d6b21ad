"""Reruns jobs on a release's own commit, because someone asked."""

from gatekeeper.service.context import Repo
from gatekeeper.service.ledger import stored_release
from gatekeeper.service.managers import require_writer
from gatekeeper.service.policies import stored_rules
from gatekeeper.service.rerun import Place, require_enforcing, rerun_items
from gatekeeper.service.waive import Outdated, shown_row


def rerun_on_release(repo: Repo, branch: str, row_id: str, digest: str, login: str) -> str:
    """Rerun the jobs of a row of the checklist, if it is still as shown. Says what was done."""
    require_writer(repo, stored_rules(repo.record).policy, login)
    require_enforcing(repo)
    verdict = stored_release(repo, branch).verdict
    row = shown_row(verdict, row_id, digest)
    # A rerun on an old tip can cancel the new tip's run.
    if repo.api.branches.get(branch).sha != verdict.head:
        raise Outdated(f"{branch} has a newer commit. Look at its checklist first.")
    commit = row.lead.ran_on or verdict.head
    items = [item for item in row.items if item.ran_on == row.lead.ran_on]
    return rerun_items(repo, Place(branch, None, commit), items, login)
