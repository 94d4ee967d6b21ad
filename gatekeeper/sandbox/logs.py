"""What jobs print, for scenarios that need a believable log and do not care which."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.git import Commit

RUNNER_BANNER = """\
Current runner version: '2.329.0'
##[group]Operating System
Ubuntu
24.04.3
##[endgroup]
"""
WORKSPACE = "/home/runner/work/runtime/runtime"
PASSING_TESTS = 212


def step(command: str, output: str, exit_code: int = 0) -> str:
    """A step's output between the lines that the Actions runner puts around it."""
    ending = f"##[error]Process completed with exit code {exit_code}.\n" if exit_code else ""
    opening = f"##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n"
    return opening + output + ending


def checkout(commit: Commit) -> str:
    return (
        "##[group]Run actions/checkout@v4\n"
        f"HEAD is now at {commit.sha[:7]} {commit.subject}\n"
        "##[endgroup]\n"
        f"[command]/usr/bin/git log -1 --format=%H\n{commit.sha}\n"
    )


def upload(artifact_id: int) -> str:
    return (
        "##[group]Run actions/upload-artifact@v4\n##[endgroup]\n"
        f"The artifact has been successfully uploaded! Artifact ID is {artifact_id}\n"
    )


def pytest_output(failures: dict[str, str], stop_early: bool = False) -> str:
    """pytest's own output, given each failed test's id and its `Error: message` line."""
    passed = 12 if stop_early else PASSING_TESTS
    lines = [
        " test session starts ".center(79, "="),
        "platform linux -- Python 3.12.7, pytest-8.3.3, pluggy-1.5.0",
        f"rootdir: {WORKSPACE}",
        f"collected {PASSING_TESTS + len(failures)} items",
        "",
        f"{'tests/test_session.py ' + '.' * 12:<73}[  5%]",
        *(f"{test.partition('::')[0] + ' ..F.':<73}[ 60%]" for test in failures),
        *([] if stop_early else [f"{'tests/test_version.py ...':<73}[100%]"]),
        "",
    ]
    if failures:
        lines.append(" FAILURES ".center(79, "="))
        for test, message in failures.items():
            lines += _traceback(test, message)
        lines.append(" short test summary info ".center(79, "="))
        lines += [f"FAILED {test} - {message}" for test, message in failures.items()]
    if stop_early:
        lines.append(f" stopping after {len(failures)} failures ".center(79, "!"))
    failed = f"{len(failures)} failed, " if failures else ""
    lines.append(f" {failed}{passed} passed in 41.27s ".center(79, "="))
    return "\n".join(lines) + "\n"


def _traceback(test: str, message: str) -> list[str]:
    path, *names = test.split("::")
    function = (names or ["test"])[-1].partition("[")[0]
    error = message.partition(":")[0] if ":" in message else "AssertionError"
    return [
        f" {'.'.join(names)} ".center(79, "_"),
        "",
        f"    def {function}(session, inputs, expected):",
        ">       check(session.run(inputs), expected)",
        f"E       {message}",
        "",
        f"{path}:48: {error}",
    ]


def pytest_success() -> str:
    return step("pytest", pytest_output({}))


def pytest_failure(
    *tests: str, message: str = "AssertionError: outputs differ", stop_early: bool = False
) -> str:
    """`stop_early` is a run with `-x`, which leaves most tests unrun."""
    failures = dict.fromkeys(tests or ["tests/test_ops.py::test_add"], message)
    return step("pytest -x" if stop_early else "pytest", pytest_output(failures, stop_early), 1)


def compiler_error(
    file: str = "src/ops/gather.cc", message: str = "'axis' was not declared in this scope"
) -> str:
    output = f"""\
[ 41%] Building CXX object CMakeFiles/runtime.dir/{file}.o
{WORKSPACE}/{file}: In function 'Status Compute(Context&)':
{WORKSPACE}/{file}:57:21: error: {message}
   57 |   return Run(input, axis);
      |                     ^~~~
make[2]: *** [CMakeFiles/runtime.dir/build.make:118: CMakeFiles/runtime.dir/{file}.o] Error 1
make[1]: *** [CMakeFiles/Makefile2:87: CMakeFiles/runtime.dir/all] Error 2
make: *** [Makefile:91: all] Error 2
"""
    return step("make", output, 2)


def checkout_failure() -> str:
    """Use with `step="Checkout"`."""
    return """\
##[group]Run actions/checkout@v4
##[endgroup]
##[group]Fetching the repository
[command]/usr/bin/git -c protocol.version=2 fetch --no-tags --prune --depth=1 origin
##[error]fatal: unable to access 'https://example.com/r/': Could not resolve host: example.com
##[error]The process '/usr/bin/git' failed with exit code 128
"""


def runner_lost() -> str:
    return (
        step("pytest", f"collected {PASSING_TESTS} items\n\ntests/test_session.py ....\n")
        + "##[error]The runner has received a shutdown signal.\n"
        + "##[error]The operation was canceled.\n"
    )
