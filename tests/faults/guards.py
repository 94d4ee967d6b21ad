"""Takes a guard out of a scratch copy of the service, to show that the harness notices."""

import compileall
import shutil
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Guard:
    # The oracle's method that must object once it is gone.
    promise: str
    module: str
    text: str
    replacement: str
    # The stories that lean on it.
    stories: tuple[str, ...]
    # The others are missed at once, even in calm weather.
    needs_storm: bool = False


GUARDS = {
    "stale-green": Guard(
        "greens",
        "gatekeeper/service/jobs/check.py",
        "state is State.READY and not all(each.fresh for each in judged)",
        "False",
        ("is_run_again_at_the_first_look",),
    ),
    "mid-run-event": Guard(
        "endings",
        "gatekeeper/store/queue.py",
        "index_elements=tasks.primary_key.columns,",
        "index_elements=tasks.primary_key.columns, where=old.lease_token.is_(None),",
        ("is_run_again_at_the_second_look",),
    ),
    "waiver-before-answer": Guard(
        "waivers",
        "gatekeeper/service/waive.py",
        "_add(repo, _waivers_of(items, pull.base, pull.number, pull.head, decision, policy))",
        "made = _waivers_of(items, pull.base, pull.number, pull.head, decision, policy); "
        "__import__('threading').Timer(5, _add, (repo, made)).start()",
        ("is_waived",),
        needs_storm=True,
    ),
    "rerun-once": Guard(
        "reruns",
        "gatekeeper/service/rerun.py",
        'log.warning("rerun unconfirmed", run=run.id, reason=str(error))',
        "return _send(repo, place, run, record)",
        ("is_rerun",),
    ),
    "rerun-lookup": Guard(
        "endings",
        "gatekeeper/service/jobs/lost_rerun.py",
        "    send_again(repo, place, asked, record, lease)",
        "",
        ("is_rerun",),
    ),
    "lost-command": Guard(
        "endings",
        "gatekeeper/service/jobs/lost_commands.py",
        "for each in lost:",
        "for each in ():",
        ("is_waived_and_revoked",),
        needs_storm=True,
    ),
    "reply-once": Guard(
        "replies",
        "gatekeeper/service/commands/replies.py",
        "each.app_id == ours and _marker(command) in each.body",
        "False",
        ("is_waived_and_revoked",),
    ),
    "round-once": Guard(
        "rounds",
        "gatekeeper/service/rounds.py",
        "opened_round(repo, branch, plan.digest):",
        "repo.mirror.push_new_branch(repo.record.clone_url, repo.github.token, built.head, "
        "name + '-2') or repo.api.pulls.create(title=title, body=body, head=name + '-2', "
        "base=branch):",
        ("asks_for_a_round",),
    ),
    "post-once": Guard(
        "posts",
        "gatekeeper/slack/senders.py",
        'payload.get("marker") == marker',
        "False",
        ("passes",),
    ),
}


def copy_service(folder, without=None):
    for package in ("gatekeeper", "worker"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.pyc"))
    if without:
        guard = GUARDS[without]
        source = (folder / guard.module).read_text()
        assert source.count(guard.text) == 1, f"{guard.module} no longer has the guard {without}"
        (folder / guard.module).write_text(source.replace(guard.text, guard.replacement))
    # Or each process that is started compiles it all again, where Python may not cache that.
    compileall.compile_dir(folder, quiet=1)
    return folder
