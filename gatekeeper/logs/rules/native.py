"""GoogleTest, CTest, Catch2, Boost.Test, Automake, Meson, lit, Bazel, XCTest and Cargo."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    PLACE,
    Body,
    Shape,
    Signal,
    ending,
    failed_program,
    failed_test,
    finished,
    follows,
    keywords,
    mention,
    notice,
    started,
    stopped,
)

KEYWORDS = keywords(
    "[==========]|[ RUN | OK ]|SKIPPED ]|Test project|***Exc|***Time|***Not|***Skip",
    "Not Run|SEGFAULT",
    "running §| stdout --| TIMEOUT |(Timeout)|Executed §|FLAKY|XPASS: |   Passed "
    "|(signal|(ILLEGAL)|(NUMERICAL)|(OTHER_FAULT)| SIGT|tests run:|test run:|:F:|:E:",
    "target(s) in",
)

_INDEX = r" *(?P<index>\d+)/(?P<due>\d+) "


def _output(until: str) -> Body:
    """A test program's output is kept, and none of it is picked, as it may be a known runner's."""
    return Body(most=3000, closed=True, until=until, pick="$")


RULES = (
    started(r"\[==========\] Running \d", "[==========] Running 3 tests from 1 test suite."),
    finished(
        r"\[==========\] (?:\d+ tests? from|(?:\S+: )?\d+ test\(s\) run)",
        "[==========] 3 tests from 1 test suite ran. (1 ms total)",
    ),
    notice(r"\[ RUN      \] (?P<test>\S+)", "[ RUN      ] Sum.Adds", Signal.CASE_BEGAN),
    notice(r"\[ +(?:OK|SKIPPED) +\] ", "[       OK ] Sum.Adds (0 ms)", Signal.CASE_PASSED),
    # No test failed, so the environment's set-up did.
    follows(r" ?0 FAILED TESTS$", " 0 FAILED TESTS", Signal.STOPPED),
    follows(
        r"\[  FAILED  \] (?:\S+: )?(?P<failed>\d+) test(?:s|\(s\))?, listed"
        r"| ?\d+ FAILED TEST(?:S|\(S\))?$",
        "[  FAILED  ] 1 test, listed below:",
    ),
    ending(
        Kind.TEST,
        r"\[  FAILED  \] \S+: SetUpTestSuite or ",
        "[  FAILED  ] Sum: SetUpTestSuite or TearDownTestSuite",
    ),
    failed_test(
        r".*\[  FAILED  \] (?P<test>[^\s,]+).* \([\d.]+ ms\)$",
        "[ RUN      ] Sum.Adds\nsum_test.cc:9: Failure\nValue of: ok\n[  FAILED  ] Sum.Adds (0 ms)",
        Body(most=3000, until=r"\[ RUN      \]", before=True, begins=r".*(?:: Failure$|: error: )"),
    ),
    mention(r"\[  FAILED  \] (?P<test>[^\s,]+)", "[  FAILED  ] Sum.Adds"),
    failed_test(
        r"\[  ERROR   \] --- (?P<message>.*)",
        "[ RUN      ] adds\n[  ERROR   ] --- 0x2 != 0x3\n[   LINE   ] --- sum.c:9: error: Failure!",
        Body(most=12, until=r"\[  FAILED  \]", title=r"\[ RUN      \] (?P<test>\S+)"),
    ),
    started(r"Test project \S", "Test project /src/build"),
    notice(
        rf"{_INDEX}Test +#\d+: (?P<test>\S+) .* Passed ",
        "2/3 Test #2: errors ...   Passed  0.1 sec",
        Signal.FLAKED,
    ),
    failed_program(
        rf"(?:{_INDEX}| *)Test +#\d+: (?P<test>.*?) \.* *(?:\*\*\*|Subprocess "
        r"|Child )(?P<message>(?:Failed|Exception|Timeout|aborted|killed).*?"
        r"|Not Run)(?: +[\d.]* sec|$)",
        "1/3 Test #1: sums ........***Failed    0.01 sec",
        _output(
            r" *(?:Start +\d+: |\d+/\d+ Test +#)|\d+% tests passed|test \d+$|Errors while"
        )._replace(shape=Shape.CTEST),
    ),
    notice(rf"{_INDEX}Test +#\d+: ", "3/3 Test #3: gpu ...***Skipped  0.1 sec", Signal.COUNTED),
    failed_program(
        r"\s+\d+ - (?P<test>.*) \((?:Failed|SEGFAULT|Timeout|ILLEGAL|NUMERICAL|OTHER_FAULT"
        r"|Not Run|\w+ aborted)\)",
        "\t  1 - sums (Failed)",
    ),
    finished(
        r"\d+% tests passed, (?P<failed>\d+) tests? failed",
        "67% tests passed, 1 tests failed out of 3",
    ),
    follows(
        r"The following tests FAILED|Errors while running CTest|Use \"--rerun-failed",
        "Errors while running CTest",
    ),
    failed_test(
        PLACE + r": FAILED:",
        f"{'-' * 79}\nadds\n{'-' * 79}\nsum_test.cpp:9: FAILED:\n  REQUIRE( sum(1, 2) == 3 )",
        Body(within=r"\s|with |due to", title=r"-{79}\n(?P<test>\S.*(?:\n .*)*)\n-{79}"),
    ),
    failed_test(
        PLACE + r": (?:FATAL )?ERROR: (?P<message>(?:CHECK|REQUIRE|test case [A-Z]).*)",
        "TEST CASE:  adds\nsum_test.cpp:9: ERROR: CHECK( sum(1, 2) == 3 ) is NOT correct!",
        Body(within=r"\s", title=r"TEST CASE: +(?P<test>.*(?:\n .*)*)"),
    ),
    finished(
        r"(?:\[doctest\] )?test cases: .*failed|\*\*\* \d+ failures? (?:is |are )?detected",
        "test cases: 2 | 1 passed | 1 failed",
    ),
    failed_test(
        r"(?:unknown location|(?P<path>\S+))\((?P<line>\d+)\): (?:fatal )?error:? "
        r"in \"(?P<test>[^\"]+)\": (?P<message>.*)",
        'sum_test.cpp(9): error: in "sums/adds": check sum(1, 2) == 3 has failed',
    ),
    # Check, Criterion and CppUnit.
    failed_test(
        PLACE + r":[FE]:[^:]+:(?P<test>\w+:\d+): (?P<message>.*)",
        "check_sum.c:9:F:Core:adds:0: Assertion 'sum(1, 2) == 3' failed",
    ),
    failed_test(
        r"\[FAIL\] (?P<test>\w+::\w+)(?::? \([\d.,]+s\))?$",
        "[----] sum.c:9: Assertion Failed\n[FAIL] sum::adds: (0.00s)",
        Body(most=20, before=True, within=r"\[----\]"),
    ),
    failed_test(
        r"\d+\) test: (?P<test>\S+) \([FE]\)",
        "1) test: Sum::adds (F) line: 9 sum_test.cc\nequality assertion failed\n- Expected: 3",
        Body(most=12, within=r"- |.*(?:assertion|exception|failure)"),
    ),
    failed_test(
        PLACE + r": error: (?P<test>-\[.*?\]|\w+\.\w+) : (?P<message>.*)",
        "SumTests.swift:9: error: -[SumTests testAdds] : XCTAssertEqual failed",
    ),
    mention(
        r"Test [Cc]ase '(?P<test>.*?)' failed",
        "Test Case '-[SumTests testAdds]' failed (0.1 seconds).",
    ),
    finished(
        r"\s*Executed \d+ tests?, with \d+ |# FAIL: +\d|Fail: +\d",
        "Executed 3 tests, with 1 failure",
    ),
    failed_program(
        r"(?:FAIL|XPASS): (?P<test>[\w./+-]+|\S+ :: \S+)(?: \(\d+ of \d+\))?$",
        "FAIL: tests/sums.sh",
    ),
    failed_program(
        r" *\d+/\d+ +(?P<test>\S.*?) +(?P<message>FAIL|TIMEOUT|ERROR) +[\d.]+ ?s",
        "1/3 app:unit / sums   FAIL   0.02s   exit status 1",
        _output(r" *\d+/\d+ +\S|Summary of Failures|Ok: +\d|(?:―)+$")._replace(begins="―"),
    ),
    notice(
        r"Summary of Failures:$|Failed Tests \(\d+\):$|  Failed *: +\d+ \([\d.]+%\)$"
        r"|# ERROR: +0$|(?:Expected Fail|Unexpected Pass): +\d+$",
        "Summary of Failures:",
    ),
    failed_program(
        r"(?P<test>@*\w*//\S*:\S+) +(?:\(cached\) )?(?:FAILED|TIMEOUT) in ",
        "//app:sum_test     FAILED in 0.3s",
    ),
    notice(
        r"(?P<test>@*\w*//\S*:\S+) +FLAKY",
        "//app:sum_test  FLAKY, failed in 1 out of 2",
        Signal.FLAKED,
    ),
    failed_program(
        r"\*{20} TEST '(?P<test>.*)' FAILED",
        f"{'*' * 20} TEST 'App :: add.ll' FAILED\nExit Code: 1",
        _output(r"\*{20}$"),
    ),
    failed_program(
        r"FAIL (?P<test>\S+) \((?P<message>exit status: \d+)\)$",
        "FAIL: sums.sh\n=============\n2 is not 3\nFAIL sums.sh (exit status: 1)",
        _output("FAIL: \\S+$")._replace(before=True),
    ),
    failed_program(
        r"FAIL: (?P<test>@*\w*//\S+) ",
        f"FAIL: //app:sum_test (see /out/test.log)\n{'=' * 20} Test output for //app:sum_test:",
        _output(r"={80}$|(?:FAIL|PASS|FLAKY|TIMEOUT): @*\w*//|INFO: Elapsed")._replace(
            begins="={20} Test output for "
        ),
    ),
    stopped(
        r"Executed \d+ out of \d+ tests?: .*(?:skipped|to build)",
        "Executed 1 out of 3 tests: 1 fails locally and 2 were skipped.",
    ),
    finished(
        r"Executed \d+ out of \d+ tests?", "Executed 3 out of 3 tests: 2 pass, 1 fails locally."
    ),
    started(r"running \d+ tests?$", "running 3 tests"),
    notice(r"---- (?:begin|end) stdout ----$", "---- end stdout ----"),
    failed_test(
        r"---- (?P<test>.*) stdout ----$",
        "---- sums::adds stdout ----\nthread 'sums::adds' panicked at src/lib.rs:9:5:\nnot 3",
        Body(until=r"failures:$", begins=r"thread '|Error: ", ends_with_stack=True),
    ),
    mention(r"test (?P<test>.*) \.\.\. FAILED$", "test sums::adds ... FAILED"),
    mention(r"(?P<test>\S.*) --- FAILED$", "sums::adds --- FAILED"),
    notice(
        r" +Finished .* target\(s\) in ",
        "    Finished `test` profile [unoptimized] target(s) in 0.4s",
        Signal.BUILT,
    ),
    notice(
        r"test result: \w+\. \d+ passed; (?P<failed>\d+) failed",
        "test result: FAILED. 2 passed; 1 failed; 0 ignored",
        Signal.SUITE_FINISHED,
    ),
    follows(r"error: doctest failed", "error: doctest failed, to rerun pass `--doc`"),
    follows(
        r"error: test failed, to rerun pass .(?P<target>[^`']*)",
        "error: test failed, to rerun pass `--lib`",
        Signal.HALTED,
    ),
    follows(r"error: \d+ targets? failed", "error: 2 targets failed:", Signal.KEPT_GOING),
    mention(
        r" +(?:TRY \d+ )?(?:FAIL|SIG[A-Z]+"
        r"|TIMEOUT) \[ *[\d.]+s\] (?:\(.*?\) )?(?:\S+ +)?(?P<test>\S+)$",
        "        FAIL [   0.004s] app sums::adds",
    ),
    notice(
        r" +FLAKY \d+/\d+ \[.*?\] (?:\(.*?\) )?(?:\S+ +)?(?P<test>\S+)$",
        "   FLAKY 2/3 [   0.004s] app sums::adds",
        Signal.FLAKED,
    ),
    stopped(
        r" +Summary \[.*\] \d+/\d+ tests run",
        "     Summary [   0.1s] 2/9 tests run: 1 passed, 1 failed",
    ),
    finished(
        r" +Summary \[.*\] \d+ tests? run", "     Summary [   0.1s] 9 tests run: 8 passed, 1 failed"
    ),
    follows(r"error: test run failed|failures:$|exit status \d+$", "error: test run failed"),
    failed_test(
        r"(?:(?P<test>\S.*): )?(?:Test Failed|Error During Test) at " + PLACE,
        "adds: Test Failed at test/sums.jl:9\n  Expression: sum(1, 2) == 3",
        Body(indented=True, until=" *Stacktrace:"),
    ),
    notice(r"Test Summary: +\|", "Test Summary: | Pass  Fail  Total"),
)
