"""Repositories of one organisation, each with four open picks of 100 jobs. Not a benchmark."""

import random

from gatekeeper.sandbox import logs

RELEASE = "rel-1.0"
PULLS_EACH = 4
WORKFLOWS = ("Linux", "Windows", "macOS", "GPU")
JOBS = [f"test ({number})" for number in range(25)]
FAILING_SHARE = 0.25


def add_repository(github, name):
    """With green CI on main and on its release branch."""
    repo = github.create_repo(f"acme/{name}")
    for workflow in WORKFLOWS:
        repo.add_workflow(f"{workflow.lower()}.yml", workflow, JOBS)
    repo.branch(RELEASE)
    repo.require_check("rel-*", app=github.app)
    for workflow in WORKFLOWS:
        for branch in ("main", RELEASE):
            repo.start_run(workflow, branch).finish()
    return repo


def open_pick(repo):
    fix = repo.land({f"fix_{repo.github.next_id()}.py": "fixed = True\n"})
    return repo.open_pr(RELEASE, picks=[fix])


def draw_failures(pr, dice):
    """By workflow and job, the logs of those that will fail: two, on a quarter of the PRs."""
    failures = {workflow: {} for workflow in WORKFLOWS}
    if dice.random() < FAILING_SHARE:
        for job in dice.sample(JOBS, 2):
            log = logs.pytest_failure(f"tests/test_fix_{pr.number}.py::test_it")
            failures[dice.choice(WORKFLOWS)][job] = log
    return failures


def build_fleet(github, repositories):
    """The open PRs, whose CI has all ended, each with the state that its check should show."""
    dice, expected = random.Random(1), {}
    github.journal.keep_bodies = False
    for number in range(repositories):
        repo = add_repository(github, f"project-{number}")
        for _ in range(PULLS_EACH):
            failures = draw_failures(pr := open_pick(repo), dice)
            for workflow in WORKFLOWS:
                pr.start_run(workflow).finish(failing=failures[workflow])
            expected[pr] = state_after(failures)
    return expected


def state_after(failures):
    return "blocked" if any(failures.values()) else "ready"


def count_right(expected):
    return sum(map(_is_right, expected.items()))


def are_all_right(expected):
    """The last PRs are asked first, so that asking takes little from the work that is timed."""
    return all(map(_is_right, reversed(expected.items())))


def _is_right(expectation):
    pr, state = expectation
    return bool(pr.gate) and pr.gate.state == state
