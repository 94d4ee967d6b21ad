import random

import pytest

from gatekeeper.gate.findings import Kind, Progress
from gatekeeper.logs import read_log, window
from tests.logs.logs import action, actions_log, failed_step, names, pytest_run, read, step, texts

COMPILE_ERROR = "src/ops.c:9:5: error: 'total' undeclared"
DROPPED_FETCH = (
    "error: RPC failed; curl 56 Recv failure\nfatal: early EOF\nfatal: index-pack failed"
)


def test_only_the_failed_step_counts():
    log = actions_log(
        step("pip install .", "ERROR: pip's resolver found a conflict"),
        step("make\necho 'error: never printed'", COMPILE_ERROR, failed=True),
    )
    reading = read(log)
    assert texts(reading) == [COMPILE_ERROR]
    assert reading.failed_step == "Run make"
    assert COMPILE_ERROR in log.split("\n")[reading.causes[0].line - 1]
    assert (reading.causes[0].path, reading.causes[0].path_line) == ("src/ops.c", 9)


def test_a_log_that_passed_has_no_findings():
    assert read(actions_log(step("make", "error: tolerated"))).findings == ()


def test_tests_that_failed_in_a_log_that_passed_are_shown_but_never_excuse():
    reading = read(actions_log(step("pytest || true", pytest_run(test_a="KeyError"))))
    assert (names(reading), bool(reading.partial)) == (["tests/test_ops.py::test_a"], True)


def test_a_message_drawn_over_a_progress_bar_is_read_alone():
    assert names(read("\x1b[1m> Building 85%\x1b[14D\x1b[0KSumTest > adds \x1b[31mFAILED")) == [
        "SumTest > adds"
    ]


def test_an_exit_code_alone_is_no_cause():
    reading = read(failed_step(""))
    assert reading.causes == ()
    assert [finding.text for finding in reading.findings] == ["Process completed with exit code 1."]


@pytest.mark.parametrize(
    "words", ["Tests failed", "Error: exit status 2", "Running the tests\nBuild failed!"]
)
def test_words_that_fit_any_failure_are_no_cause(words):
    assert read(failed_step(words)).causes == ()


def test_a_group_that_a_script_calls_run_does_not_end_the_step():
    reading = read(failed_step(f"{COMPILE_ERROR}\n##[group]Run tests\nnothing to do\n##[endgroup]"))
    assert texts(reading) == [COMPILE_ERROR]


def test_every_failed_step_counts():
    log = actions_log(
        step("make", COMPILE_ERROR, True), step("pytest", pytest_run(test_a="KeyError"), True)
    )
    assert [finding.kind for finding in read(log).causes] == [Kind.BUILD, Kind.TEST]


def test_a_problem_matcher_does_not_fail_a_step():
    log = actions_log(
        step("tsc || true", "##[error]a.ts(1,1): error TS1: x"), step("make", COMPILE_ERROR, True)
    )
    assert texts(read(log)) == [COMPILE_ERROR]


def test_a_terse_step_speaks_for_tests_that_were_allowed_to_fail():
    def log(**errors):
        return actions_log(
            step("pytest || true", pytest_run(**errors)),
            step("./verdict", "error: see above", True),
        )

    assert names(read(log(test_a="KeyError"))) == ["tests/test_ops.py::test_a"]
    assert (
        not read(log(test_b="KeyError")).fingerprints <= read(log(test_a="KeyError")).fingerprints
    )


def test_a_broken_fetch_is_one_cause_and_the_rest_follows():
    log = actions_log(
        action(
            "actions/checkout@v4",
            f"{DROPPED_FETCH}\n##[error]The process '/usr/bin/git' failed with exit code 128",
        ),
        step("./clean.sh", "bash: ./clean.sh: No such file or directory", failed=True),
    )
    reading = read(log)
    assert (reading.kind, texts(reading)) == (Kind.INFRA, DROPPED_FETCH.split("\n")[:1])


def test_any_failure_to_set_the_job_up_is_infrastructure():
    log = actions_log(["##[error]Something odd kept the job from starting."])
    assert (read(log).kind, read(log).failed_step) == (Kind.INFRA, "Set up job")


def test_a_step_that_passed_when_repeated_is_forgiven_its_network_error():
    log = actions_log(
        step("./fetch", "curl: (6) Could not resolve host: a.example", failed=True),
        step("./fetch"),
        step("make", COMPILE_ERROR, failed=True),
    )
    assert texts(read(log)) == [COMPILE_ERROR]


def test_a_network_error_that_was_retried_does_not_count():
    output = f"error: connection reset by peer\nRetrying in 5 seconds\n{COMPILE_ERROR}"
    assert texts(read(failed_step(output))) == [COMPILE_ERROR]


def test_a_network_error_inside_a_test_is_the_tests_failure():
    reading = read(failed_step(pytest_run(test_get="OSError: Network is unreachable")))
    assert [finding.kind for finding in reading.causes] == [Kind.TEST]


def test_a_full_disk_outranks_the_errors_that_it_causes():
    assert (
        read(failed_step(f"{COMPILE_ERROR}\nld: cannot write: No space left on device")).kind
        is Kind.INFRA
    )


def test_a_log_that_breaks_off_is_read_in_its_last_step():
    log = "\n".join(
        [*step("make", "error: tolerated"), *step("pytest", "==== test session starts ====")]
    )
    assert (read(log).failed_step, read(log).progress) == ("Run pytest", Progress.STOPPED_EARLY)


SERVICES = {
    "azure": (
        "Compile",
        "2026-03-01T10:00:00.1234567Z ##[section]Starting: Compile\nScript contents:\n"
        "make || echo 'error: failed'\n===== Starting Command Output =====\n"
        f"{COMPILE_ERROR}\n##[error]Bash exited with code '2'.\n##[section]Finishing: Compile\n",
    ),
    "jenkins": (
        "Compile",
        "[Pipeline] { (Fetch)\n[Pipeline] { (Compile)\n[2026-03-01T10:00:00.123Z] + make fail=1\n"
        f"[2026-03-01T10:00:00.456Z] {COMPILE_ERROR}\n[Pipeline] {{ (Report)\n"
        "ERROR: script returned exit code 2\nFinished: FAILURE\n",
    ),
    "circleci": (
        None,
        f"#!/bin/bash -eo pipefail\nmake\r\n{COMPILE_ERROR}\r\n"
        "\x1b[31mExited with code exit status 2\x1b[0m\r\n",
    ),
    "buildkite": (
        "Running commands",
        "\x1b_bk;t=1\x07~~~ Running commands\n\x1b_bk;t=2\x07$ make\n"
        f"\x1b_bk;t=3\x07{COMPILE_ERROR}\r\n"
        "\x1b_bk;t=4\x07\x1b[31m🚨 Error: The command exited with status 2\x1b[0m\n",
    ),
    "travis": (
        "make",
        "travis_time:start:a1\r\x1b[0K$ ./prepare\r\nerror: tolerated\r\n"
        "travis_time:end:a1:start=1\r\x1b[0K"
        f"travis_time:start:b2\r\x1b[0K$ make\r\n10%\r{COMPILE_ERROR}\r\n"
        "travis_time:end:b2:start=2\r\x1b[0K"
        '\x1b[31;1mThe command "make" exited with 2.\x1b[0m\r\n\r\n'
        "Done. Your build exited with 1.\r\n",
    ),
    "gh run view": (
        "Run make",
        "".join(
            f"build\tUNKNOWN STEP\t{line}\n"
            for line in failed_step(f"\x1b[1m{COMPILE_ERROR}", "make").splitlines()
        ).replace("\x1b", "^["),
    ),
    "docker": (None, f"#8 [3/4] RUN make\n#8 0.412 {COMPILE_ERROR}\n"),
}


@pytest.mark.parametrize("service", SERVICES)
def test_each_services_framing_gives_the_same_finding(service):
    name, log = SERVICES[service]
    reading = read(log)
    assert (texts(reading), reading.failed_step) == ([COMPILE_ERROR], name)
    assert reading.fingerprints == read(COMPILE_ERROR).fingerprints
    assert "undeclared" in log.split("\n")[reading.causes[0].line - 1]


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n", "  \n"])
@pytest.mark.parametrize("start", ["", "\ufeff", "\n\n"])
def test_line_endings_and_byte_order_marks_change_nothing(start, ending):
    log = pytest_run(test_a="KeyError: 'a'", test_b="assert 1 == 2")
    saved = read(start + log.replace("\n", ending))
    assert (saved.fingerprints, saved.progress) == (read(log).fingerprints, Progress.FINISHED)


@pytest.mark.parametrize("seed", range(25))
def test_neither_chunks_nor_windows_change_the_reading(seed, monkeypatch):
    rng = random.Random(seed)
    filler = "collecting\n" * rng.randrange(400)
    errors = {f"test_{n}": f"KeyError: 'key {n}'" for n in range(30)}
    log = actions_log(
        step("make", f"{filler}error: tolerated"), step("pytest", pytest_run(**errors), True)
    ).encode()
    whole = read(log)
    monkeypatch.setattr(window, "SIZE", rng.randrange(1500, 6000))
    monkeypatch.setattr(window, "MARGIN", 1000)
    size = rng.randrange(1, 3000)
    assert read_log(log[at : at + size] for at in range(0, len(log), size)) == whole


def test_a_step_after_which_the_work_went_on_is_not_the_root_cause():
    log = actions_log(
        step("flake8", "a.py:1:1: F401 unused", failed=True),
        step("pip install ."),
        step("./deploy", "error: no such bucket", failed=True),
    )
    assert texts(read(log)) == ["error: no such bucket", "a.py:1:1: F401 unused"]
    assert read(log).failed_step == "Run ./deploy"
