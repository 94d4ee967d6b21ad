"""The model as GitHub's JSON. REST replies and webhooks share these shapes."""

from gatekeeper.sandbox.github.views.accounts import (
    Json,
    app,
    identity,
    installation,
    repository,
    repository_name,
    stamp,
    user,
)
from gatekeeper.sandbox.github.views.ci import (
    annotation,
    artifact,
    check_run,
    check_suite,
    job,
    run,
    status,
    status_event,
    workflow,
)
from gatekeeper.sandbox.github.views.code import (
    activity,
    branch,
    changed_file,
    commit,
    content,
    git_commit,
    push,
    ref,
    ref_event,
)
from gatekeeper.sandbox.github.views.issues import (
    comment,
    event,
    issue,
    label,
    merge_group,
    milestone,
    pull,
    review,
    simple_pull,
    timeline,
)

__all__ = [
    "Json", "activity", "annotation", "app", "artifact", "branch", "changed_file", "check_run",
    "check_suite", "comment", "commit", "content", "event", "git_commit", "identity",
    "installation", "issue", "job", "label", "merge_group", "milestone", "pull", "push", "ref",
    "ref_event", "repository", "repository_name", "review", "run", "simple_pull", "stamp",
    "status", "status_event", "timeline", "user", "workflow",
]  # fmt: skip
