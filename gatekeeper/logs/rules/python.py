"""pytest, unittest, tox, Bandit and Python's tracebacks."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    Body,
    Shape,
    Signal,
    ending,
    failed_test,
    finished,
    follows,
    keywords,
    lint,
    mention,
    named_above,
    notice,
    started,
    stopped,
    vague,
)

KEYWORDS = keywords(
    "test session starts|__ | __\n| __\r| __\x1b",
    " _\n| _\r| _\x1b|Ran §|Interrupted|Interrupt |s ==|seconds ==",
    "passed in |warning in |warnings in |skipped in |deselected in |rerun in ",
    "session-timeout:|PASSES =|Results (|snapshot unused|snapshots unused",
    "outcomes.Exit|while loading conftest|INTERNALERROR>|― |\n test|\n Test|  test_",
)

_NODE = (
    r"(?P<test>(?P<path>[^\s:]+\.(?:py|rst|txt|md|ipynb)|[^\s:][^:]*/[^\s:]+\.py|[^\s:]+\.ya?ml)"
    r"(?:::[^\s\[][^\[]*?(?:\[.*?\])?)?)"
)
_FAILED = (
    r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?:FAILED|ERROR|FAIL|SUBFAIL(?:ED)? ?[\[(].*?[\])]) "
    r"(?:\[[\d.]+s\] )?"
)
_CASE = r"[^\s(]+ \([\w.<>]+\)"
BETWEEN_CAUSES = ("During handling", "The above exception")
PYTEST_SECTION = Body(
    most=3000,
    shape=Shape.PYTEST,
    closed=True,
    innermost_last=True,
    until=r"_+ [^ _].* _+$|__+ _\w.* _+$|={3,} |-{3,} (?:Captured|generated|coverage)|!{3,} "
    r"|―+ | ?\S+\.py.* \d+% |Results \(|(?:_ | )(?:\[doctest\] |[Tt]est)\S{60}",
    pick=r"E(?: {3}|$)|> {3}|\[XPASS|(?:Expected|Got|UNEXPECTED EXCEPTION|Failed)\b"
    r"|worker '\w+' crashed|[\w.]*(?:Error|Exception)(?::|$)",
    skip=r"[\s>]|\w+ += |\S+:\d+:(?: in \S+| [\w.]+)?$|\d{3,} |During handling"
    r"|The above exception|\[gw\d",
    # Exception groups, and all errors under `--tb=native`, are printed in Python's own way.
    whole=(("Traceback (most", "  + Exception Group", "  | "), BETWEEN_CAUSES),
    # So are doctests, plugins' own checks, and `pytest.fail(pytrace=False)`, as plain text.
    unless_marked=(
        r"E(?: {3}|$)|> {3}|Traceback \(most|  [+|] |    def ",
        Body(skip=r"\d{3,}(?: |$)|\[gw\d|\S+:\d+:(?: in \S+| [\w.]+)?$"),
    ),
    names=r"worker '\w+' crashed while running '(?P<test>.*)'",
)
UNITTEST_SECTION = Body(
    closed=True,
    innermost_last=True,
    begins="Traceback",
    until=r"={60,}$|(?:FAIL|ERROR): |Ran \d+ test|Std(?:out|err):|-+ >> begin captured",
)

RULES = (
    started(r"=+ test session starts", "======= test session starts ======="),
    failed_test(
        r"_+ ERROR collecting (?P<test>(?P<path>\S+).*?) _+$",
        "____ ERROR collecting tests/test_io.py ____\nE   ImportError: no module named lz4",
        PYTEST_SECTION,
        Signal.STOPPED,
    ),
    ending(
        Kind.TEST,
        r"ImportError while loading conftest",
        "ImportError while loading conftest 'conftest.py'.\nE   ModuleNotFoundError: lz4",
        PYTEST_SECTION._replace(within=r"\s|E |\S+:\d+: in "),
    ),
    ending(
        Kind.TEST,
        r"INTERNALERROR> (?:[\w.]+(?:Error|Exception)|E {3})",
        "INTERNALERROR> KeyError: 'shape'",
    ),
    notice(r"INTERNALERROR>(?:  | Traceback|$)", "INTERNALERROR>     raise exception"),
    notice(
        r"=+ (?:PASSES|XFAILURES|XPASSES) =+$",
        "===== PASSES =====\n____ test_sum ____\nerror: the test expects this",
        body=Body(
            most=50_000,
            closed=True,
            until=r"={3,} |-{3,} (?:generated|coverage)|!{3,} |\d+ (?:failed|passed).* in \d",
        ),
    ),
    notice(r"_+ (?:summary|coverage:.*) _+$", "______ summary ______"),
    failed_test(
        r"(?:_{2,} |_ ERROR at \w+ of )(?:ERROR at \w+ of |\[doctest\] )?(?P<test>[^\s_].*?"
        r"|_\w.*?) _+$",
        "____ test_sum ____\n>   assert total == 3\nE   assert 2 == 3\n\n"
        "tests/test_a.py:4: AssertionError",
        PYTEST_SECTION,
    ),
    failed_test(
        r"_ (?:\[doctest\] )?(?P<test>[^\s\[]*[Tt]est.*|[\w.]{60,}|\w+\[.*\]) __?$",
        "_ test_with_a_long_name[cpu] _\nE   KeyError: 'shape'",
        PYTEST_SECTION,
    ),
    # Before pytest 4, a name that filled the line got no underscores at all.
    failed_test(
        r" (?:ERROR at \w+ of )?(?P<test>(?:\w*Test\w*\.)?test[\w.]{20,}(?:\[.*\])?"
        r"|\w*Test\w{12,}\.test\w*(?:\[.*\])?|(?:\w*Test\w*\.)?test\w*\[.{30,}\])(?: _)?$",
        " test_adds_numbers_with_a_long_name[cpu]\nself = <Sums>\nE   KeyError: 'shape'",
        PYTEST_SECTION._replace(requires=r"\w+ = |    (?:def |@)|\S+\.py:\d+: in "),
    ),
    failed_test(
        r"(?:―)+ (?:ERROR at \w+ of |\[doctest\] )?(?P<test>[\w/].*?) (?:―)+$",
        "――― test_sum ―――\nE   assert 2 == 3",
        PYTEST_SECTION,
    ),
    # In CI, the summary gives the whole message.
    mention(
        rf"{_FAILED}{_NODE} - (?P<message>.*)",
        "FAILED tests/test_a.py::test_sum - assert [2] == [3]\n  At index 0 diff: 2 != 3",
        Body(within=r"  | \+ "),
    ),
    mention(rf"{_FAILED}{_NODE}$", "[gw0] [ 50%] FAILED tests/test_a.py::test_sum"),
    notice(r"\S+\.py::.* (?:PASSED|SKIPPED|XFAIL|XPASS|RERUN)\b", "a.py::test_error PASSED [ 5%]"),
    mention(
        r"(?P<test>(?P<path>\S+\.py):(?::|\d+: ).*?) (?:<- \S+ )?(?:FAILED"
        r"|ERROR)(?: \[[\d.]+s\])?(?: +\[[ \d%/]+\])?$",
        "tests/test_a.py::test_sum FAILED [ 50%]",
    ),
    mention(
        r"FAILED(?: +\[[ \d%/]+\])?$",
        "tests/test_a.py::test_sum adding\nFAILED    [ 50%]",
        named_above(r"(?P<test>\S+\.py::[^\s\[]+(?:\[.*?\])?)(?: |$)", 200, "FAILED|PASSED|={5}"),
    ),
    notice(
        r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?:(?:PASSED|SKIPPED|XFAIL|XPASS|RERUN) |SUBFAIL)"
        r"|\S+\.py::\S+$|\S+:\d+: DocTestFailure$"
        r"|=+ (?:FAILURES|ERRORS) =|[\d.]+s (?:call|setup|teardown) "
        r"|(?:collecting \.\.\. )?collected \d+ items",
        "XFAIL tests/test_a.py::test_old - fails on Windows",
    ),
    ending(
        Kind.UNKNOWN, r"!+ _pytest\.outcomes\.Exit", "!!! _pytest.outcomes.Exit: no GPU is left !!!"
    ),
    vague(1, r"(?:\d+ snapshots? \w+\. )*\d+ snapshots? unused\.", "2 snapshots unused."),
    stopped(
        r"!+ (?:stopping after \d+ failures|.*Interrupted: |KeyboardInterrupt"
        r"|session-timeout: )"
        r"|=+ xdist: (?:maximum crashed workers|worker .* restarting disabled)",
        "!!!!!! stopping after 1 failures !!!!!!",
    ),
    finished(
        r"(?:=+ )?(?:(?P<failed>\d+) failed,? )?(?:\d+ (?:passed|skipped|deselected|xfailed"
        r"|xpassed|warnings?|errors?|rerun|retried|subtests \w+),? )*"
        r"in [\d.]+(?:s| seconds)(?: \(.*\))?(?: =+)?$|Results \([\d.]+s.*\):$",
        "====== 1 failed, 20 passed in 3.02s ======",
    ),
    failed_test(
        r"(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: "
        rf"(?P<test>{_CASE}(?: [\[(].*)?|(?:\w+(?:\.\w+){{2,}}|\w+\.test\w+)(?:\(.*\)|:\d+)?"
        r"|[\w.]+ \(\)|\S+\.(?:rst|txt|md)|test_\w+|Failure: \w+ \(.*|test suite for <.*)$",
        "FAIL: test_sum (tests.Sums.test_sum)\n------\nTraceback (most recent call last):\n"
        '  File "tests.py", line 4, in test_sum\n    self.assertEqual(2, 3)\n'
        "AssertionError: 2 != 3",
        UNITTEST_SECTION,
    ),
    mention(
        rf" *(?P<test>{_CASE}(?: [\[(].*[\])])?|\w+(?:\.\w+){{2,}}(?:\(.*\))?|\w+\.test\w+)"
        r" \.\.\. (?:FAIL|ERROR)\b",
        "test_sum (tests.Sums.test_sum) ... FAIL",
    ),
    mention(
        r"\S.* \.\.\. (?:FAIL|ERROR)$",
        "test_sum (tests.Sums.test_sum)\nTwo and one make three. ... FAIL",
        named_above(rf"(?P<test>{_CASE})$", 1),
    ),
    failed_test(
        r"\[(?:FAIL|ERROR)\]$",
        "[FAIL]\nTraceback (most recent call last):\nFailTest: 2 != 3\n\nsums.test.Sums.test_adds",
        Body(
            shape=Shape.NAMED_BELOW,
            requires="Traceback",
            begins=r"(?P<test>\w+(?:\.\w+)+\.test\w*)$",
            until="[-=]{70}",
        ),
    ),
    failed_test(
        r"Failed example:$",
        'File "sums.py", line 4, in sums.add\nFailed example:\n    add(1, 2)\nExpected:\n    3',
        Body(
            title=r'File ".*", line \S+, in (?P<test>.*)$',
            within=r"\s|Expected|Got|Exception raised|Differences",
        ),
    ),
    # torchrun says which process ended how. The error is above, in that process's own output.
    vague(
        0,
        r"torch\.distributed\S+ChildFailedError:$",
        "torch.distributed.errors.ChildFailedError:\nRoot Cause (first observed failure):\n"
        "  exitcode  : -11 (pid: 9)",
        Body(
            closed=True,
            within=r"[-=]{20}|\S+ FAILED$|Failures:|Root Cause|\[\d+\]:|\s",
            pick=r"  exitcode +: (?!-15 )| {4}.*(?:Error|Exception)\b",
            skip=".",
        ),
    ),
    # Bandit, which would otherwise pass for QUnit.
    lint(
        r">> Issue: \[B\d+",
        ">> Issue: [B307:blacklist] Use of eval\n   Severity: Medium\n   Location: ./sum.py:9:0",
        Body(most=6, indented=True, pick=" +Location: "),
    ),
    notice(r".* \.\.\. (?:ok|skipped|expected failure|ignored)\b", "test_error (t.T) ... ok"),
    finished(r"Ran (?P<ran>\d+) tests? in ", "Ran 12 tests in 0.4s"),
    follows(
        r"FAILED \((?:\w+=\d+, )*?(?:failures=(?P<failed>\d+)(?:, )?)?"
        r"(?:errors=(?P<errors>\d+))?[\w=, ]*\)",
        "FAILED (failures=1)",
    ),
    follows(
        r"ERROR: InvocationError|ERROR: +[\w.-]+: commands failed| +[\w.-]+: FAIL code \d"
        r"| +evaluation failed :\(|nox > (?:Command|Session) .* failed|[\w.-]+: FAIL ✖"
        r"| *error: subprocess-exited-with-error| *note: This error originates from a subprocess",
        "  py312: FAIL code 1 (4.20=setup[1.00]+cmd[3.20] seconds)",
    ),
    notice(
        r" +\+ Exception Group Traceback"
        r"| *(?:Traceback \(most recent|During handling of the above|The above exception was)"
        r"|\s+(?:raise|except|assert|self\.assert\w+)\b|\s+File \"",
        '  File "errors.py", line 9, in fail ',
    ),
)
