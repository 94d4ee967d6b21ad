"""What GitHub will start, what it starts for main only, and what a PR takes away."""

import pytest

from gatekeeper.gate.workflows import (
    coverage_gaps,
    expected_on_pull,
    filtered_out,
    parse_workflow,
    pull_events,
    removals,
    runs_on_merge_group,
    runs_on_pull,
    runs_on_push,
    skips_ci,
)

BASE = "rel-1.19"
MAIN_ONLY = "pull_request: {branches: [main]}"
STEPS = "steps: [run: make, run: pytest]"
LABELER = "label: {steps: [uses: actions/labeler@v5]}"


def workflow(on="pull_request: ", jobs=f"test: {{{STEPS}}}", file="ci"):
    content = f"on: {{{on}}}\njobs: {{{jobs}}}".encode()
    parsed = parse_workflow(f".github/workflows/{file}.yml", content)
    assert parsed.problem is None
    return parsed


def with_keys(keys):
    return workflow(jobs=f"test: {{{keys}, {STEPS}}}")


@pytest.mark.parametrize(
    ("patterns", "path", "runs"),
    [
        (["*"], "a.py", True),
        (["*"], "src/a.py", False),
        (["**.py"], "src/a.py", True),
        (["**/a.py"], "a.py", True),
        (["**/a.py"], "data.py", False),
        (["docs/**/*.md"], "docs/a.md", True),
        (["*.jsx?"], "a.js", True),
        (["a?.c"], "ab.c", False),
        (["v[0-9]+.c"], "v123.c", True),
        (["a.c"], "abc", False),
        (["A.c"], "a.c", False),
        ([r"c\+\+/*"], "c++/a", True),
        (["src/**", "!src/docs/**"], "src/docs/a", False),
        (["src/**", "!src/docs/**", "**.py"], "src/docs/a.py", True),
        (["src/**"], "src/caf\udce9\n.c", True),
        (["**a" * 40 + "b"], "a" * 4000, False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_path_patterns(patterns, path, runs):
    listed = ", ".join(f"'{pattern}'" for pattern in patterns)
    parsed = workflow(f"pull_request: {{paths: [{listed}]}}")
    assert runs_on_pull(parsed, BASE, [path]) == runs
    assert filtered_out(parsed, BASE, [path]) != runs


def test_ignored_paths_skip_only_when_every_file_is_ignored():
    parsed = workflow("pull_request: {paths-ignore: ['docs/**']}")
    docs = [f"docs/{n}" for n in range(4000)]
    assert not runs_on_pull(parsed, BASE, docs)
    assert runs_on_pull(parsed, BASE, [*docs, "src/a.c"])


@pytest.mark.parametrize(
    ("on", "runs"),
    [
        ("pull_request: ", True),
        ("pull_request_target: {branches: 'rel-*'}", True),
        (MAIN_ONLY, False),
        ("pull_request: {branches-ignore: ['rel-**']}", False),
        ("pull_request: {types: [opened, synchronize, labeled]}", True),
        ("pull_request: {types: [opened]}", False),
        ("pull_request: {types: [synchronize]}", False),
        ("push: ", False),
    ],
)
def test_pull_triggers(on, runs):
    assert runs_on_pull(workflow(on), BASE, []) == runs
    assert not filtered_out(workflow(on), BASE, [])


def test_pushes_and_merge_groups():
    assert runs_on_push(workflow("push: "), BASE, ["a"])
    assert not runs_on_push(workflow("push: {tags: ['*']}"), BASE, ["a"])
    assert runs_on_push(workflow("push: {tags: [v1], branches: ['rel-*']}"), BASE, ["a"])
    assert runs_on_merge_group(workflow("merge_group: {types: [checks_requested]}"), BASE)
    assert not runs_on_merge_group(workflow("merge_group: {branches: [main]}"), BASE)
    assert pull_events(workflow("push: , pull_request: ")) == {"pull_request"}


def test_each_event_is_expected_from_the_commit_that_github_reads():
    ci, target = workflow(), workflow("pull_request_target: ", file="gpu")
    gate = workflow(jobs="all: {steps: [uses: upsidr/merge-gatekeeper@v1]}", file="gate")
    merged = [ci, workflow("pull_request_target: ", file="old"), gate, workflow(jobs=LABELER)]
    assert expected_on_pull(merged, [target, workflow(file="new")], BASE, ["a"]) == [ci, target]


@pytest.mark.parametrize(
    ("message", "marker"),
    [
        ("Bump\n\n[Skip CI]", "[Skip CI]"),
        ("[actions skip] Bump", "[actions skip]"),
        ("Bump\r\n\r\n\r\nskip-checks:true\r\n", "skip-checks:true"),
        ("Explain\nskip-checks: true\nin the docs", None),
        ("Bump [skip azp] and skip ci", None),
    ],
)
def test_skip_markers(message, marker):
    assert skips_ci(message) == marker


def gaps(main, branch=None):
    return coverage_gaps(main, main if branch is None else branch, "main", BASE)


@pytest.mark.parametrize(
    "parsed",
    [
        workflow(MAIN_ONLY),
        workflow("pull_request_target: {branches: [main]}"),
        workflow("pull_request: {branches: [main], paths: ['src/**']}"),
        with_keys("if: github.base_ref == 'main'"),
    ],
)
def test_a_suite_for_main_only_is_a_gap(parsed):
    assert gaps([workflow(file="other"), parsed]) == [parsed]


@pytest.mark.parametrize(
    "parsed",
    [
        workflow(),
        workflow(MAIN_ONLY, LABELER),
        workflow("schedule: [cron: 0 0 * * *], push: {branches: [main]}"),
        workflow("pull_request: {branches: [main], paths: [.github/workflows/ci.yml]}"),
        workflow("pull_request: {branches: [main], types: [labeled]}"),
        workflow(
            MAIN_ONLY,
            "a: {if: \"contains(github.event.pull_request.labels.*.name, 'gpu')\"}, b: {needs: a}",
        ),
    ],
)
def test_chores_nightlies_and_opt_in_suites_are_not(parsed):
    assert gaps([parsed]) == []


def test_the_branchs_own_copy_decides_and_renames_are_followed():
    gpu = workflow(MAIN_ONLY, file="gpu")
    assert gaps([gpu], [workflow(file="gpu")]) == []
    assert gaps([gpu], [workflow(file="cuda")]) == []
    assert gaps([gpu], [workflow(MAIN_ONLY, file="cuda")]) == [gpu]
    assert gaps([workflow()], [workflow(MAIN_ONLY)]) != []
    assert gaps([workflow()], [workflow("workflow_dispatch: ")]) != []


def test_a_suite_that_the_branch_lacks_is_a_gap_where_it_would_test_the_change():
    jobs = "gpu: {steps: [run: pytest gpu]}"
    everywhere = workflow(jobs=jobs, file="gpu")
    for_new_code = workflow("pull_request: {paths: ['gpu/**']}", jobs, "gpu")
    from_main = workflow("pull_request_target: ", jobs, "gpu")

    def gaps_for(suite, *changed):
        return coverage_gaps([workflow(), suite], [workflow()], "main", BASE, changed)

    assert gaps_for(everywhere, "src/a.py") == [everywhere]
    assert gaps_for(for_new_code, "gpu/a.cu") == [for_new_code]
    assert gaps_for(for_new_code, "src/a.py") == gaps_for(from_main, "src/a.py") == []


def test_a_job_that_main_added_or_moved_to_a_new_file_is_no_gap():
    assert gaps([workflow(), workflow(MAIN_ONLY, file="new")], [workflow()]) == []
    assert gaps([workflow(jobs=f"test: {{{STEPS}}}, more: {{{STEPS}}}")], [workflow()]) == []


def test_a_release_twin_or_a_caller_closes_the_gap():
    for_releases = "pull_request: {branches: ['rel-*']}"
    assert gaps([workflow(MAIN_ONLY), workflow(for_releases, file="release")]) == []
    caller = workflow(for_releases, "all: {uses: ./.github/workflows/ci.yml}", "release")
    assert gaps([workflow(f"{MAIN_ONLY}, workflow_call: "), caller]) == []


def test_a_job_for_releases_may_stand_in_for_one_for_main():
    few = f"few: {{if: github.base_ref == 'main', {STEPS}}}"
    instead = "all: {if: github.base_ref != 'main', %s}"
    assert gaps([workflow(jobs=f"{few}, {instead % STEPS}")]) == []
    assert gaps([workflow(jobs=f"{few}, {instead % 'steps: [run: make]'}")]) != []


def removed(before, after):
    return [(removal.job, removal.how) for removal in removals(before, after, BASE)]


STOPPED = "no longer runs on pull requests into rel-1.19"


@pytest.mark.parametrize(
    ("after", "job", "how"),
    [
        (workflow(MAIN_ONLY), None, STOPPED),
        (workflow(MAIN_ONLY, file="renamed"), None, STOPPED),
        (workflow("pull_request: {types: [opened]}"), None, STOPPED),
        (workflow("pull_request: {paths-ignore: ['src/**']}"), None, "runs for fewer paths"),
        (workflow("pull_request: {paths: ['docs/**']}"), None, "runs for fewer paths"),
        (parse_workflow(".github/workflows/ci.yml", b"["), None, "can no longer be read"),
        (workflow(jobs="lint: {steps: [run: ruff check]}"), "test", "is removed"),
        (with_keys("if: false"), "test", STOPPED),
        (with_keys("if: \"${{ vars.X && github.event_name == 'push' }}\""), "test", STOPPED),
        (with_keys("if: vars.RUN"), "test", "runs under a new condition"),
        (with_keys("continue-on-error: true"), "test", "may now fail"),
        (workflow(jobs=f"off: {{if: false}}, test: {{needs: off, {STEPS}}}"), "test", STOPPED),
        (workflow(jobs="test: {steps: [run: echo pytest]}"), "test", "no longer builds"),
        (workflow(jobs="test: {steps: [run: make]}"), "test", "drops a test step"),
        (workflow(jobs="test: {steps: [{run: pytest, if: false}]}"), "test", "drops a test step"),
        (workflow(jobs="test: {steps: [run: pytest || true]}"), "test", "drops a test step"),
    ],
)
def test_a_pr_that_weakens_its_ci_is_noticed(after, job, how):
    [(found_job, found_how)] = removed([workflow()], [after])
    assert found_job == job
    assert found_how.startswith(how)


def test_a_deleted_workflow_is_one_removal_even_beside_its_twin():
    twin = workflow(file="twin")
    assert removed([workflow(), twin], [twin]) == [(None, "is removed")]


def test_a_job_removed_from_a_called_workflow_is_noticed():
    before = workflow("workflow_call: ", f"test: {{{STEPS}}}, gpu: {{{STEPS}}}")
    assert removed([before], [workflow("workflow_call: ")]) == [("gpu", "is removed")]


@pytest.mark.parametrize(
    ("matrix", "how"),
    [
        ("os: [linux], py: [a, b]", "no longer runs for (mac, a), (mac, b)"),
        (
            "os: [linux, mac], py: [a, b], exclude: [{os: mac, py: b}]",
            "no longer runs for (mac, b)",
        ),
        ("os: [linux, mac]", "runs 2 of its 4 matrix entries"),
        ("os: '${{ fromJSON(vars.OS) }}'", "has a different kind of matrix"),
        ("os: [linux, mac, win], py: [b, a], include: [flag: x]", None),
    ],
)
def test_dropped_matrix_entries(matrix, how):
    before = with_keys("strategy: {matrix: {os: [linux, mac], py: [a, b]}}")
    found = removed([before], [with_keys(f"strategy: {{matrix: {{{matrix}}}}}")])
    assert [said[: len(how or "")] for _, said in found] == ([how] if how else [])


@pytest.mark.parametrize(
    "after",
    [
        workflow(),
        workflow(file="renamed"),
        workflow(jobs=f"renamed: {{{STEPS}}}"),
        workflow(jobs=f"test: {{{STEPS}}}, more: {{{STEPS}}}"),
        workflow("pull_request: {branches: [main, 'rel-*']}"),
        with_keys("if: '!cancelled()'"),
    ],
)
def test_renames_and_additions_remove_nothing(after):
    assert removed([workflow(), workflow(jobs=LABELER, file="label")], [after]) == []


def test_a_job_may_move_to_another_file():
    gpu = "gpu: {steps: [run: ./gpu.sh]}"
    before = [workflow(jobs=f"test: {{{STEPS}}}, {gpu}")]
    assert removed(before, [workflow(), workflow(jobs=gpu, file="gpu")]) == []
    assert removed(before, [workflow(), workflow(MAIN_ONLY, gpu, "gpu")]) == [(None, STOPPED)]


@pytest.mark.parametrize(
    ("before", "after", "is_noticed"),
    [
        ("uses: acme/ci/test.yml@v1", "uses: acme/ci/test.yml@v2", False),
        ("uses: acme/ci/test.yml@v1", "uses: acme/ci/lint.yml@v1", True),
        ("uses: ./.github/workflows/test.yml", "uses: visitor/ci/test.yml@v1", True),
        (STEPS, "uses: acme/ci/test.yml@v1", True),
    ],
)
def test_a_job_that_is_handed_to_an_unseen_workflow_is_noticed(before, after, is_noticed):
    found = removed(*([workflow(jobs=f"test: {{{each}}}")] for each in (before, after)))
    assert found == [("test", "now calls a workflow in another repository")] * is_noticed
