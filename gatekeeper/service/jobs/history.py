"""Records the results on main or a release branch."""

from datetime import datetime

from gatekeeper.service.context import Service
from gatekeeper.service.gather.evidence import record_runs
from gatekeeper.store.leases import Lease


def run(service: Service, lease: Lease) -> datetime | None:
    if repo := service.repo(lease.task.repo_id):
        branch = lease.task.key
        record_runs(repo, repo.results.runs_on(repo.api.branches.tip(branch)), branch, None)
    return None
