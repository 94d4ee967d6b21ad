"""What real runners and compilers print today."""

import os
import subprocess
import sys

import pytest

from gatekeeper.gate.findings import Kind, Progress
from gatekeeper.logs import combine, read_junit
from tests.logs.logs import names, read, texts
from tests.support import needs

TESTS = """
import unittest

def test_passes_despite_error():
    pass

def test_opens(tmp_path):
    raise OSError(f"cannot open {tmp_path} for {object()}")

class Sums(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(1 + 1, TOTAL)
"""


def run(folder, files, *command):
    for name, text in files.items():
        (folder / name).write_text(text)
    env = {
        "PATH": os.environ["PATH"],
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return read(done.stdout)


def run_pytest(folder, source, *flags):
    return run(folder, {"test_ops.py": source}, sys.executable, "-m", "pytest", *flags)


@pytest.mark.parametrize("flags", ["-q", "-v --color=yes -rA", "--tb=short -rN", "--tb=no"])
def test_pytest_in_each_style(tmp_path, flags):
    reading = run_pytest(tmp_path, f"TOTAL = 3{TESTS}", *flags.split())
    assert [name.replace("Sums.", "Sums::") for name in names(reading)] == [
        "test_ops.py::test_opens",
        "test_ops.py::Sums::test_adds",
    ]
    assert (len(reading.causes), reading.progress) == (2, Progress.FINISHED)


def test_pytest_twice_with_shifted_lines_then_with_another_error(tmp_path):
    readings = []
    for head in ("TOTAL = 3", "\n\nTOTAL = 3", "TOTAL = 4"):
        log = run_pytest(tmp_path, head + TESTS, "--junitxml=report.xml")
        with (tmp_path / "report.xml").open("rb") as stream:
            report = read_junit(stream)
        assert combine(report, log).findings == log.findings
        readings.append((log.fingerprints, report.fingerprints))
    assert readings[0] == readings[1]
    assert [len(new - old) for old, new in zip(readings[0], readings[2], strict=True)] == [1, 1]


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        (TESTS, "-x"),
        ("import no_such_module", "-q"),
        ("import os\ndef test_dies(): os.abort()", "-v"),
    ],
    ids=["fail-fast", "collection", "crash"],
)
def test_pytest_stopping_early(tmp_path, source, flag):
    reading = run_pytest(tmp_path, source, flag)
    assert (reading.kind, reading.progress) == (Kind.TEST, Progress.STOPPED_EARLY)


def test_unittest(tmp_path):
    reading = run(
        tmp_path, {"test_ops.py": f"TOTAL = 3{TESTS}"}, sys.executable, "-m", "unittest", "-v"
    )
    [cause] = reading.causes
    assert cause.text == "test_adds (test_ops.Sums.test_adds): AssertionError: 2 != 3"
    assert (cause.path_line, reading.progress) == (12, Progress.FINISHED)


def test_a_python_script(tmp_path):
    root = run(
        tmp_path, {"build.py": "\nimport no_such_module"}, sys.executable, "build.py"
    ).causes[0]
    assert root.text == "ModuleNotFoundError: No module named 'no_such_module'"
    assert (root.path.endswith("build.py"), root.path_line) == (True, 2)


@pytest.mark.parametrize(
    ("tool", "command"), [("ruff", "ruff check --select F"), ("mypy", "mypy --cache-dir=/dev/null")]
)
def test_python_linters(tmp_path, tool, command):
    reading = run(
        tmp_path, {"ops.py": "\nprint(total)\n"}, sys.executable, "-m", *command.split(), "ops.py"
    )
    assert [(f.kind, f.path, f.path_line) for f in reading.causes] == [(Kind.LINT, "ops.py", 2)], (
        tool
    )


@pytest.mark.parametrize(
    "source", ["int main() { return total; }", "int total(); int main() { return total(); }"]
)
def test_gcc_and_its_linker(tmp_path, source):
    [cause] = run(tmp_path, {"main.c": source}, needs.program("gcc"), "main.c").causes
    assert (cause.kind, "total" in cause.text) == (Kind.BUILD, True)


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_nodes_own_runner(tmp_path, reporter):
    source = (
        "const test = require('node:test'); test('adds', () => null.total); test"
        "('an error', () => {})"
    )
    reading = run(
        tmp_path,
        {"a.test.js": source},
        needs.program("node"),
        "--test",
        f"--test-reporter={reporter}",
    )
    assert (names(reading), reading.progress) == (["adds"], Progress.FINISHED)
    assert "total" in reading.causes[0].excerpt


# Each error holds WORD, which the quoted source does not show.
PYTHON_ERRORS = {
    "second line": r'raise RuntimeError("bad shape\nin " + WORD)',
    "cause": 'raise RuntimeError("wrapped") from KeyError(WORD)',
    "group": 'raise ExceptionGroup("tasks", [ExceptionGroup("more", [KeyError(WORD)])])',
    "group as a cause": 'raise OSError("wrapped") from ExceptionGroup("tasks", [KeyError(WORD)])',
    "far down": r'raise AssertionError("row\n" * 30 + f"got {len(WORD)}")',
}


@pytest.mark.parametrize("error", PYTHON_ERRORS)
@pytest.mark.parametrize("flag", ["--tb=long", "--tb=native"])
def test_pytest_tells_errors_apart_by_any_part(tmp_path, error, flag):
    readings = []
    for head in ("WORD = 'left'", "\n\nWORD = 'left'", "WORD = 'right'"):
        source = f"{head}\ndef test_runs():\n    {PYTHON_ERRORS[error]}"
        log = run_pytest(tmp_path, source, flag, "--junitxml=report.xml")
        with (tmp_path / "report.xml").open("rb") as stream:
            readings.append((log.fingerprints, read_junit(stream).fingerprints))
    assert readings[0] == readings[1]
    assert all(new - old for old, new in zip(readings[0], readings[2], strict=True))


@pytest.mark.parametrize(
    ("fault", "flags", "kind"),
    [
        ("os.abort()", [], Kind.TEST),
        (
            "time.sleep(60)",
            ["-ofaulthandler_timeout=0.3", "-ofaulthandler_exit_on_timeout=true"],
            Kind.TIMEOUT,
        ),
    ],
)
def test_the_stack_names_a_python_test_that_crashed_or_hung(tmp_path, fault, flags, kind):
    source = f"import os, time\ndef helper(): {fault}\ndef test_dies(): helper()"
    [cause] = run_pytest(tmp_path, source, *flags).causes
    assert (cause.kind, cause.test.endswith("test_ops.py::test_dies")) == (kind, True)


def test_an_exception_group_that_ends_a_script(tmp_path):
    source = 'raise ExceptionGroup("tasks", [KeyError("shape"), OSError("closed")])'
    found = texts(run(tmp_path, {"build.py": source}, sys.executable, "build.py"))
    assert {"| KeyError: 'shape'", "| OSError: closed"} <= set(found)


NODE_ERRORS = {
    "a field": "throw Object.assign(new Error('no socket'), {code: word})",
    "a shortened diff": "const rows = [...Array(40).keys()].map(String);"
    "require('assert').deepStrictEqual([...rows, word], [...rows, 'x'])",
}


@pytest.mark.parametrize("error", NODE_ERRORS)
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node_tells_errors_apart_by_any_part(tmp_path, error, reporter):
    def fingerprints(word):
        source = (
            f"const word = '{word}';\nrequire('node:test')('runs', () => {{{NODE_ERRORS[error]}}})"
        )
        command = (needs.program("node"), "--test", f"--test-reporter={reporter}")
        return run(tmp_path, {"a.test.js": source}, *command).fingerprints

    assert fingerprints("right") - fingerprints("left")
