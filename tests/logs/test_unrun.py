"""Runs that print their closing summary, though tests were left."""

import pytest

from gatekeeper.gate.findings import Progress
from gatekeeper.logs import read_test_failures
from tests.logs.logs import failed_step, read
from tests.logs.test_progress import CARGO, GO, GOOGLETEST, MAVEN, MOCHA, PYTEST

BUILT = "    Finished `test` profile [unoptimized] target(s) in 0.4s\n"
CARGO_PASSED = "running 1 test\ntest result: ok. 1 passed; 0 failed; 0 ignored\n"
GO_PASSED = "ok  \tapp/web\t0.1s\nok  \tapp/sum\t0.1s\n"
PYTEST_PASSED = "=== test session starts ===\n=== 3 passed in 0.1s ===\n"
PNPM = " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  sums@1.0.0 test: `mocha`"
VITEST = (
    " RUN  v3.1.0\n FAIL  a.test.js > adds\nError: not 3\n      Tests  1 failed | 2 passed ({})"
)
UNITTEST = f"ERROR: {{}}\n{'-' * 70}\nOSError: busy\nRan 3 tests in 0.1s\nFAILED (errors=1)"
NODE = "✖ {} (4ms)\n  {}\n# fail 1"
CTEST = "{} Test #1: a ...***Failed  0.1 sec\n0% tests passed, 1 tests failed out of 1"
GINKGO = f"  [FAIL] Sum {{}} adds\nFAIL! -- 2 Passed | 1 Failed | 0 Pending | 6 Skipped\n{GO}"
NOT_SET_UP = "____ ERROR at setup of test_{} ____\nE   OSError: no database\n"


def progress(script, output):
    return read(failed_step(output, script)).progress


@pytest.mark.parametrize(
    "script",
    [
        "coverage run -m pytest a\ncoverage run -a -m pytest b",
        "timeout 9m xvfb-run -a pytest a; .venv/bin/pytest b",
        "uv run --extra gpu pytest a &&\n  uv run pytest tests/test_format.py",
        "pytest a \\\n  -q\npnpm exec playwright test",
        "pytest && lerna run test",
        "pytest a\npython tests/test_b.py",
        "for part in a b; do\n  pytest $part\ndone",
        "if true; then\n  pytest a\n  pytest b\nfi",
        "if true; then\n  pytest a\nfi\npytest b",
        "uv run --no-sync pytest a\nuv run --no-sync pytest b",
        "pytest -k install\nnpx mocha --grep add | grep -v slow",
        "bash -e <<EOF\npytest a\npytest b\nEOF",
        *(f"pytest\n{path}/pytest" for path in (".venv/Scripts", "$VENV", "uv run --with pip bin")),
        *(f"pytest\n{own}" for own in ("./testall.sh || {", "coverage run runtests.py")),
        "pytest\nfind . | xargs pytest",
        "if true; then\n    pytest a\n    # and then\n    pytest b\nfi",
        "(pytest a)\n(cd b && pytest)",
        'bash -ec "pytest a && pytest b"',
        "docker run app pytest a\nmpirun -n 2 python -m pytest b",
        "run() {\n  pytest $1\n}\nrun a\nrun b",
        "./ci/unit_tests.sh\n./ci/gpu_tests.sh",
        *(f"pytest\n{later}" for later in ("npm run e2e", "just test", "ninja check-all")),
        *(f"pytest\n{later}" for later in ("python build.py --test", "npx cypress run")),
        "pytest\nif true; then pytest gpu; fi",
        'FLAGS="-a -b" pytest a\n"$PYTHON" -m pytest b',
    ],
)
def test_a_script_has_finished_only_once_its_last_run_has(script):
    assert progress(script, PYTEST) is Progress.STOPPED_EARLY
    assert progress(script, PYTEST_PASSED + PYTEST) is Progress.FINISHED


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("for part in tests/*; do pytest $part; done", PYTEST_PASSED + PYTEST),
        ("go test ./...\ngo test -tags slow ./...", f"ok  \tapp/web\t0.1s\n{GO}"),
        ("cargo test --no-fail-fast\ncargo test --release", BUILT + CARGO + CARGO_PASSED),
        ("ls tests | while read part; do\n  pytest $part\ndone", PYTEST_PASSED + PYTEST),
        ("nox -x", PYTEST),
        ("java", "FAILED CONFIGURATION: @BeforeClass up\na.Error\nTests run: 1,  Failures: 0"),
        ("GTEST_FAIL_FAST=1 ./sums", GOOGLETEST),
        ("./sums", "[==========] 1 test from 1 test suite ran.\n 0 FAILED TESTS"),
        ("./ci.sh", CTEST.format("1/2")),
        ("go test", GINKGO.format("[BeforeAll]")),
        ("go test -ginkgo.failFast", GINKGO.format("[It]")),
        ("go test", f"FAIL! -- A BeforeSuite node failed so all tests were skipped.\n{GO}"),
        ("go test", f"OOPS: 1 passed, 1 FAILED, 2 MISSED\n{GO}"),
        (
            "ava",
            "  ✘ [fail]: adds\n  `--fail-fast` is on.\n  1 test failed",
        ),
        (
            "jasmine",
            "1) adds\n  Message:\n    Not run because a beforeAll failed.\n1 spec, 1 failure",
        ),
        ("pytest", NOT_SET_UP.format("a") + NOT_SET_UP.format("b") + "== 2 errors in 0.1s =="),
        ("python -m unittest -vf", UNITTEST.format("test_a (test_a.Sums)")),
        ("mvn test", MAVEN.replace("adds{int}[1]", "app.SumTest")),
        ("./tests", f"{GOOGLETEST}[  FAILED  ] Web: SetUpTestSuite or TearDownTestSuite"),
        ("go test ./...", GO.replace("\nFAIL\n", "\n")),
        ("pytest", f"!!!!! session-timeout: 9.0 sec exceeded !!!!!\n{PYTEST}"),
        ("pytest -n2", f"===== xdist: maximum crashed workers reached: 8 =====\n{PYTEST}"),
        ("python -m unittest", UNITTEST.format("setUpClass (test_a.Sums)")),
        ("python -m unittest", UNITTEST.format("test_a (unittest.loader._FailedTest.test_a)")),
        ("mocha", MOCHA.replace("adds:", '"before each" hook for "adds":')),
        ("vitest", VITEST.format(9)),
        ("vitest", f"⎯⎯⎯ Failed Suites 1 ⎯⎯⎯\n{VITEST.format(3)}"),
        ("node --test", NODE.format("a.test.js", "'test failed'")),
        ("playwright test", "  1) a.spec.js:1:1 › adds\n  1 did not run\n  2 passed (1s)"),  # noqa: RUF001
        ("pnpm -r test", MOCHA + PNPM),
        ("turbo run test", f"{MOCHA} Tasks:    1 successful, 3 total"),
        ("ctest", "1/1 Test #1: a ...***Not Run   0.00 sec\n0% tests passed, 1 tests failed"),
    ],
    ids=lambda value: value[:25],
)
def test_tests_were_left(script, output):
    assert progress(script, output) is Progress.STOPPED_EARLY


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("pytest --version\npython test_setup.py\npytest\npython upload_test_stats.py", PYTEST),
        ("if true; then\n  cd a && pytest\nelse\n  cd b && pytest\nfi", PYTEST),
        ("if true; then pytest a; else pytest b; fi", PYTEST),
        ("for part in tests/*; do\n  pytest $part || status=1\ndone", PYTEST),
        ("for try in 1 2 3; do\n  pytest && break\ndone", PYTEST),
        ("go test ./...\ngo test -tags slow ./...", GO_PASSED + GO),
        ("cargo test\ncargo test --no-fail-fast", BUILT + CARGO_PASSED + BUILT + CARGO),
        ("python -m unittest", UNITTEST.format("tearDownClass (test_a.Sums)")),
        ("vitest", VITEST.format(3)),
        ("java", "  JUnit Jupiter:Sums:adds()\n    => Error\n[  1 tests failed  ]"),
        ("pip install pytest\npip list | grep pytest\npytest\ncp -r tests out", PYTEST),
        *((f"pytest\n{later}", PYTEST) for later in ("ruff check tests", "docker rm test-db")),
        *((f"{first}\npytest", PYTEST) for first in ("npm ls jest", "set -e # if pytest fails")),
        ("createdb test\ndocker build -t app-test .\n./test.sh", PYTEST),
        ("run_tests() {\n  pytest $1\n}\nrun_tests a", PYTEST),
        ("case $1 in\n  a) pytest a ;;\n  b) pytest b ;;\nesac", PYTEST),
        ("SUITE=tests/gpu\n./ci/test.sh $SUITE\n./ci/report_tests.sh", PYTEST),
        ("./ci.sh", CTEST.format("1/1")),
        ("ctest", f"1/2 Test #1: b ...***Failed  0.1 sec\n{GOOGLETEST}{CTEST.format('2/2')}"),
        ("pytest\npkill -f test_server", PYTEST),
        ("ctest", CTEST.format("1/2").replace("0% ", "2/2 Test #2: b ...***Skipped 0 sec\n0% ")),
        ("go test", GINKGO.format("[It]")),
        ("pytest", NOT_SET_UP.format("a") + "== 1 error in 0.1s =="),
        ("pytest", PYTEST.replace("9 passed", "9 passed, 1 retried")),
        ("pytest", PYTEST.rpartition("===== 1")[0] + "Results (0.4s):\n       1 failed"),
        ("node --test", NODE.format("adds", "Error: not 3")),
        ("pnpm --filter sums test", MOCHA + PNPM),
        ("turbo run test", f"{MOCHA} Tasks:    2 successful, 3 total"),
        ("turbo run test --continue", f"{MOCHA} Tasks:    1 successful, 3 total"),
    ],
    ids=lambda value: value[:25],
)
def test_none_was_left(script, output):
    assert progress(script, output) is Progress.FINISHED


@pytest.mark.parametrize("name", ['sums "before all" hook for "adds"', "src/sum.test.js"])
def test_a_report_of_a_failed_set_up_left_tests(name):
    assert read_test_failures([(name, "Error: no database")]).progress is Progress.STOPPED_EARLY


@pytest.mark.parametrize(("tests", "stopped"), [("a", False), ("ab", True)])
def test_a_report_of_a_fixture_that_several_tests_share(tests, stopped):
    error = 'failed on setup with "OSError: busy"\n>   connect()\nE   OSError: busy'
    reading = read_test_failures((name, error) for name in tests)
    assert (reading.progress is Progress.STOPPED_EARLY) == stopped


def test_a_script_of_many_settings_is_read_to_its_end():
    assert progress('a="" ' * 90 + "true\npytest", PYTEST) is Progress.FINISHED
