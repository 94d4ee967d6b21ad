import pytest

from gatekeeper.gate.findings import Progress
from tests.logs.logs import failed_step, names, pytest_run, read, texts

PYTEST = pytest_run(test_a="KeyError")
MAVEN = """[INFO]  T E S T S
[INFO] Running app.NoisyTest
10:00:01.1 ERROR the test expects this
[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s
[INFO] Running app.SumTest
[ERROR] Tests run: 2, Failures: 1, Errors: 0, Time elapsed: 0.1 s <<< FAILURE! - in app.SumTest
[ERROR] adds{int}[1]  Time elapsed: 0.01 s  <<< FAILURE!
java.lang.AssertionError: expected:<3> but was:<2>
\tat app.SumTest.adds(SumTest.java:9)
[ERROR] Failures:
[ERROR]   SumTest.adds:9 expected:<3> but was:<2>
[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal maven-surefire-plugin:test on project app: There are test failures.
"""
GRADLE = """SumTest > adds() FAILED
    java.lang.AssertionError at SumTest.java:9
3 tests completed, 1 failed
* What went wrong:
Execution failed for task ':core:test'.
> There were failing tests. See the report at: file:///src/index.html
* Try:
"""
CARGO = """running 2 tests
test adds ... FAILED
---- adds stdout ----
thread 'adds' (41) panicked at src/lib.rs:9:5:
not 3
failures:
test result: FAILED. 1 passed; 1 failed; 0 ignored
error: test failed, to rerun pass `--lib`
"""
GO = """=== RUN   TestAdds
    sum_test.go:9: got 2, want 3
=== RUN   TestOther
--- FAIL: TestAdds (0.00s)
FAIL
FAIL\tapp/sum\t0.004s
"""
GOOGLETEST = """[==========] Running 2 tests from 1 test suite.
[ RUN      ] Sum.Noisy
ERROR: the test expects this
[       OK ] Sum.Noisy (0 ms)
[ RUN      ] Sum.Adds
sum_test.cc:9: Failure
Value of: total
[  FAILED  ] Sum.Adds (0 ms)
[==========] 2 tests from 1 test suite ran. (0 ms total)
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Sum.Adds
"""
MOCHA = """  when the input is invalid
    1) adds
  3 passing (4ms)
  1 failing
  1) sum
       adds:
     AssertionError: expected 2 to equal 3
      at Context.<anonymous> (test/sum.js:9:3)
"""
RSPEC = """  1) Sum adds
     Failure/Error: expect(sum).to eq 3
     # ./spec/sum_spec.rb:4:in 'block'
3 examples, 1 failure
rspec ./spec/sum_spec.rb:3 # Sum adds
"""
DOTNET = """Starting test execution, please wait...
[xUnit.net 00:00:01.20]     App.SumTests.Adds [FAIL]
  Failed App.SumTests.Adds [4 ms]
  Error Message:
   Assert.Equal() Failure
  Stack Trace:
     at App.SumTests.Adds() in /src/SumTests.cs:line 9
Failed!  - Failed:     1, Passed:     2, Skipped:     0, Total:     3
"""


@pytest.mark.parametrize(
    ("script", "output", "name", "error"),
    [
        ("pytest", PYTEST, "tests/test_ops.py::test_a", "KeyError"),
        (
            "make test",
            f"{PYTEST}make: *** [Makefile:2: test] Error 1",
            "tests/test_ops.py::test_a",
            "KeyError",
        ),
        ("mvn test", MAVEN, "app.SumTest.adds{int}[1]", "expected:<3>"),
        ("./gradlew check --continue", GRADLE, "SumTest > adds()", "AssertionError"),
        ("./gradlew :core:test", GRADLE, "SumTest > adds()", "AssertionError"),
        ("cargo test --no-fail-fast", CARGO, "adds", "not 3"),
        ("go test -v ./...", GO, "TestAdds", "want 3"),
        ("./sum_test", GOOGLETEST, "Sum.Adds", "Value of: total"),
        ("npm test", MOCHA, "sum adds", "to equal 3"),
        ("bundle exec rspec", RSPEC, "Sum adds", "to eq 3"),
        ("dotnet test", DOTNET, "App.SumTests.Adds", "Assert.Equal()"),
    ],
    ids=lambda value: value[:20],
)
def test_a_whole_run_gives_its_one_failure_once(script, output, name, error):
    reading = read(failed_step(output, script))
    [cause] = reading.causes
    assert (cause.test, reading.progress) == (name, Progress.FINISHED)
    assert error in cause.excerpt
    assert error in cause.source


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("pytest", PYTEST.rpartition("===== 1")[0]),
        ("pytest a\npytest b", PYTEST),
        ("flake8\npytest", "a.py:1:1: F401 unused"),
        ("./ci.sh", "error: odd macro\n --> src/lib.rs:1:1\nerror: could not compile `sums`"),
        ("pytest && make check", PYTEST),
        ("make all", f"{PYTEST}make: *** [Makefile:2: unit] Error 1"),
        ("mvn test", f"{MAVEN}[INFO] app-web ......... SKIPPED"),
        ("./gradlew check", GRADLE),
        ("cargo test", CARGO),
        ("go test -failfast ./...", GO),
        ("go test ./...", f"{GO}FAIL\tapp/web [build failed]"),
        ("go test ./...", f"panic: assignment to entry in nil map\n{GO}"),
        ("./tests", f"{GOOGLETEST}[==========] Running 9 tests from 1 test suite."),
        ("npm test", f"> mocha --bail\n{MOCHA}"),
        ("npm test", f"> mocha && jest\n{MOCHA}"),
        ("rspec --fail-fast", RSPEC),
        ("pytest", f"{PYTEST}##[error]The operation was canceled."),
        ("pytest", f"!!!!!!!! _pytest.outcomes.Exit: no GPU left !!!!!!!!\n{PYTEST}"),
        ("go test ./...", f"{GO}no settings file\nFAIL\tapp/web\t0.002s\n"),
        (
            "phpunit",
            "1) SumTest::testAdds\nException: no db\n#0 /run.php(9): SumTest::setUpBeforeClass()"
            "\nERRORS!\nTests: 2, Assertions: 0, Errors: 1, Skipped: 1.",
        ),
        ("gotestsum", "=== FAIL: app TestSum (unknown)\nDONE 1 tests, 1 failure in 0.4s"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_run_that_left_tests_unrun_says_so(script, output):
    assert read(failed_step(output, script)).progress is Progress.STOPPED_EARLY


def test_a_step_that_only_lints_leaves_no_tests_unrun():
    assert (
        read(failed_step("a.py:1:1: F401 unused", "tox -e lint")).progress is Progress.NO_TESTS_SEEN
    )


def test_mavens_list_of_failures_needs_no_keyword():
    listed = "Tests in error: \n  adds(app.TestSums): not 3\n  rounds(app.TestSums)\n"
    assert names(read(listed)) == ["adds(app.TestSums)", "rounds(app.TestSums)"]


@pytest.mark.parametrize("ending", ["\t0.002s", " [build failed]"])
def test_a_go_package_that_fails_without_a_failed_test_is_a_finding(ending):
    assert texts(read(f"{GO}FAIL\tapp/web{ending}\n"))[1:] == [f"FAIL\tapp/web{ending}"]


def test_a_compile_error_shows_no_tests():
    assert read(failed_step("a.c:1:1: error: x")).progress is Progress.NO_TESTS_SEEN


def test_a_crash_is_laid_to_the_test_that_was_running():
    assert names(read("[ RUN      ] Sum.Adds\nSegmentation fault (core dumped)\n")) == ["Sum.Adds"]


def test_a_test_that_passed_on_another_try_is_no_failure():
    again = (
        "[WARNING] app.PortTest.binds\n[ERROR]   Run 1: PortTest.binds:9 in use\n"
        "[INFO]   Run 2: PASS\n"
    )
    first = (
        "[ERROR] app.PortTest.binds -- Time elapsed: 0.1 s <<< ERROR!\n"
        "java.net.BindException: in use\n"
    )
    assert names(read(first + MAVEN + again)) == ["app.SumTest.adds{int}[1]"]


def test_a_passing_namesake_does_not_clear_a_failed_test():
    log = "1/2 Test #1: gpu/sums ...***Failed  0.1 sec\n2/2 Test #2: sums ...   Passed  0.1 sec\n"
    assert names(read(log)) == ["gpu/sums"]


def test_a_step_that_printed_only_warnings_failed_for_them():
    assert texts(read(failed_step("warning: two are unused"))) == [
        "The output ends with: warning: two are unused"
    ]


def test_warnings_count_only_where_they_are_errors():
    warning = "docs/a.rst:9: WARNING: undefined label: 'usage'"
    assert warning not in texts(read(f"{warning}\n{PYTEST}"))
    assert warning in texts(read(f"{warning}\nbuild finished (with warnings treated as errors).\n"))
