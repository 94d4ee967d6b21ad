"""RSpec, Minitest, PHPUnit, ExUnit, all runners that number their failures, and rarer ones."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    INDENTED,
    PATH,
    STACK,
    Body,
    Shape,
    Signal,
    ending,
    failed_test,
    finished,
    follows,
    keywords,
    mention,
    notice,
    started,
    stopped,
    vague,
)

KEYWORDS = keywords(
    "rspec ./|rspec './|PHPUnit §|OK (§|Assertions: |[-] | [E]|==> X |cucumber feat|BORK ",
    "Discovered Tests|§ scenario|expected:|Wstat: |: Checks: |Errored scen| untested",
    "max-failures|Bailed out|.pm line |.pl line |.t line ",
)

_TESTTHAT = Body(most=8, until=r" *(?:Backtrace|\[ FAIL|(?:─|-){20}|══|Error: |Execution halted)")
PERL_TEST = failed_test(
    r" *#\s+Failed test (?:'(?P<test>.*)'|at )",
    "#   Failed test 'adds'\n#   at t/sum.t line 9.\n#          got: '2'",
    Body(within=r" *#\s(?!Looks like|Subtest)"),
)
# A test's number changes as others are added, so it counts only where the test has no name.
PERL_NUMBERS = vague(
    2,
    r" *# Looks like you failed \d+ tests? of|Failed \d+/\d+ subtests|  Failed tests?:  [\d, -]+$",
    "  Failed test:  2",
)

RULES = (
    mention(
        r"rspec '?(?P<path>\./[^\s:\[]+)(?::(?P<line>\d+)|\S+) # (?P<test>.*)",
        "rspec ./spec/sum_spec.rb:4 # Sum adds",
    ),
    ending(
        Kind.TEST,
        r"An error occurred (?:while loading |in a `before\(:suite\)` hook)",
        "An error occurred while loading ./spec/a_spec.rb.",
    ),
    failed_test(
        r" *(?:\d+\) )?(?:Failure|Error):$",
        "  1) Failure:\nSumTest#test_adds [test/sum_test.rb:9]:\nExpected: 3\n  Actual: 2",
        Body(
            until=r"\d+ (?:runs|tests), |(?:bin/)?rails test|[.EFS]+$",
            ends_with_stack=True,
            shape=Shape.NAMED_BELOW,
            begins=r"(?P<test>\S.*#test_.*?|test_\w+\(\S+\))(?: \[.*\])?:$",
        ),
    ),
    failed_test(
        r"(?:Failure|Error): (?P<test>test\S.*?\([\w:]+\))(?::(?P<message>.*))?$",
        "Failure: test_adds(SumTest)\ntest/sum_test.rb:4:in `test_adds'\n<3> expected but was <2>",
        Body(until="={20}", skip=r" +\d+: "),
    ),
    finished(
        r"(?P<ran>\d+) (?:runs|tests), \d+ assertions, (?P<failed>\d+) failures, "
        r"(?P<errors>\d+) errors|\d+ failures, \d+ errors\.",
        "12 runs, 20 assertions, 1 failures, 0 errors, 0 skips",
    ),
    failed_test(
        r" ?(?:FAIL|ERROR) ?(?P<test>\[\"test_.*\", [\w:]+|[\w:]+#test_.*?)"
        r"(?:, [\d.]+\]| \([\d.]+s\))$",
        " FAIL SumTest#test_adds (0.01s)\n    Expected: 3\n    test/sum_test.rb:9:in `test_adds'",
        Body(within=r"\s", ends_with_stack=True),
    ),
    started(
        r"PHPUnit \d\S* .*by Sebastian", "PHPUnit 11.0.1 by Sebastian Bergmann and contributors."
    ),
    failed_test(
        r"\d+\) (?P<test>[\w\\]+::\w+"
        r"(?: with data set (?:#\d+|\".*?\")|#\d+|@\S+)?)",
        "1) App\\SumTest::testAdds\nFailed asserting that 2 is 3.\n\n/src/tests/SumTest.php:9",
        Body(until=r"FAILURES!|ERRORS!|--$|OK, but", ends_with_stack=True),
    ),
    finished(
        r"(?:Tests: |OK \()(?P<ran>\d+)(?: tests?|, Assertions: \d+"
        r"(?:, Errors: (?P<errors>\d+))?(?:, Failures: (?P<failed>\d+))?)",
        "Tests: 12, Assertions: 20, Failures: 1.",
    ),
    follows(r"!*(?:FAILURES|ERRORS)!+$|There (?:was|were) \d+ (?:failure|error)s?:", "FAILURES!"),
    notice(
        r"Failures:$|Failed examples:$|Pending: \(Failures|Failing Scenarios:$|\(::\) failed steps"
        r"| +\S.* (?:\(FAILED - \d+\)|FAILED \[\d+\])$",
        "Failed examples:",
    ),
    # PHPUnit's TestDox, and Bats in a terminal.
    failed_test(
        r" (?:✘|✗) (?P<test>\S.*?)(?: +\[?[\d.]+ ?ms\]?)?$",
        " ✘ Adds\n   │\n   │ Failed asserting that 2 is 3.\n   │ /src/tests/SumTest.php:9",
        Body(within=" {3}", requires=r" +(?:│|┐|\((?:in test file|from function) )"),
    ),
    failed_test(
        r"(?:FAIL|ERROR) in \((?P<test>\S+)\) \(",
        "FAIL in (adds) (sum_test.clj:9)\nexpected: (= 3 (sum 1 2))\n  actual: (not (= 3 2))",
        Body(most=4, within=r"\s*(?:expected|actual):|[a-z]"),
    ),
    failed_test(
        r" *(?:(?:── |-- )(?:\d+\. )?|\d+\. )(?:Failure"
        r"|Error)(?: \(.*?\))?: (?P<test>.*?)(?: \(@.*\))?(?: (?:─|-)+)?$",
        "── Failure ('test-sum.R:9:3'): adds ──\nsum(1, 2) not equal to 3.",
        _TESTTHAT,
    ),
    failed_test(
        r"(?:Failure|Error) \('?(?P<path>\S+\.[Rr]):(?P<line>\d+)[:\d]*'?\): (?P<test>.*)",
        "Failure ('test-sum.R:9:3'): adds\nsum(1, 2) not equal to 3.",
        _TESTTHAT,
    ),
    notice(r"(?:✖|x) \|[ \d]+\| \S", "✖ | 1       2 | sum [0.2s]"),
    PERL_TEST,
    PERL_NUMBERS,
    failed_test(
        r"\d+\) (?P<test>Scenario: .*?)(?: \(attempt \d+\))? # (?P<path>\S+):(?P<line>\d+)$",
        "1) Scenario: Adding # features/sum.feature:3\n   ✖ Then it is 3 # steps.js:9\n"
        "       AssertionError: 2 == 3",
        Body(within=" ", skip=" +(?:✔|-) "),
    ),
    failed_test(
        r" {0,4}\d+\)(?: |$)(?P<test>.*)",
        "  1) Sum adds\n     Failure/Error: expect(sum).to eq 3\n       expected: 3\n"
        "     # ./spec/sum_spec.rb:4",
        Body(
            shape=Shape.NUMBERED,
            until=r" *\d+\)(?: |$)|Finished in |Randomized with|(?!\.{3}$)[.*]+$|Pending:",
            ends_with_stack=True,
            requires=r"(?i) .*(?:error|fail|expect|assert|exception|\*\* \(|timeout|match"
            r"|thrown|uncaught|Message:$| at .*:\d+:\d+\)?$)",
            unless=r"\s*(?:✓|✔|# [A-Z])",
        ),
    ),
    mention(
        r"(?P<test>\S+) +\(Wstat: [1-9].* Tests: \d+ (?P<message>Failed: \d+)\)",
        "t/sum.t (Wstat: 256 Tests: 3 Failed: 1)",
    ),
    mention(
        r"(?:FAIL|BORK) (?P<test>.*\[(?P<path>\S+\.phpt)\])", "FAIL Sums add up [tests/sum.phpt]"
    ),
    mention(
        r"(?:cucumber|behat) (?P<path>\S+\.feature):(?P<line>\d+) # (?P<test>.*)",
        "cucumber features/sum.feature:3 # Scenario: Adding",
    ),
    notice(r"Failing scenarios:$|Errored scenarios:$", "Failing scenarios:", Signal.LISTED),
    mention(
        r"  (?P<path>\S+\.feature):(?P<line>\d+)  (?P<test>\S.*)",
        "Failing scenarios:\n  features/sum.feature:3  Adding",
    ),
    notice(
        r"\d+ (?:steps? \(\d|(?:steps?|features?|rules?) passed, )", "3 steps (1 failed, 2 passed)"
    ),
    # Bun prints the error above its verdict, and the verdict again in its summary.
    mention(
        r"\(fail\) (?P<test>.*?)(?: \[[\d.]+m?s\])?$",
        "error: expect(received).toBe(expected)\n(fail) sum > adds [0.2ms]",
        Body(
            before=True,
            closed=True,
            until=r"\((?:fail|pass|skip|todo)\) |\S+\.[cm]?[jt]sx?:$|\d+ tests? failed:",
            begins=r" *\d+ \| |error: |\w*Error: ",
        ),
    ),
    ending(
        Kind.TEST,
        r"# Unhandled error between tests",
        "# Unhandled error between tests\n-------\nerror: Cannot find module './sum'\n-------",
        Body(until=r"\((?:fail|pass|skip|todo)\) |\S+\.[cm]?[jt]sx?:$|##\[", ends_with_stack=True),
    ),
    finished(r"✘ Test run with \d+ test", "✘ Test run with 3 tests failed after 0.1 seconds"),
    failed_test(
        r"✘ Test (?P<test>.*) recorded an issue .*?at (?P<path>\S+):(?P<line>\d+):\d+: "
        r"(?P<message>.*)",
        "✘ Test adds() recorded an issue at SumTests.swift:9:5: Expectation failed",
    ),
    mention(r" *✘ (?:\[fail\]: |Test )(?P<test>.*?)(?: failed after .*)?$", "  ✘ [fail]: adds"),
    failed_test(
        r" +✗ (?P<test>test\w+), (?P<message>.*)",
        "    ✗ testAdds, XCTAssertEqual failed: 2 is not 3",
    ),
    failed_test(
        PATH + r":(?P<line>\d+):(?P<test>\w+):FAIL:?(?P<message>.*)",
        "test_sum.c:9:test_adds:FAIL: Expected 3 Was 2",
    ),
    failed_test(
        r"FAIL! +: (?P<test>\S+\(.*?\)) (?P<message>.*)",
        "FAIL!  : SumTest::adds() Compared values are not the same\n   Actual: 2",
        INDENTED,
    ),
    failed_test(
        r"(?P<test>\S.*?) +\| FAIL \|$", "Adds   | FAIL |\n2 != 3", Body(most=6, until="[-=]{20}")
    ),
    failed_test(
        r" *\[-\] (?P<test>.*) [\d.]+m?s\b", "  [-] adds 12ms\n    Expected 3, but got 2.", INDENTED
    ),
    failed_test(
        r"[\d:]+ \+\d+ (?:~\d+ )?-\d+: (?P<test>.*) \[E\]$",
        "00:01 +2 -1: adds [E]\n  Expected: <3>",
        INDENTED,
    ),
    failed_test(
        r"==> X (?P<test>\S.*?) +[\d.]+s (?P<message>.*)",
        "==> X SumSuite.adds  0.01s failed: not 3",
    ),
    failed_test(
        r"(?:Failure|Error) (?:→|->) (?P<path>\S+) @ (?P<line>\d+)",
        "Failure -> spec/sum.lua @ 9\nadds\nnot 3",
        Body(
            most=12,
            until="stack traceback|(?:Failure|Error|Pending) (?:→|->)",
            shape=Shape.NAMED_BELOW,
            begins="(?P<test>.*)",
        ),
    ),
    failed_test(
        r" +(?:\w+: ?)?(?P<test>\S.*?)\.\.\.\*failed\*$",
        "  sum_tests: adds_test...*failed*\n**error:{assertEqual,[{expected,3},{value,2}]}",
        Body(until=r" +output:|.*\.\.\.(?:\[.*\] )?ok$| *\[done in|={20}", skip="in (?:func|call)"),
    ),
    # Tasty tells how to run a test again, which sets it apart from a script's verdicts.
    failed_test(
        r" +(?P<test>\S.*?): +FAIL(?: \([\d.]+s\))?$",
        "  adds: FAIL\n    test/Sum.hs:9:\n    expected: 3\n     but got: 2",
        Body(indented=True, requires=r" +(?:\S+\.l?hs:\d+:|\*\*\* Failed!|Use -p ')"),
    ),
    failed_test(
        r"│ \[FAIL\] +(?P<owner>\S.*?) +\d+ +(?P<test>\S.*?)\.? *│$",
        "│ [FAIL]   sum   1   adds.   │\n└────────────┘\nFAIL same\n   Expected: `3'",
        Body(until="Raised |Logs saved|┌|Full test results", begins=r"FAIL |\[\w+\] "),
    ),
    mention(
        r"[> ] \[FAIL\] +(?P<owner>\S.*?) +\d+   (?P<test>\S.*?)\.?$", "> [FAIL]  sum  1   adds."
    ),
    failed_test(
        r"Error: (?P<owner>[^\s:]+):\d+:(?P<test>\S.*)\.$",
        "Error: sum:1:adds.\nRaised at OUnitAssert.assert_failure\nexpected: 3 but got: 2",
        Body(
            closed=True, until="-{70}", requires=".*[oO]Unit", skip="File |Error: |Raised |Called "
        ),
    ),
    failed_test(
        r'  run "(?P<test>.*)"\.\.\. fail$',
        '  run "adds"... fail\n╷\n│ Error: Test assertion failed\n╵',
        Body(until=r'  run "|\S+\.\.\. '),
    ),
    failed_test(
        r"(?:fatal|failed): \[[^\]]+\](?:: FAILED!| \(item=.*\)) => (?P<message>.*)",
        'TASK [Add up] ****\nfatal: [web]: FAILED! => {"msg": "not 3"}',
        Body(within=r"\s", title=r"(?:TASK|RUNNING HANDLER) \[(?P<test>.*)\] \*"),
    ),
    failed_test(
        r" +FAILED +(?P<test>Tests\\\S+ > .*?)(?: {2,}\S+)?$",
        "   FAILED  Tests\\SumTest > adds\n  Failed asserting that 2 is 3.\n"
        "  at tests/SumTest.php:9",
        STACK,
    ),
    failed_test(
        r"%%% (?P<owner>\w+_SUITE) ==> (?P<test>\S+): FAILED$",
        "%%% sum_SUITE ==> adds: FAILED\n%%% sum_SUITE ==>\nFailure/Error: ?assertEqual(3, 2)",
        Body(within=r"%%% \w+ ==>|Failure/Error|\s"),
    ),
    failed_test(r"\s*\[(?:FAIL|Fail)\] (?P<test>\S.*)", "  [FAIL] Sum adds", INDENTED),
    # Julia gives up after an outermost test set that fails, and does not say whether more follow.
    stopped(
        r"--max-failures reached|Bailed out after \d|\d+ scenarios? passed, .* [1-9]\d* untested"
        r"|  Parse errors: (?:No plan|Bad plan)|Failure! \d+ passed, \d+ failed, \d+ skipped"
        r"|Aborting - too many failed|Maximum number of failures exceeded"
        r"|(?:ERROR: )?(?:LoadError: )?Some tests did not pass: ",
        "--max-failures reached, aborting test suite",
    ),
    finished(
        r"(?:\d+ scenarios? (?:passed, |\()|\d+ success(?:es)? / |Failure! \d+ passed, )"
        r"(?P<failed>\d+) fail(?:ures? / (?P<errors>\d+))?",
        "3 scenarios (1 failed, 2 passed)",
    ),
    finished(
        r"(?P<failed>\d+) (?:out of \d+ tests failed \(|failures?! in [\d.]+s)",
        "1 out of 3 tests failed (0.01s)",
    ),
    finished(
        r"(?:\d+%: Checks: \d+,|Run: +\d+ |FAILED: Cases: .*) +Failures: (?P<failed>\d+)"
        r"(?:,? +Errors: (?P<errors>\d+))?",
        "66%: Checks: 3, Failures: 1, Errors: 0",
    ),
    finished(
        r"(?:  Failed:|\[====\] Synthesis: .* Failing:|Failed) (?P<failed>\d+)"
        r"(?:\.  Skipped: | \| Crashing| tests\. (?:Passed|Skipped) )",
        "  Failed: 1.  Skipped: 0.  Passed: 2.",
    ),
    finished(
        r"\d+ scenarios? \(|\d+ tests?, \d+ passed, (?P<failed>\d+) failed|Total Discovered Tests: "
        r"|Totals: \d+ passed|Tests Passed: \d+, Failed|\d+ Tests \d+ Failures"
        r"|Ran \d+ tests? across"
        r"|[\d:]+ \+\d+ .*Some tests failed|\[ FAIL \d+ \| WARN|Tests failed +: "
        r"| +\d+ tests? failed$"
        r"|FAILED \| \d+ passed|\[error\] (?:Failed|Error): Total \d|TOTAL: \d+ FAILED",
        "3 tests, 2 passed, 1 failed",
    ),
)
