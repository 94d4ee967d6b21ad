"""RSpec, Minitest, PHPUnit, ExUnit, clojure.test, and all runners that number their failures."""

from gatekeeper.logs.rules.rule import (
    INDENTED,
    Body,
    Shape,
    finished,
    follows,
    mention,
    notice,
    started,
    stopped,
    test,
)

KEYWORDS = (r"rspec \./", "PHPUnit [0-9]", r"OK \([0-9]", "Assertions: ")

RULES = (
    mention(
        r"rspec (?P<path>\./[^\s:\[]+)(?::(?P<line>\d+)|\S+) # (?P<test>.*)",
        "rspec ./spec/sum_spec.rb:4 # Sum adds",
    ),
    stopped(
        r"An error occurred while loading ", "An error occurred while loading ./spec/a_spec.rb."
    ),
    test(
        r" *(?:\d+\) )?(?:Failure|Error):$",
        "  1) Failure:\nSumTest#test_adds [test/sum_test.rb:9]:\nExpected: 3\n  Actual: 2",
        Body(
            most=8,
            until=r"\d+ (?:runs|tests), |(?:bin/)?rails test|[.EFS]+$",
            ends_with_stack=True,
            shape=Shape.NAMED_BELOW,
        ),
    ),
    finished(
        r"\d+ (?:runs|tests), \d+ assertions, (?P<failed>\d+) failures, (?P<errors>\d+) errors"
        r"|\d+ failures, \d+ errors\.",
        "12 runs, 20 assertions, 1 failures, 0 errors, 0 skips",
    ),
    started(
        r"PHPUnit \d\S* .*by Sebastian", "PHPUnit 11.0.1 by Sebastian Bergmann and contributors."
    ),
    test(
        r"\d+\) (?P<test>[\w\\]+::\w+(?: with data set (?:#\d+|\".*?\"))?)",
        "1) App\\SumTest::testAdds\nFailed asserting that 2 is 3.\n\n/src/tests/SumTest.php:9",
        Body(until=r"FAILURES!|ERRORS!|--$|OK, but", ends_with_stack=True),
    ),
    finished(
        r"Tests: \d+, Assertions: \d+(?:, Errors: (?P<errors>\d+))?(?:, Failures: (?P<failed>\d+))?"
        r"|OK \(\d+ tests?",
        "Tests: 12, Assertions: 20, Failures: 1.",
    ),
    follows(r"(?:FAILURES|ERRORS)!+$|There (?:was|were) \d+ (?:failure|error)s?:", "FAILURES!"),
    notice(r"Failures:$|Failed examples:$|Pending: \(Failures", "Failed examples:"),
    test(
        r"(?:FAIL|ERROR) in \((?P<test>\S+)\) \(",
        "FAIL in (adds) (sum_test.clj:9)\nexpected: (= 3 (sum 1 2))\n  actual: (not (= 3 2))",
        Body(most=4, within=r"\s*(?:expected|actual):|[a-z]"),
    ),
    test(
        r"(?:── |-- )(?:\d+\. )?(?:Failure|Error)(?: \(.*?\))?: (?P<test>.*?) (?:─|-)+$",
        "── Failure ('test-sum.R:9:3'): adds ──\nsum(1, 2) not equal to 3.",
        Body(most=3, until=r"Backtrace|\[ FAIL"),
    ),
    test(
        r"#\s+Failed test (?:'(?P<test>.*)'|at )",
        "#   Failed test 'adds'\n#   at t/sum.t line 9.\n#          got: '2'",
        Body(most=12, within=r"#\s\s"),
    ),
    test(
        r"(?: {2,3}| \d?)?\d+\) (?P<test>\S.*)",
        "  1) Sum adds\n     Failure/Error: expect(sum).to eq 3\n       expected: 3\n     # ./spec/sum_spec.rb:4",
        Body(most=200, until=r"\S| *\d+\) ", ends_with_stack=True, shape=Shape.NUMBERED),
    ),
    test(r"\s*\[(?:FAIL|Fail)\] (?P<test>\S.*)", "  [FAIL] Sum [It] adds", INDENTED),
)
