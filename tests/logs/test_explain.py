import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from tests.logs.logs import failed_step, pytest_run

OLD = failed_step(pytest_run(test_a="KeyError: 'a'"), "pytest")
NEW = failed_step(pytest_run(test_a="KeyError: 'a'", test_b="assert 1 == 2"), "pytest", day=2)


@pytest.fixture
def explain(tmp_path):
    (tmp_path / "old.log").write_text(OLD)
    (tmp_path / "new.log").write_text(NEW)

    def run(*arguments, stdin=b""):
        command = [sys.executable, "-m", "gatekeeper", "explain", *arguments]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


def test_a_person_sees_the_cause_and_its_excerpt_first(explain):
    assert explain("old.log")[1].splitlines()[:6] == [
        'old.log: 1 finding in the step "Run pytest"',
        "  line 8 (test): tests/test_ops.py::test_a: KeyError: 'a'",
        "    at tests/test_ops.py:12",
        f"    | {' test_a ':_^60}",
        "    | >       check()",
        "    | E       KeyError: 'a'",
    ]


def test_against_puts_what_is_new_first(explain):
    output = explain("new.log", "old.log", "--against", "old.log")[1]
    assert output.splitlines()[1].startswith("  new   line 14 (test): tests/test_ops.py::test_b")
    assert "1 of 2 is not in old.log." in output
    assert "Nothing is new: every finding is also in old.log." in output


def test_json_says_which_findings_are_new(explain):
    reply = json.loads(explain("new.log", "--against", "old.log", "--json")[1])
    assert (reply["log"], reply["kind"], reply["explained"]) == ("new.log", "test", False)
    assert [(f["new"], f["consequence"]) for f in reply["findings"]] == [
        (False, False),
        (True, False),
        (False, True),
    ]


def test_gzip_zip_and_standard_input_read_alike(explain, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(NEW.encode()))
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("0_test.txt", NEW)
        archive.writestr("test/2_Install.txt", "error: this step passed all the same")
    output = explain("--json", "new.log", "a.gz", "logs.zip", "-", stdin=NEW.encode())[1]
    plain, *others = (json.loads(line)["findings"] for line in output.splitlines())
    assert others == [plain] * 3


def test_junit_is_told_by_its_content(explain):
    report = b'<testsuite><testcase name="adds"><failure>not 3</failure></testcase></testsuite>'
    assert "adds: not 3" in explain("-", stdin=report)[1]


def test_a_rule_can_be_tried_out(explain):
    output = explain("-", "--rule", "^Quota gone", stdin=b"start\nQuota gone\nend\n")[1]
    assert output.splitlines()[1] == "  line 2 (unknown): Quota gone"


def test_an_empty_file_is_called_empty(explain):
    assert "it is empty" in explain("-")[1]


def test_a_log_cannot_steer_the_terminal(explain):
    output = explain("-", stdin="error: \x1b]0;title\x07\x08\x9b2J\u202eend".encode())[1]
    assert "error: " in output
    assert not set(output) & set("\x1b\x07\x08\x9b\u202e")


@pytest.mark.parametrize(
    ("argument", "stdin", "reason"),
    [
        ("missing.log", b"", "Can't read missing.log: No such file"),
        (".", b"", "Is a directory"),
        ("-", gzip.compress(NEW.encode())[:-20], "damaged gzip file"),
        ("-", b"PK\x03\x04", "zip can't be read"),
        ("-", NEW.encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=range(5),
)
def test_bad_input_gets_one_line(explain, argument, stdin, reason):
    status, output, errors = explain(argument, stdin=stdin)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert reason in errors
