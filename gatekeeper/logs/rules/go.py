"""`go test`, gotestsum, Ginkgo and gocheck."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    Body,
    Role,
    Rule,
    Shape,
    Signal,
    ending,
    failed_test,
    finished,
    follows,
    keywords,
    mention,
    notice,
    stopped,
)

KEYWORDS = keywords("ok  \t|TIMEDOUT]|INTERRUPTED]|Panic!]|OOPS: |Spec skipped")

_INDENTED = Body(most=1000, indented=True, closed=True, shape=Shape.GO)
_SPEC = Body(most=3000, closed=True, until=r"-{30}$|Summarizing \d| *Full Stack Trace")
_GINKGO_FAILED = r"\[(?:FAIL|FAILED|Fail|PANICKED!?|Panic!|TIMEDOUT|INTERRUPTED)\]"
FRAMEWORK_SUMMARIES = (
    follows(
        r"OOPS: .* MISSED|FAIL! (?:- Interrupted|-- A BeforeSuite|-- 0 Passed)",
        "OOPS: 2 passed, 1 FAILED, 4 MISSED",
        Signal.STOPPED,
    ),
    follows(r"OOPS: \d+ passed, |FAIL! -", "FAIL! -- 2 Passed | 1 Failed | 0 Skipped"),
)

RULES = (
    failed_test(
        r"--- FAIL: (?P<test>Example\S*) \(",
        "--- FAIL: ExampleSum (0.00s)\ngot:\n2\nwant:\n3",
        Body(most=1000, until="=== RUN|--- (?:FAIL|PASS): |FAIL$|panic: "),
    ),
    failed_test(
        r" *--- FAIL: (?P<test>Benchmark\S*)$",
        "--- FAIL: BenchmarkSum\n    sum_test.go:9: got 2, want 3",
        _INDENTED,
    ),
    failed_test(
        r"\s*(?:--- |=== )FAIL: (?:\S+ )??(?P<test>\S+) (?:\(re-run \d+\) )?\([\d.]+(?:s"
        r"| seconds)\)",
        "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 2, want 3",
        _INDENTED,
    ),
    notice(r"\s*(?:=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP):) ", "=== RUN   TestError"),
    ending(
        Kind.TIMEOUT,
        r"(?P<message>panic: test timed out) after",
        "panic: test timed out after 10m0s\nrunning tests:\n\tTestSum (10m0s)",
        Body(within=r"\s|running tests:", names=r"\s+(?P<test>\S+) \("),
    ),
    Rule(
        r"FAIL\s+\S+ \[(?:build|setup) failed\]",
        "FAIL\tapp/sum [build failed]",
        Role.FAILURE,
        Kind.BUILD,
        signal=Signal.STOPPED,
        weight=-1,
    ),
    notice(
        r"ok *\t(?P<target>\S+)\s+(?:[\d.]+s|\(cached\))",
        "ok  \tapp/sum\t0.004s",
        Signal.SUITE_FINISHED,
    ),
    follows(r"FAIL$", "FAIL", Signal.VERDICT),
    finished(r"DONE \d+ tests.* (?P<failed>\d+) failures?", "DONE 9 tests, 2 failures in 0.4s"),
    failed_test(
        r"=== FAIL: \S+ (?P<test>\S+) \(unknown\)",
        "=== FAIL: app TestSum (unknown)\nno settings file",
        Body(until="=== |DONE "),
        Signal.STOPPED,
    ),
    Rule(
        r"FAIL\s+(?P<target>\S+)\s+[\d.]+s$",
        "FAIL\tapp/sum\t0.004s",
        Role.VAGUE,
        signal=Signal.SUITE_FAILED,
    ),
    failed_test(
        r"(?:FAIL|PANIC): (?P<path>\S+\.go):(?P<line>\d+): (?P<test>\w+\.\w+)$",
        "FAIL: sum_test.go:9: Sums.TestAdds\n... obtained int = 2\n... expected int = 3",
        Body(
            closed=True,
            until="-{70}$|OOPS: |(?:PASS|START|SKIP): ",
            pick=r"\.\.\. |    \S",
            skip=".",
        ),
    ),
    failed_test(
        rf"(?:•|\[\w+Suite\]) {_GINKGO_FAILED} \[",
        "• [FAILED] [0.001 seconds]\nSum [It] adds\n  [FAILED] Expected 2 to equal 3",
        _SPEC._replace(
            names=r"(?P<test>\S.*)",
            begins=rf"  {_GINKGO_FAILED}(?! in \[)",
            skip=r"  In \[.*\] at: ",
        ),
    ),
    # Ginkgo 1 spreads the name over several lines, so only its summary names the test.
    failed_test(
        r"(?:•!? )?(?:Failure|Panic)(?: in .*)? \[[\d.]+ seconds\]$",
        "• Failure [0.001 seconds]\nSum\n  adds [It]\n  Expected 2 to equal 3",
        _SPEC,
    ),
    notice(rf"  {_GINKGO_FAILED} in \[", "  [FAILED] in [It] - sum_test.go:9"),
    mention(
        rf" *{_GINKGO_FAILED} (?P<test>.*\[(?:It|(?:Just)?(?:Before|After)\w+)\].*)",
        "  [FAIL] Sum [It] adds",
    ),
    stopped(
        r"  \[SKIPPED\] Spec skipped because an? ",
        "  [SKIPPED] Spec skipped because an earlier spec in an ordered container failed",
    ),
    notice(r"Summarizing \d+ Failures?:", "Summarizing 1 Failure:"),
    *FRAMEWORK_SUMMARIES,
)
