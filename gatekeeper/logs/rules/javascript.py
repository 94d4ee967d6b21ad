"""Jest, Vitest, Mocha, Jasmine, Karma, Playwright, TAP and Node's own runner; npm and its kin."""

# The look-alike characters are the ones that tools print.
# ruff: noqa: RUF001

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    INDENTED,
    Body,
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
    "●|✕|✖|✘|✗|not ok|§ passing|§ passed|Test Suites:|Tests: | RUN  v| RUN \x1b|Bail out|1..§",
    "ERR!|ELIFECYCLE|\n>> | >> |=> ./|§ flaky| Unhandled | Uncaught Exc",
    "§ interrupted|§ successful|  ─\n|  ─\r|m─\x1b",
)

_SCRIPT = r"\S+\.(?:[cm]?[jt]sx?|vue|svelte|coffee)"
_BROWSER = r"Chrom|HeadlessChrome|Firefox|PhantomJS|(?:Mobile )?Safari|Electron|Edge|IE |Opera"
_JEST = INDENTED._replace(in_suite=" › ")

RULES = (
    notice(r"\s*not ok .*# (?i:todo|skip)", "not ok 3 - rounds # TODO"),
    notice(
        r" *● (?:Console$|Validation Warning|Deprecation Warning)| *(?:✓|✔|√|PASS |ok \d|○ )",
        "  ✓ reports an error (3 ms)",
    ),
    failed_test(
        r" *● (?P<test>Test suite failed to run)",
        "  ● Test suite failed to run\n\n    Cannot find module './sum' from 'sum.test.js'",
        _JEST,
        Signal.STOPPED,
    ),
    failed_test(
        r" +● (?P<test>\S.*)",
        "  ● sum › adds\n\n    expect(received).toBe(expected)\n\n    Expected: 3\n    Received: 2",
        _JEST,
    ),
    stopped(
        r"Test Suites: .*\d+ of \d+ total|(?:⎯)+ Failed Suites|  \d+ (?:did not run|interrupted)$",
        "Test Suites: 1 failed, 1 of 9 total",
    ),
    finished(
        r" *Tests +(?P<done>(?:(?P<failed>\d+) failed|\d+ (?:passed|skipped)).*)"
        r" \((?P<total>\d+)\)$",
        "      Tests  1 failed | 11 passed (12)",
    ),
    finished(
        r" *Tests:? +(?:(?P<failed>\d+) failed|\d+ (?:passed|skipped))",
        "Tests:       1 failed, 11 passed, 12 total",
    ),
    failed_test(
        rf" *FAIL +(?:\S+ +){{0,3}}?(?P<test>(?P<path>{_SCRIPT}) (?:> .*|\[ .* \]))",
        " FAIL  src/sum.test.ts > sum > adds\nAssertionError: expected 2 to be 3\n"
        " ❯ src/sum.test.ts:4:9",
        Body(until=r"(?:⎯){3}"),
    ),
    started(r" RUN +v\d+\.\d+", " RUN  v3.1.0 /src"),
    notice(
        rf" *FAIL +(?:\S+ +){{0,3}}(?P<suite>{_SCRIPT})(?: \(.*\))?$",
        "FAIL src/sum.test.js",
        Signal.SUITE_NAMED,
    ),
    notice(
        r"Test Suites: | *Test Files +\d| +× .*(?: > |\dms$| \(\d+ ms\)$)| +✘ +\d+ .* › "
        r"|(?:⎯)+ Failed"
        r"|Summary of all failing tests| ❯ .*\d+ failed|✖ failing tests:|FAILED TESTS:$| +→ ",
        "Test Suites: 1 failed, 1 total",
    ),
    finished(r" *(?P<ran>\d+) passing \(| +\d+ passed \(|ok \| \d+ passed", "  11 passing (40ms)"),
    follows(r" +(?P<ran>(?P<failed>\d+)) failing$", "  1 failing"),
    follows(r" +(?P<failed>\d+) failed$", "  1 failed"),
    failed_test(
        rf" +\d+\) (?P<test>(?:\[.*?\] › )?(?P<path>{_SCRIPT}):(?P<line>\d+):\d+ › .*?)"
        r"(?: (?:─)+)?$",
        "  1) [chromium] › login.spec.ts:4:1 › signs in ───\n\n    Error: no such button",
        # How often it tried, and where it put its files, differs from run to run.
        Body(
            most=1000,
            indented=True,
            skip=r" {6,}+(?:- (?!waiting for (?:locator|getBy|event|navigation))|\d+ × )"
            r"| ++(?:Error Context:|attachment #|\S*test-results/|Usage:|.* show-trace |(?:─){9})",
        ),
    ),
    notice(r"  \d+ flaky$", "  1 flaky\n    login.spec.ts:4:1 › signs in", Signal.FLAKED, INDENTED),
    failed_test(
        r"(?:⎯)+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) (?:⎯)+$",
        "⎯⎯⎯ Unhandled Rejection ⎯⎯⎯\nError: the socket is closed\n ❯ src/sum.ts:9:5",
        Body(
            until=r"(?:⎯){3}",
            heading=True,
            skip=r" +\d*\||The latest test that|- (?:The error was|If the error)|This error orig",
        ),
    ),
    notice(
        r"(?:⎯)+ Unhandled Errors|Vitest caught \d+ unhandled|This might cause false positive",
        "Vitest caught 1 unhandled error during the test run.",
    ),
    failed_test(
        r"\s*not ok(?: \d+(?: -)?| -) ?(?P<test>.*?)(?: in \d+ms)?"
        r"(?: # (?:time|in |\d).*)?$",
        "not ok 2 - adds\n  ---\n  error: 'expected 3'\n  ...",
        Body(
            within=r"\s+\S|#(?! Subtest| tests| pass| fail| ok$)",
            # Dots at the depth of a value stand for lines left out of a diff.
            until=r"(?!(?: {4})+\.)\s*(?:\.\.\.$|ok \d|1\.\.\d|# Subtest)",
            skip=r"\s*(?:---|duration_ms:|\S.*\(node:|\S* ?\(?(?:file://)?/\S+:\d+:\d+\)?$)",
        ),
    ),
    failed_test(
        rf"(?P<test>\S.*) => (?P<path>{_SCRIPT}):(?P<line>\d+):\d+$",
        "adds => ./sum_test.ts:4:6\nerror: AssertionError: Values are not equal.",
        Body(requires="error: ", until=" FAILURES", ends_with_stack=True),
    ),
    mention(r" *(?P<test>\S.*) \.\.\. FAILED \(\d+m?s\)$", "adds ... FAILED (4ms)"),
    notice(r"1\.\.(?P<target>\d+)$", "1..3", Signal.PLANNED),
    notice(r" (?:ERRORS|FAILURES)$", " ERRORS"),
    ending(Kind.TEST, r"\s*Bail out!", "Bail out! no database"),
    finished(r"(?:#|ℹ) fail +(?P<failed>\d+)|Result: (?:FAIL|PASS)", "# fail 1"),
    failed_test(
        r" *✖ (?P<test>.*) \([\d.]+m?s\)$",
        "✖ adds (1.2ms)\n  AssertionError [ERR_ASSERTION]: 2 == 3",
        INDENTED,
    ),
    failed_test(
        r"● (?P<test>\S.* › .*)",
        "● sum › it adds\n  - Expected 2 to be 3.",
        _JEST,
    ),
    # AVA lists its failed tests, and then gives all of their errors between two such lines.
    vague(
        0,
        "  ─$",
        "  ─\n  adds\n  sum.js:9\n  Difference (- actual, + expected):\n  - 2\n  + 3\n  ─",
        Body(
            most=3000,
            closed=True,
            within=" ",
            until="  ─$",
            skip=r" +\d+: ",
            requires=r"  \S+:\d+$|  Rejected|  Error",
        ),
    ),
    stopped(r"  `--fail-fast` is on\.", "  `--fail-fast` is on. At least 1 test was skipped."),
    # Cucumber's steps, whose scenario is the test, and Biome's summary.
    notice(
        r" +✖ (?:Given|When|Then|And|But|Before|After)\b.* # \S+:\d+$"
        r"| +(?:×|✖) Some errors were emitted",
        "   ✖ Then it is 3 # steps.js:9",
    ),
    mention(
        r" {2,}(?:✕|✖|✗) (?P<test>[A-Za-z][^,]*?)(?: \([\d.]+ ?m?s(?:ecs?)?\))?$",
        "    ✕ adds (3 ms)",
    ),
    failed_test(
        r" {2,}✖ (?P<test>[^\d\s].*)",
        "    ✖ #sum adds\n      Firefox 120.0 (Linux x86_64)\n    Expected 2 to be 3.",
        Body(
            most=12,
            requires=rf" +(?:{_BROWSER})",
            skip=rf" +(?:{_BROWSER})",
            until=r" *✖|\S",
            ends_with_stack=True,
        ),
    ),
    failed_test(
        r' +FAIL +(?P<test>(?:\S.* )?".*")$',
        '   FAIL  sum  "adds"\n    Expected values to be strictly equal:\n    at sum.js:9:5',
        Body(within=" {4}", ends_with_stack=True),
    ),
    failed_test(
        r">> (?P<test>\S.* - .*)",
        ">> sum - adds\n>> Message: failed",
        Body(most=3, requires=">> Message: ", within=">> (?:Message|Actual|Expected): "),
    ),
    failed_test(
        rf"(?:{_BROWSER})[^(]*\(.*?\) (?P<test>[^:].*) FAILED$",
        "Firefox 120.0 (Linux x86_64) sum adds FAILED\n\tExpected 2 to be 3.",
        INDENTED,
    ),
    notice(r".*: Executed \d+ of \d+", "Firefox 120.0 (Linux): Executed 3 of 9 (1 FAILED)"),
    finished(
        r"(?P<ran>\d+) (?:specs?|examples?|tests?|doctests?, \d+ tests?), "
        r"(?P<failed>\d+) failures?",
        "12 specs, 1 failure",
    ),
    notice(
        r" Tasks: +(?P<done>\d+) successful, (?P<total>\d+) total",
        " Tasks:    1 successful, 4 total",
        Signal.HALTED,
    ),
    follows(
        r"\W*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL",
        " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  sums@1.0.0 test: `jest`",
        Signal.HALTED,
    ),
    follows(
        r"npm (?:ERR!|error) +(?:code (?:ELIFECYCLE|\d+)|errno \d|Exit status|Test failed"
        r"|Failed at the"
        r"|Lifecycle script|Command failed|command (?:sh|C:)|command failed"
        r"|\S+@\S+ [\w:-]+: `)|error Command failed with exit code"
        r"| ?(?: )?ELIFECYCLE|ERROR: \"[\w:-]+\" exited with|error: script \".*\" exited"
        r"| ?ERROR +run failed: command +exited",
        "npm ERR! code ELIFECYCLE",
    ),
    notice(
        r"npm (?:ERR!|error)(?: *$| +(?:This is (?:probably|most likely)|A complete log"
        r"|\S+\.log$|[A-Z]:\\|Linux \d"
        r"|Darwin \d|argv |node v|npm +v|Make sure you|If you do|not with npm|Tell the author"
        r"|You can get"
        r"|Or if that|There is likely|Please include|npm (?:bugs|owner)|path /|workspace "
        r"|location ))"
        r"|npm (?:WARN|warn|notice|info|http|verb)",
        "npm ERR! A complete log of this run can be found in:",
    ),
)
