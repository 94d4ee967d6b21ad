"""Maven, Gradle, Ant, sbt, JUnit and TestNG, and `dotnet test`."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    INDENTED,
    STACK,
    Body,
    Role,
    Rule,
    Shape,
    Signal,
    build,
    ending,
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
    "T E S T S|Running |Testcase: |Testsuite: |What went wrong|.SKIPPED|. SKIPPED|forked VM"
    "|in the fork",
    " » |Starting test exec|Test Run Succ",
    "Run §: PASS",
)

_LEVEL = r"(?:[\d:.,]+ (?:\[main\] )?)?(?:\[(?:INFO|WARN|WARNING|ERROR)\] )?"
_COUNTS = r"Tests run: \d+, +Failures: (?P<failed>\d+), +Errors: (?P<errors>\d+)"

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
        body=Body(shape=Shape.NAMED_ABOVE),
        signal=Signal.FLAKED,
    ),
    notice(_LEVEL + r" +Run \d+: ", "[ERROR]   Run 1: PortTest.binds:9 port in use"),
    mention(
        r"(?:\[ERROR\] |Failed tests: |Tests in error: )? {2,3}"
        r"(?:(?P<owner>[A-Z][\w$]*)(?:>[\w$]+)?\.)(?P<test>[\w$]+(?:\[.*?\])?)"
        r"(?::\d+(?:->\S+)?| »)(?P<message>.*)",
        "[ERROR]   SumTest.adds:9 expected:<3> but was:<2>",
    ),
    mention(
        r"\[ERROR\] (?:  )?(?P<test>(?:[a-z]\w*\.)*[A-Z][\w$]*\.[a-z][\w$]*)(?:\(.*\))?$",
        "[ERROR] app.SumTest.adds",
    ),
    mention(
        r"(?:\[ERROR\] |Failed tests: |Tests in error: )? {2,3}(?:\w+ on instance )?"
        r"(?P<test>[\w$]+(?:\[.*\])?\([a-z]\w*(?:\.[\w$]+)+\))(?:\(\S+\))?(?::(?P<message>.*))?$",
        "  adds(app.SumTest): expected:<3> but was:<2>",
    ),
    notice(
        r"(?:\[ERROR\] )?(?:Failed tests|Tests in error): *$|\[ERROR\] (?:Failures|Errors): *$",
        "Tests in error:",
        Signal.LISTED,
    ),
    mention(
        r"(?:\[ERROR\] )? {2,3}(?P<owner>Test[\w$]*|[A-Z][\w$]*(?:Tests?|IT|Case))(?:>[\w$]+)?"
        r"\.(?P<test>[a-z][\w$]*) (?P<message>[^»].*)",
        "  SumTest.adds expected:<3> but was:<2>",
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
        r"|:\S+ FAILED$",
        "[INFO] BUILD FAILURE",
    ),
    build(
        r"\* What went wrong:",
        "* What went wrong:\nExecution failed for task ':lint'.\n> Two files are misformatted",
        Body(
            most=40,
            closed=True,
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
        r"|\* Exception is|[*>] (?:Get more help|Run with --)|\d+: Task failed with",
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
        r"\d+\) (?P<test>[\w$]+(?:\[.*\])?\([\w.$]+\))$",
        "1) adds(app.SumTest)\njava.lang.AssertionError: not 3\n"
        "\tat app.SumTest.adds(SumTest.java:9)",
        STACK,
    ),
    failed_test(
        r"FAILED: (?P<test>(?:[a-z]\w*\.)*[A-Z]\w*\.\w+(?:\(.*\))?|test\w+(?:\(.*\))?)$",
        "FAILED: app.SumTest.adds\njava.lang.AssertionError: not 3",
        STACK,
    ),
    failed_test(
        r" *Test (?P<test>\S.*\)) FAILED(?:: (?P<message>.*)| \(.*\))?$",
        "  Test adds() FAILED\n  java.lang.AssertionError: not 3",
        STACK,
    ),
    mention(r"Test (?P<test>[a-z]\w*(?:\.[\w$]+)+) FAILED", "Test app.SumTest FAILED"),
    notice(r"Testsuite: (?P<suite>\S+)", "Testsuite: app.SumTest", Signal.SUITE_NAMED),
    failed_test(
        r"Testcase: (?P<test>\S.*) took [\d.,]+ sec",
        "Testcase: adds took 0.1 sec\n\tFAILED\nnot 3\n\tat app.SumTest.adds(SumTest.java:9)",
        Body(
            most=400,
            until="Testcase: ",
            ends_with_stack=True,
            requires=r"\s+(?:FAILED|Caused an ERROR)",
            in_suite=".",
        ),
    ),
    failed_test(
        r"\s*Testcase: (?P<test>\S+\(\S+\)):\s+(?:FAILED|Caused an ERROR)",
        "Testcase: adds(app.SumTest):\tFAILED\nexpected 3\n\tat app.SumTest.adds(SumTest.java:9)",
        STACK,
    ),
    failed_test(
        r"(?:\[info\] +)?- (?P<test>.*?) \*\*\* FAILED \*\*\*",
        "[info] - adds *** FAILED ***\n[info]   2 did not equal 3 (SumSpec.scala:9)",
        Body(most=12, within=r"(?:\[info\])?  +[^\s-]"),
    ),
    failed_test(
        r"(?:\[info\] )?\[error\] Test (?P<test>\S+) failed: (?P<message>.*)",
        "[error] Test app.SumTest.adds failed: expected 3, took 0.1 sec",
    ),
    finished(
        r"(?:\[info\] )?Tests: succeeded \d+, failed (?P<failed>\d+)"
        r"|Total tests run: \d+, .*Failures: \d",
        "[info] Tests: succeeded 4, failed 1, canceled 0",
    ),
    started(r"Starting test execution, please wait", "Starting test execution, please wait..."),
    failed_test(
        r" *(?:Failed|X|failed) +(?P<test>\S.*?) [\[(](?:< )?\d[\w .]*s[\])]$",
        "  Failed App.SumTests.Adds [4 ms]\n  Error Message:\n   Assert.Equal() Failure\n"
        "  Stack Trace:\n     at App.SumTests.Adds() in /src/SumTests.cs:line 9",
        STACK,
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
