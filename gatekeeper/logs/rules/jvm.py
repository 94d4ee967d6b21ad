"""Maven, Gradle, Ant, sbt, JUnit and TestNG, and `dotnet test`."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    INDENTED,
    STACK,
    Body,
    Role,
    Rule,
    Signal,
    build,
    ending,
    failed_test,
    finished,
    follows,
    keywords,
    mention,
    named_above,
    notice,
    started,
    stopped,
)

KEYWORDS = keywords(
    "T E S T S|Running |Testcase: |Testsuite: |What went wrong|.SKIPPED|. SKIPPED|forked VM"
    "|in the fork",
    "  X | » |Starting test exec|Test Run Succ",
    "Run §: PASS|JUnit Jupiter:|JUnit Vintage:",
)

_TIME = r"(?:(?:[\d-]{10} )?[\d:.,]+ (?:\[[\w-]+\] )?)?"
_LEVEL = _TIME + r"(?:\[(?:INFO|WARN|WARNING|ERROR)\] )?"
_ERROR = _TIME + r"\[ERROR\] "
_LISTED = rf"(?:{_ERROR})? {{2,3}}"
_PACKAGE = r"(?:[a-z]\w*\.)"
_TEST_CLASS = rf"{_PACKAGE}*(?:[A-Z][\w$]*)?(?:Test[\w$]*|IT|Case|Spec|Suite|Should)"
# Surefire's two spellings in its summary: `Class.method:line`, and the older `method(Class)`.
_WITH_LINE = (
    rf"(?P<owner>{_PACKAGE}*[A-Z][\w$]*(?:\.[A-Z][\w$]*)*)(?:>[\w$]+)?\."
    r"(?P<test>[\w$]+(?:\[.*?\]|\(.*?\)(?:\[\d+\])?)?|[\w ]+)(?::\d+(?:->\S+)?| »)"
    r"(?P<message>(?:[^:\d].*)?)$"
)
_METHOD_FIRST = (
    rf"(?:\w+ on instance )?(?P<test>[\w$]+(?:\[.*\])?\((?:{_PACKAGE}+[\w$]+|{_TEST_CLASS})\))"
    r"(?:\(\S+\))?(?::(?P<message>.*))?$"
)
_COUNTS = r"Tests run: \d+, +Failures: (?P<failed>\d+), +Errors: (?P<errors>\d+)"
_THROWN = STACK._replace(requires=r"\s*(?:[a-z]\w*\.)+[A-Z]|\s*Condition not satisfied")

RULES = (
    started(_LEVEL + r" ?T E S T S$", "[INFO]  T E S T S"),
    notice(
        _LEVEL + r"Running [a-z]\w*(?:\.[\w$]+)+$", "[INFO] Running app.SumTest", Signal.CASE_BEGAN
    ),
    notice(
        _LEVEL + r"Tests run: \d+, Failures: 0, Errors: 0, .*Time elapsed",
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s",
        Signal.CASE_PASSED,
    ),
    notice(
        _LEVEL + r"Tests run: .*Time elapsed(?:.* in (?P<suite>[\w.$]+)$)?",
        "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Time elapsed: 0.1 s <<"
        "< FAILURE! -- in app.SumTest",
        Signal.SUITE_NAMED,
    ),
    finished(_LEVEL + _COUNTS, "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0"),
    # A class that fails as a whole could not be set up.
    failed_test(
        _LEVEL + rf"(?P<test>{_PACKAGE}+{_TEST_CLASS}) +(?:-- )?Time elapsed: .*<<< (?:FAIL|ERR)",
        "[ERROR] app.SumTest -- Time elapsed: 0.01 s <<< ERROR!\njava.io.IOException: no schema",
        STACK._replace(in_suite="."),
        Signal.STOPPED,
    ),
    failed_test(
        _LEVEL + r"(?P<test>\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!",
        "[ERROR] app.SumTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "java.lang.AssertionError: expected:<3> but was:<2>\n\tat app.SumTest.adds(SumTest.java:9)",
        STACK._replace(in_suite="."),
    ),
    Rule(
        _LEVEL + r" +Run \d+: PASS$",
        "[WARNING] app.PortTest.binds\n[ERROR]   Run 1: PortTest.binds:9 port in use\n"
        "[INFO]   Run 2: PASS",
        Role.NOTICE,
        body=named_above(r"(?!.* Run \d+:)(?:.*\] )?(?P<test>\S+)$", 20),
        signal=Signal.FLAKED,
    ),
    notice(_LEVEL + r" +Run \d+: ", "[ERROR]   Run 1: PortTest.binds:9 port in use"),
    mention(_LISTED + _WITH_LINE, "[ERROR]   SumTest.adds:9 expected:<3> but was:<2>"),
    mention(_LISTED + _METHOD_FIRST, "  adds(app.SumTest): expected:<3> but was:<2>"),
    mention(
        "Failed tests: +" + _WITH_LINE,
        "Failed tests:   SumTest.adds:9 not 3",
        signal=Signal.LISTED,
    ),
    mention(
        "Failed tests: +" + _METHOD_FIRST,
        "Failed tests:   adds(app.SumTest): not 3",
        signal=Signal.LISTED,
    ),
    # A test that was run again heads the list of its runs.
    mention(
        rf"{_ERROR}(?:  )?(?P<test>{_PACKAGE}*[A-Z][\w$]*\.[a-z][\w$]*(?:\(.*\))?(?:\[.*\])?)$",
        "[ERROR] app.SumTest.adds",
    ),
    mention(
        rf"(?:{_ERROR})?(?P<test>[\w$.]+(?:\[.*\])?\({_PACKAGE}+{_TEST_CLASS}\))$",
        "Failed tests:\nadds(app.SumTest)\n  Run 1: SumTest.adds:9 not 3",
    ),
    notice(
        rf"(?:{_ERROR})?(?:Failed tests|Tests in error): *$|{_ERROR}(?:Failures|Errors): *$"
        r"|Failures \(\d+\):$",
        "Tests in error:",
        Signal.LISTED,
    ),
    mention(
        rf"{_LISTED}(?P<owner>{_TEST_CLASS})(?:>[\w$]+)?\.(?P<test>[a-z][\w$]*)"
        r"(?: (?P<message>.*))?$",
        "  SumTest.adds expected:<3> but was:<2>",
    ),
    mention(
        rf"{_LISTED}(?P<test>{_TEST_CLASS})(?::| ») (?P<message>.*)",
        "  SlowTest » IllegalState no database",
    ),
    stopped(r"\[INFO\] .*\. ?SKIPPED", "[INFO] app-web ............ SKIPPED"),
    ending(
        Kind.TEST,
        r".*(?:The forked VM terminated without"
        r"|There was a timeout (?:or other error )?in the fork)",
        "[ERROR] The forked VM terminated without properly saying goodbye.",
    ),
    follows(
        r"\[ERROR\] Failed to execute goal .*(?:There (?:are|were) test failures"
        r"|Compilation failure"
        r"|You have \d+ \w+ violation)|"
        + _LEVEL
        + r"BUILD FAIL(?:URE|ED)|FAILURE: Build (?:failed|completed)"
        r"| *> (?:There were failing tests|Compilation (?:failed|error))|> Task \S+ FAILED"
        r"|:\S+ FAILED$|Caused by: org\.gradle\S+ There were failing tests|Gradle build failed"
        r"|org\.gradle\S+ Execution failed for task",
        "[INFO] BUILD FAILURE",
    ),
    build(
        r"\* What went wrong:",
        "* What went wrong:\nExecution failed for task ':lint'.\n> Two files are misformatted",
        Body(
            most=40,
            closed=True,
            heading=True,
            until=r"\* (?:Try|Exception is):|BUILD FAILED|={20}",
            unless=r" *> (?:There were failing tests|Compilation (?:failed|error))",
        ),
        weight=-1,
    ),
    follows(
        r"Execution failed for task ':(?P<target>[^']*)'",
        "Execution failed for task ':core:test'.",
        Signal.HALTED,
    ),
    notice(
        r"\[ERROR\] *(?:$|-> \[Help|\[Help \d|To see the full stack|Re-run Maven"
        r"|For more information about"
        r"|After correcting the|mvn <|Please refer to|See .* for the individual|See dump files"
        r"|COMPILATION ERROR)"
        r"|\[INFO\] (?:.*\. ?(?:FAILURE|SUCCESS)|\d+ errors?|Error stacktraces|--- )"
        r"|\* Exception is|[*>] (?:Get more help|Run with --)|(?:\d+: )?Task failed with an exc",
        "[ERROR] Re-run Maven using the -X switch to enable full debug logging.",
    ),
    failed_test(
        r"(?P<test>[^\s>].* > .*?) FAILED(?: +\(.*\))?$",
        "SumTest > adds() FAILED\n    org.opentest4j.AssertionFailedError at SumTest.java:9",
        INDENTED,
    ),
    notice(r"\S.* > .* (?:PASSED|SKIPPED|STARTED|STANDARD_\w+)$", "SumTest > fails() PASSED"),
    finished(r"\d+ tests? completed, (?P<failed>\d+) failed", "12 tests completed, 1 failed"),
    failed_test(
        r"\d+\) (?P<test>[\w$]+(?:\[.*\])?\([\w.$]+\))(?P<message>[a-z]\w*\..*)?$",
        "1) adds(app.SumTest)\njava.lang.AssertionError: not 3\n"
        "\tat app.SumTest.adds(SumTest.java:9)",
        STACK,
    ),
    failed_test(
        rf"FAILED: (?P<test>{_PACKAGE}*[A-Z]\w*\.\w+(?:\(.*\))?|test\w+(?:\(.*\))?)$",
        "FAILED: app.SumTest.adds\njava.lang.AssertionError: not 3",
        STACK,
    ),
    failed_test(
        r"FAILED(?: CONFIGURATION)?: (?P<test>(?:@\w+ )?[a-z]\w*(?:\(.*\))?)(?: on .*)?$",
        "FAILED: adds\njava.lang.AssertionError: not 3",
        _THROWN,
    ),
    failed_test(
        rf"(?P<test>{_PACKAGE}+[A-Z][\w$]*[. ]\S.*?) FAILED(?: \([\d.]+ ?m?s\))?$",
        "app.SumTest.adds FAILED\n    java.lang.AssertionError: not 3",
        _THROWN._replace(indented=True),
    ),
    failed_test(
        r"  (?P<test>JUnit (?:Jupiter|Vintage):\S.*)",
        "  JUnit Jupiter:SumTest:adds()\n    => org.opentest4j.AssertionFailedError: not 3",
        Body(indented=True, ends_with_stack=True, skip=r" +\w+Source \["),
    ),
    finished(r"\[ +(?P<failed>\d+) tests failed +\]", "[         1 tests failed          ]"),
    notice(r"\[ +\d+ (?:tests|containers) \w+ +\]", "[         0 containers failed     ]"),
    failed_test(
        r" *Test (?P<test>\S.*\)) FAILED(?:: (?P<message>.*)| \(.*\))?$",
        "  Test adds() FAILED\n  java.lang.AssertionError: not 3",
        STACK,
    ),
    mention(r"Test (?P<test>[a-z]\w*(?:\.[\w$]+)+) FAILED", "Test app.SumTest FAILED"),
    notice(r"Test(?:suite|case): (?P<suite>\S+)$", "Testsuite: app.SumTest", Signal.SUITE_NAMED),
    failed_test(
        r"Test: (?P<test>\S.*) took \d+ [\w ]+\(s\) FAILED(?:: (?P<message>.*))?$",
        "Test: adds() took 4 milli sec(s) FAILED: not 3",
        STACK._replace(in_suite=".", until="Test: "),
    ),
    failed_test(
        r"Testcase: (?P<test>\S.*) took [\d.,]+ sec",
        "Testcase: adds took 0.1 sec\n\tFAILED\nnot 3\n\tat app.SumTest.adds(SumTest.java:9)",
        Body(
            until="Testcase: ",
            ends_with_stack=True,
            requires=r"\s+(?:FAILED|Caused an ERROR)",
            in_suite=".",
        ),
    ),
    failed_test(
        r"\s*Testcase: (?P<test>\S.*\(\S+\)):\s+(?:FAILED|Caused an ERROR)",
        "Testcase: adds(app.SumTest):\tFAILED\nexpected 3\n\tat app.SumTest.adds(SumTest.java:9)",
        STACK,
    ),
    failed_test(
        r"(?:\[info\] +)?- (?P<test>.*?) \*\*\* FAILED \*\*\*",
        "[info] - adds *** FAILED ***\n[info]   2 did not equal 3 (SumSpec.scala:9)",
        Body(within=r"(?:\[info\])?  +[^\s-]"),
    ),
    failed_test(
        r"(?:\[info\] )?(?P<test>\S+) \*\*\* ABORTED \*\*\*",
        "[info] app.SumSpec *** ABORTED ***\n[info]   java.lang.IllegalStateException: no database",
        Body(most=1, within=r"(?:\[info\])?  +\S"),
    ),
    failed_test(
        r"(?:\[info\] )?\[error\] Test (?P<test>\S+) failed: (?P<message>.*)",
        "[error] Test app.SumTest.adds failed: expected 3, took 0.1 sec",
    ),
    finished(
        r"(?:(?:\[info\] )?Tests: succeeded \d+, failed |Total tests run: \d+, .*Failures: "
        r"|Tests run: \d+,  Failures: )(?P<failed>\d+)",
        "[info] Tests: succeeded 4, failed 1, canceled 0",
    ),
    started(r"Starting test execution, please wait", "Starting test execution, please wait..."),
    failed_test(
        r" *(?:Failed|X|failed) +(?P<test>\S.*?) [\[(](?:< )?\d[\w .]*s[\])]$",
        "  Failed App.SumTests.Adds [4 ms]\n  Error Message:\n   Assert.Equal() Failure\n"
        "  Stack Trace:\n     at App.SumTests.Adds() in /src/SumTests.cs:line 9",
        STACK,
    ),
    failed_test(
        r" *Failed (?P<test>[A-Z]\w*(?:\.\w+)+(?:\(.*\))?)$",
        "  Failed App.SumTests.Adds\n  Error Message:\n   Assert.Equal() Failure",
        STACK._replace(requires=" *Error Message:"),
    ),
    mention(
        r"\[xUnit\.net [\d:.]+\] +(?P<test>\S.*) \[FAIL\]$",
        "[xUnit.net 00:00:01.2]  App.A.B [FAIL]",
    ),
    failed_test(
        r" +(?P<test>\S.*) \[FAIL\]$",
        "    App.SumTests.Adds [FAIL]\n      Assert.Equal() Failure",
        INDENTED,
    ),
    failed_test(
        r"(?P<test>\w+(?:[.+]\w+){2,}(?:\(.*\))?) \[FAIL\]$",
        "App.SumTests.Adds [FAIL]\n   Assert.Equal() Failure",
        INDENTED,
    ),
    failed_test(
        r"(?:\d+\) (?:Failed|Error|Test Failure|Test Error) : |Failed {3})(?P<test>\S.*)",
        "1) Failed : App.SumTests.Adds\n  Expected: 3\n  at App.SumTests.Adds () in Sum.cs:9",
        STACK,
    ),
    finished(
        r"(?:Failed|Passed)! +- Failed: +(?P<failed>\d+)|Test Run (?:Failed|Successful)"
        r"|.* Total: \d+, Errors: \d+, Failed: \d",
        "Failed!  - Failed:     1, Passed:    11, Skipped:     0, Total:    12",
    ),
    ending(
        Kind.TEST,
        r"The active test run was aborted",
        "The active test run was aborted. Reason: crash",
    ),
)
