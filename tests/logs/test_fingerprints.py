import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from gatekeeper.logs import VERSION, refingerprint
from tests.logs.logs import explained, failed_step, pytest_run, read

SAME = [
    ("at 2026-03-01 10:00:01.123", "at 2026-11-30 23:59:59.999"),
    ("since Mon Mar 2 10:00:01", "since Fri Nov 13 09:10:11"),
    ("<Pool object at 0x7f3a9c001d50>", "<Pool object at 0x55e0aa41f2b8>"),
    ("app.Pool@1b6d3586", "app.Pool@4554617c"),
    ("/tmp/tmpa8x_k2lq/out.bin", "/tmp/tmp0zzq41mm/out.bin"),
    (
        "/tmp/pytest-of-ci/pytest-3/popen-gw1/test_a0/x",
        "/tmp/pytest-of-ci/pytest-12/popen-gw0/test_a0/x",
    ),
    (r"C:\Users\ci\AppData\Local\Temp\ab12\x", r"C:\Users\ci\AppData\Local\Temp\zz9\x"),
    ("/home/runner/work/app/app/src/a.py", "/agent/_work/3/s/src/a.py"),
    ("localhost:41233 and 10.1.0.4:80", "localhost:50001 and 10.1.7.99:81"),
    ("on port 41233", "on port 50001"),
    ("('127.0.0.1', 41233)", "('127.0.0.1', 50001)"),
    ("job 3f2b8c1e-0a4d-4c6b-9e7f-aa11bb22cc33", "job 00000000-1111-4222-8333-abcdefabcdef"),
    (
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "commit 1a410efbd13591db07496601ebc7a059dd55cfe9",
    ),
    ("in src/ops.py:12", "in src/ops.py:340"),
    ("after 30.02s (pid 411)", "after 31.7s (pid 90210)"),
    ("no {'a', 'b, c', 'd'}", "no {'d', 'a', 'b, c'}"),
    ("in pod web-7d9f8b6c5-x2k4p", "in pod web-5c6b8f9d77-qq8zt"),
    ("in refs/pull/12/merge, build #7", "in refs/pull/340/merge, build #19"),
    ("/opt/hostedtoolcache/Python/3.12.1/x64/a.py", "/opt/hostedtoolcache/Python/3.12.8/x64/a.py"),
    ("see run-2026-03-01_10-00-01-aXbq.log", "see run-2026-04-02_11-10-09-Zk7w.log"),
    ("no app-bin-3334374-SNAPSHOT", "no app-bin-5d0a905-SNAPSHOT"),
    ("in @@ -6,7 +6,8 @@ of a.md#L6", "in @@ -16,7 +19,8 @@ of a.md#L19"),
    ("in the quick case (1ms)", "in the quick case"),
    ("tried to allocate 1.50 GiB", "tried to allocate 912.00 MiB"),
    ("no tmpw1fa9vij.onnx", "no tmpshiirxxl.onnx"),
    ("no a20260301-411-sv066w", "no a20260302-90210-6jpeo7"),
    (f"in /tmp/kernels/ab/c{'ab27' * 12}xyz.py", f"in /tmp/kernels/q3/c{'zk54' * 12}abc.py"),
    ("MASTER_PORT=41233, bind :41233, fd=4", "MASTER_PORT=50001, bind :50001, fd=12"),
    ('{"port":41233}', '{"port":50001}'),
    ("<Process pid=411 parent=410>", "<Process pid=9021 parent=77>"),
    ("name='Task-3' in ForkPoolWorker-1", "name='Task-14' in ForkPoolWorker-2"),
    ("datetime(2026, 3, 1, 10, 0, 1, 264345)", "datetime(2026, 11, 30, 23, 59, 59, 17)"),
    ("run-20260301_100001 at 1772359201.25", "run-20261130_235959 at 1796083199.731"),
    ("at 2026-03-01T10:00 m=+0.0001 for PT0.5S", "at 2026-11-30T23:59 m=+2.71 for PT1M2.25S"),
    ("no job_df35a981_out", "no job_7d4e1195_out"),
    ("no 00FF1B1234567890B6734CDC40478900", "no 6C2F809D1C9C428FB2D63DAEFFB9F1AB"),
]
DIFFERENT = [
    ("datetime(2026, 3, 1, 0, 0)", "datetime(2026, 3, 2, 0, 0)"),
    ("Node(parent=3)", "Node(parent=4)"),
    ("no support 3", "no support 4"),
    ("{width:41233}", "{width:50001}"),
    ("no job_facade_out", "no job_defaced_out"),
    ("assert 2 == 3", "assert 2 == 4"),
    ("expected 0.25", "expected 0.75"),
    ("shape (2, 3)", "shape (3, 2)"),
    ("no kernel for float16", "no kernel for float32"),
    ("no key 'facade'", "no key 'defaced'"),
    ("no {'a', 'b'}", "no {'a', 'c'}"),
    ("no ['a', 'b']", "no ['b', 'a']"),
    ("/opt/hostedtoolcache/Python/3.12.1/x64/a.py", "/opt/hostedtoolcache/Python/3.13.1/x64/a.py"),
    ("got -1234567", "got -1234568"),
    ("flags 0x10", "flags 0x20"),
    ("x.shape[0] is empty", "x.shape[1] is empty"),
    ("cache.get(1) is None", "cache.get(2) is None"),
    ("cannot open src/a.txt", "cannot open src/b.txt"),
    ("x" * 3000 + " left", "x" * 3000 + " right"),
]


def logs(message, day):
    return [
        failed_step(pytest_run(test_a=f"RuntimeError: {message}"), day=day),
        failed_step(f"frob: error: {message}", day=day),
    ]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_what_changes_from_run_to_run_is_left_out(one, other):
    assert all(map(explained, logs(one, 1), logs(other, 2)))


@pytest.mark.parametrize(("one", "other"), DIFFERENT, ids=lambda text: text[-20:])
def test_another_error_is_another_failure(one, other):
    assert not any(map(explained, logs(one, 1), logs(other, 2)))


@pytest.mark.parametrize("other", ["test_b", "test_a[1]", "test_a[2026-01-02]"])
def test_another_test_is_another_failure(other):
    assert not explained(
        pytest_run(**{other: "KeyError"}), pytest_run(**{"test_a[2026-01-01]": "KeyError"})
    )


def test_the_same_error_once_more_in_a_file_is_new():
    def log(*lines):
        return "".join(f"a.py:{n}:80: E501 line too long\n" for n in lines)

    assert explained(log(4, 9), log(1, 2))
    assert not explained(log(4, 9, 20), log(1, 2))


def test_the_same_lint_error_in_another_file_is_new():
    def log(file):
        return f"/src/{file}\n  9:5  error  'total' is not defined  no-undef\n"

    assert not explained(log("a.js"), log("b.js"))


def test_the_same_jest_test_in_another_file_is_new():
    def log(file):
        return f"FAIL {file}\n  ● renders\n\n    TypeError: x is null\n"

    assert not explained(log("a.test.js"), log("b.test.js"))


def test_an_unknown_tool_is_compared_by_how_its_output_ends():
    def log(*files, day):
        return failed_step("\n".join([*files, "Error: these need formatting"]), day=day)

    assert explained(log("src/a.zig", day=1), log("src/a.zig", day=2))
    assert not explained(log("src/b.zig", "src/a.zig", day=1), log("src/a.zig", day=2))


def test_failures_that_the_runner_counts_but_does_not_show_match_nothing():
    run = pytest_run(test_a="KeyError").replace("1 failed", "3 failed")
    assert "counts 2 more failed" in read(run).causes[-1].text
    assert not explained(failed_step(run, day=1), failed_step(run, day=2))


def test_hidden_failures_match_nothing_in_logs_that_end_alike_either():
    run = "compiling\n" * 2000 + pytest_run(test_a="KeyError").replace("1 failed", "3 failed")
    assert not explained(f"Building commit 9fceb02\n{run}", f"Building commit 1a410ef\n{run}")


@pytest.mark.parametrize("seed", range(20))
def test_a_known_failure_never_masks_a_new_one(seed):
    rng = random.Random(seed)
    known = pytest_run(test_a="KeyError: 'a'", test_b="assert 1 == 2").splitlines()
    new = rng.choice(
        ["frob: error: bad index", "ops.c:1:1: error: no total", "Could not load the plugin"]
    )
    lines = known.copy()
    lines.insert(rng.randrange(len(lines) + 1), new)
    assert not explained(failed_step("\n".join(lines)), failed_step("\n".join(known)))


def test_a_stored_finding_gets_todays_fingerprint_from_its_source():
    log = (
        pytest_run(test_a="KeyError at 0x7f3a9c001d50")
        + "a.c:1:1: error: x\na.c:2:1: error: x\n10:00:01.5 ERROR 7"
    )
    findings = read(log).findings
    assert len(findings) == 4
    for finding in findings:
        assert refingerprint(replace(finding, fingerprint="old", version=0)) == finding
        assert finding.version == VERSION


def test_threads_read_side_by_side():
    many = [pytest_run(**{f"test_{n}_{k}": "KeyError" for k in range(40)}) for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, many)) == [read(log) for log in many]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("error: 1 of 13 tests broke, 12 passed", "error: 1 of 14 tests broke, 13 passed"),
        ("[ 12%] error: no lock on fv-az12-345", "[ 57%] error: no lock on fv-az9-1"),
        ("10:00:01.5 ERROR no /tmp/app/Xk2p.db", "10:00:02.5 ERROR no /tmp/app/qRRt.db"),
        ("..ERROR: no lock\n\na\nb\nc", ".....s.ERROR: no lock\n\na\nb\nc"),
        ("3/40 - sums failed\n\na\nb\nc", "17/41 - sums failed\n\na\nb\nc"),
        ("Retrieving a.jar\nno total", "Retrieving b.jar\nno total"),
        ("adds     PASS\nrounds: 2 is not 3", "grows     PASS\nrounds: 2 is not 3"),
    ],
)
def test_what_surrounds_an_unknown_tools_failure_does_not_count(one, other):
    assert explained(failed_step(one), by=failed_step(other))


def test_an_unknown_tools_count_of_failures_counts():
    assert not explained("error: 2 of 13 tests broke\n", by="error: 1 of 13 tests broke\n")
