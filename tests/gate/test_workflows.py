"""Reading a workflow file, and what it says of its jobs and steps."""

import random

import pytest

from gatekeeper.gate.workflows import parse_workflow, shard_family, step_runs_tests

PATH = ".github/workflows/ci.yml"


def workflow(jobs, on="pull_request", name="CI"):
    parsed = parse_workflow(PATH, f"name: {name}\non: {on}\njobs:\n  {jobs}".encode())
    assert parsed.problem is None
    return parsed


def job(keys):
    return workflow(f"a: {{{keys}}}").jobs[0]


NAMED = """
  lint: {steps: &steps [run: make]}
  test: {needs: lint, strategy: {matrix: {os: [linux, mac], shard: [1, 2]}}, steps: *steps}
  special: {name: test (windows), needs: [test]}
  gpu:
    name: ${{ matrix.card[0] }} on ${{ matrix.host.os }}
    strategy: {matrix: {card: [[a100, 80]], host: [{os: linux}]}}
  listed:
    name: ${{ matrix.title }}
    strategy: {matrix: {include: [title: asan, title: tsan]}}
  computed:
    name: Wheel ${{ matrix.python }}
    strategy: {matrix: "${{ fromJSON(needs.lint.outputs.matrix) }}"}
  call: {uses: ./.github/workflows/build.yml, strategy: {matrix: {cuda: [12]}}}
  long: {name: A name so long that GitHub cuts it short}
"""


def test_names_and_needs_are_read_despite_a_bom_and_crlf():
    content = f"\ufeffon: [push]\njobs:{NAMED}".replace("\n", "\r\n").encode()
    parsed = parse_workflow(PATH, content)
    assert set(parsed.names) == {PATH, "ci.yml", "ci"}
    assert parsed.upstream(parsed.job_named("test (windows)")) == {"test", "lint"}


@pytest.mark.parametrize(
    ("name", "job_id"),
    [
        ("lint", "lint"),
        ("test", "test"),
        ("test (mac, 2)", "test"),
        ("test (mac, a very long val...", "test"),
        ("test (windows)", "special"),
        ("a100 on linux", "gpu"),
        ("tsan", "listed"),
        ("Wheel 3.13", "computed"),
        ("Wheel ${{ matrix.python }}", "computed"),
        ("call (12) / build / link (x)", "call"),
        ("A name so long that...", "long"),
        ("lint (x)", None),
        ("lint / x", None),
        ("stranger", None),
    ],
)
def test_a_reported_name_leads_to_its_definition(name, job_id):
    found = workflow(NAMED).job_named(name)
    assert (found and found.id) == job_id


def test_an_ambiguous_name_leads_nowhere():
    assert workflow("{a: {name: 'T ${{ x }}'}, b: {name: 'T ${{ y }}'}}").job_named("T 1") is None


def test_a_cycle_of_needs_ends():
    parsed = workflow("{a: {needs: b}, b: {needs: [a, gone]}}")
    assert parsed.upstream(parsed.jobs[0]) == {"a", "b", "gone"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"on: push\njobs: [\n", "not valid YAML on line 3"),
        (b"on: push\njobs: &a {a: *a}", "not valid YAML"),
        (b"\xff\xff", "not UTF-8"),
        (b"name: CI", "no `on`"),
        (b"on: push", "no `jobs`"),
        (b"on: {push: {paths: ['[z-a]']}}\njobs: {a: {}}", "invalid pattern"),
        (b"[" * 200_000, "nest"),
        (BOMB.encode(), "aliases"),
        (b"#" * 2_000_000, "over 1024 KB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unreadable_file_has_a_problem(content, said):
    assert said in parse_workflow(PATH, content).problem


def test_a_matrix_too_large_to_expand_is_still_named():
    axes = ", ".join(f"k{n}: [1, 2, 3]" for n in range(30))
    assert workflow(f"a: {{strategy: {{matrix: {{{axes}}}}}}}").job_named("a (1, 2)").matrix is None


def test_values_of_the_wrong_shape_never_raise():
    rng = random.Random(4)
    keys = ["name", "if", "needs", "steps", "run", "uses", "with", "strategy", "matrix", "include"]
    scalars = ["x", "''", "'${{ ('", "'${{ a[ }}'", "'!'", "'${{ () }}'", "'a || ''b'", "'**+['"]

    def value(depth):
        shape = rng.randrange(4) if depth else 0
        if shape > 1:
            return "{" + ", ".join(f"{k}: {value(depth - 1)}" for k in rng.sample(keys, 4)) + "}"
        return f"[{value(depth - 1)}]" if shape else rng.choice(scalars)

    for _ in range(400):
        parsed = workflow(f"a: {value(5)}", on=f"{{push: {{paths: {value(1)}}}}}")
        assert parsed.job_named("x") in (None, parsed.jobs[0])


@pytest.mark.parametrize(
    ("condition", "after_failure", "only_on_failure"),
    [
        ("", False, False),
        ("success()", False, False),
        ("always()", True, False),
        ("${{ !cancelled() && github.actor != 'x' }}", True, False),
        ("success() || failure()", True, False),
        ("failure() && github.ref == 'refs/heads/main'", True, True),
        ("always() && contains(needs.*.result, 'failure')", True, True),
        ("always() && needs.b.result != 'success'", True, True),
        ("!failure() && !cancelled()", False, False),
        ("always() && needs.b.result == 'success'", False, False),
        ("always() && needs.b.result != 'skipped'", False, False),
        ("always() && needs.b.outputs.ready", False, False),
        ("false", False, False),
        ("(" * 500 + "failure()", True, False),
    ],
    ids=lambda value: str(value)[:50],
)
def test_conditions(condition, after_failure, only_on_failure):
    parsed = job(f'if: "{condition}"')
    assert (parsed.runs_after_failure, parsed.only_on_failure) == (after_failure, only_on_failure)


@pytest.mark.parametrize(
    ("setting", "may", "does"),
    [("false", False, False), ("True", True, True), ("'${{ matrix.new }}'", True, False)],
)
def test_tolerance(setting, may, does):
    parsed = job(f"continue-on-error: {setting}")
    assert (parsed.may_tolerate_failure, parsed.tolerates_failure) == (may, does)


RESULT = "${{ needs.b.result }}"


@pytest.mark.parametrize(
    ("steps", "is_summary"),
    [
        (f"{{name: Test, run: 'test {RESULT} = success'}}", True),
        ("{uses: re-actors/alls-green@v1, with: {jobs: '${{ toJSON(needs) }}'}}", True),
        (f"""run: 'if [[ "{RESULT}" != ok || -z "$A" ]]; then echo "no; (b)"; exit 1; fi'""", True),
        ("""{if: "contains(needs.*.result, 'failure')", run: exit 1}""", True),
        ("run: exit 1", False),
        (f"run: 'test {RESULT} = success && ./smoke.sh'", False),
        (f"run: 'test {RESULT} = success; test -f out/app'", False),
        (f"""run: 'echo "{RESULT} $(./smoke.sh)"'""", False),
        (f"run: 'echo {RESULT}', uses: some/check@v1", False),
        (f"run: 'test {RESULT} = success -a ${{{{ needs.b.outputs.coverage }}}} -gt 80'", False),
    ],
)
def test_a_summary_job_does_nothing_but_report(steps, is_summary):
    parsed = job(f"needs: b, if: always(), steps: [{steps}]")
    assert parsed.is_summary == is_summary
    assert not (is_summary and parsed.tests_code)


@pytest.mark.parametrize(
    ("name", "jobs", "tests_code"),
    [
        ("CI", "a: {steps: [run: ./ci.sh]}", True),
        ("CI", "a: {steps: [uses: ./.github/actions/go]}", True),
        ("CI", "a: {steps: [uses: pre-commit/action@v3]}", True),
        ("CI", "a: {uses: org/ci/.github/workflows/gpu.yml@v1}", True),
        ("Publish", "a: {steps: [run: python -m build]}", True),
        ("Labeler", "a: {steps: [run: pytest labels]}", True),
        ("Deploy", "smoke: {steps: [run: ./go.sh]}", True),
        ("PR", "a: {steps: [uses: actions/checkout@v4, uses: actions/labeler@v5]}", False),
        ("Triage", "a: {steps: [run: pip install pytest, run: python sort.py]}", False),
        ("PR", "a: {steps: [run: gh pr edit 1 --add-label x]}", False),
        ("PR", "a: {uses: org/ci/.github/workflows/labeler.yml@v1}", False),
        ("Deploy docs", "build: {steps: [run: npm run build]}", False),
        ("Scan", "a: {steps: [run: make, uses: github/codeql-action/analyze@v3]}", False),
        ("CI", "notify: {steps: [run: curl -d x $HOOK]}", False),
    ],
)
def test_chores_do_not_test_code(name, jobs, tests_code):
    assert workflow(jobs, name=name).tests_code == tests_code


def test_a_nightly_tests_no_change():
    assert not workflow("a: {steps: [run: pytest]}", on="[schedule, workflow_dispatch]").tests_code


@pytest.mark.parametrize(
    ("steps", "waits"),
    [
        ("uses: upsidr/merge-gatekeeper@v1", True),
        ("{uses: upsidr/merge-gatekeeper@v1, with: {ignored: 'a,Gatekeeper'}}", False),
        ("{uses: lewagon/wait-on-check-action@v1, with: {check-name: Gatekeeper}}", True),
        ("{uses: lewagon/wait-on-check-action@v1, with: {check-name: build}}", False),
        ("run: gh pr checks 1 --watch", True),
        ("uses: upsidr/merge-gatekeeper@v1, run: pytest", False),
    ],
)
def test_other_gates_are_recognised(steps, waits):
    assert workflow(f"a: {{steps: [{steps}]}}").waits_for_gatekeeper == waits


def test_a_gate_among_tests_does_not_hide_them():
    mixed = workflow("{a: {steps: [uses: upsidr/merge-gatekeeper@v1]}, b: {steps: [run: make]}}")
    assert not mixed.waits_for_gatekeeper
    assert [each.waits_for_gatekeeper for each in mixed.jobs] == [True, False]


STEPS = """a:
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Clean up, run: make clean && make check}
      - {name: "Suite ${{ matrix.os }}", run: ./suite.sh}
      - {name: Debug, if: failure(), run: pytest --last-failed}
      - {name: Keep wheels, uses: actions/upload-artifact@v4}
      - {name: Coverage report, run: coverage xml}
      - run: rm -rf build
"""


def test_a_step_is_judged_by_its_definition():
    runs_tests = workflow(STEPS).jobs[0].step_runs_tests
    assert all(map(runs_tests, ["Clean up", "Suite linux", "Unheard of"]))
    quiet = ["Debug", "Keep wheels", "Coverage report", "Run rm -rf build", "Post Checkout"]
    assert not any(map(runs_tests, quiet))


@pytest.mark.parametrize(
    "name",
    [
        *("Test", "Build", "Clean build", "Clean and test", "Cache tests (slow)", "Stopwatch"),
        *("Post-install tests", "Report generator tests", "Run tests and upload coverage", ""),
    ],
)
def test_by_name_a_step_runs_tests_when_in_doubt(name):
    assert step_runs_tests(name)


@pytest.mark.parametrize(
    "name",
    [
        *("Post Run actions/checkout@v4", "Complete job", "PublishTestResults", "Cleanup"),
        *("Upload coverage and test results", "Run codecov/codecov-action@v5", "Saving cache"),
        *("Post-job: Checkout", "Generate coverage report", "Upload build logs"),
    ],
)
def test_by_name_housekeeping_does_not(name):
    assert not step_runs_tests(name)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("test (3.12, 2/5)", "test (3.12, 3/5)", True),
        ("e2e 2 of 5", "e2e 1 of 6", True),
        ("Shard 2/5", "Shard 3/6", True),
        ("test_shard_1", "test_shard_2", True),
        ("gpu / test (default, 2, 5, big)", "gpu / test (default, 3, 5, big)", True),
        ("test (3.12, 2/5)", "test (3.13, 2/5)", False),
        ("test (3.9/3.10)", "test (3.8/3.10)", False),
        ("CUDA 11/12", "CUDA 12/13", False),
        ("test (ubuntu, 11, 17, x)", "test (ubuntu, 17, 17, x)", False),
        ("test (18)", "test (20)", False),
    ],
)
def test_shards_by_name(one, other, same):
    assert (shard_family(one) == shard_family(other)) == same


def test_shards_by_matrix_key():
    family = workflow("t: {strategy: {matrix: {node: [1, 2], shard: [1, 2]}}}").shard_family
    assert family("t (1, 1)") == family("t (1, 2)") != family("t (2, 2)")
    named = "t: {name: 'T${{ matrix.group }}', strategy: {matrix: {group: [1, 2]}}}"
    assert workflow(named).shard_family("T1") == workflow(named).shard_family("T2")
