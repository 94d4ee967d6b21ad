"""For tools that have no rules: lines that look like errors, and look-alikes that are none."""

# The look-alike characters are the ones that tools print.
# ruff: noqa: RUF001

from gatekeeper.logs.rules.infrastructure import ERROR_NAMES
from gatekeeper.logs.rules.python import UNITTEST_SECTION
from gatekeeper.logs.rules.rule import (
    PATH,
    PLACE,
    Body,
    failed_test,
    follows,
    keywords,
    lint,
    notice,
    vague,
    warning,
)

KEYWORDS = keywords(
    "❌|×|⨯|CRITICAL|SEVERE|** (|\n"
    "! |refused|rejected|violation|Unknown | unknown |nsupported |llegal ",
    "not found|Not Found|not defined|not installed|not allowed|not supported|not valid|file found",
    "Undefined |: undefined |nresolved |Incorrect |alformed |orrupt|crashed|CONFLICT|did not ",
    "didn't |oo many |too long|too large|longer than|exceeds |not match",
    "not equal| differ\n| differ\r| differs|but got|, want|Caused by|tests found",
    # The line number in a coloured place.
    "m:\x1b[0m§",
    any_case="error:|error |error]|error[|error)|error!|error,|error\n|error\r|error\x1b|error.\n"
    "|error.\r|errors |errors:|errors,|errors\n"
    "|errors\r|errors. |errors.\n|errors.\r|errors.\x1b|errors!"
    "|fail|fatal|panic:|panic |panick|panic\n"
    "|panic\r|panic!|exception:|exceptiongroup:"
    "|exception |exception\n|exception\r|exception)|cannot |can't |could not |couldn't |unable to"
    "|no such |denied|timed out|invalid|aborted|aborting|expected |mismatch|missing |does not "
    "|doesn't |unrecogni|forbidden|got: |actual: |received: ",
)
# What can't be plain words: a number in a list, as in "  12) name", and a line and column.
KEY_PATTERNS = (
    r"[\n m][0-9]{1,4}\) ",
    r"[a-z]:[0-9]+:(?:[0-9]+: (?:[^wn ]|w[^a]|n[^o]|no[^t]|not[^e])| ?[A-Z])",
    r",[0-9]+\): [A-Z]",
)
# Warnings are many, so they are searched for only where they count.
WARNING_KEYWORDS = keywords(any_case="warning")

_THROWN = r"(?:[a-zA-Z_][\w$]*(?:\.|::|\\))*(?:[A-Z][\w$]*)?(?:Error|Exception|Failure)"
_TROUBLE = (
    r"errors?|fail(?:s|ed|ure|ures|ing)?|fatal|exception|panic(?:ked)?|cannot|can't|could not"
    r"|couldn't|unable to|no such|no \w+ found|denied|timed out|invalid|abort(?:ed|ing)"
    r"|(?:un)?expected|mismatch"
    r"|missing|does(?: not|n't)|not (?:found|defined|installed|allowed|supported|valid)"
    r"|unrecogni[sz]ed|unknown|unsupported|illegal|refused|rejected|forbidden|violations?"
    r"|undefined|unresolved|incorrect|malformed|corrupt(?:ed)?|crashed|conflict|did(?: not|n't)"
    r"|too (?:many|long|large)|longer than|exceeds|differs?|not (?:match|equal)"
)
# Words of trouble that report its absence. A line is judged by what is left without them.
NO_TROUBLE = (
    r"(?i:(?:^|[\s(\[,])(?:0|no|without) (?:tests? |syntax )?"
    r"(?:errors?|fail(?:ed|ures?|ing)|rejected)"
    r"(?: *[,;.!)\]|]|$| (?:found|detected|in|and)\b)"
    r"|\b(?:errors?|fail(?:ed|ing|ures?)?)(?: in tests)? *[:=\t] *0(?:[\s,;)\]]|\.?$)"
    r"|\bexpected fail(?:ures?)?\b)"
)
_EXIT = r"(?:exit(?:ed)?|returned)(?: with)?(?: a)?(?: non-zero)?(?: exit| error)? ?(?:code|status)"

# What a step prints while all is well.
CHATTER = (
    r"\W*(?:\[INFO\] )?(?:Download(?:ing|ed)|Compiling|Building|Checking|Install(?:ing|ed)"
    r"|Configuring|Running|Starting|Finished|Done|Cleaning|Removing|Killing|Stopping|Uploading"
    r"|Wrote|Writing|Generating|Total time|Time:|Took|Elapsed|real|user|sys|\d+ actionable"
    r"|g?make\S*: (?:Leaving|Entering)|Retrieving|Resolving|Pulling|Cloning|Receiving|Extracting"
    r"|No (?:syntax )?errors"
    r"|Processing triggers|Reading (?:package|state|database)|Using \S+ \d[\d.]*$"
    r"|[\da-f]{12}: (?:Pull|Wait|Download|Verif|Already|Extract)\w*"
    r"|\d+ ?(?:/|of) ?\d+\] (?:Compiling|Building|Linking|Generating))\b|\W*$|travis_"
    r"| *\d+/\d+ \S+ [\d.]+m?s$|\s*(?:PASS:|\[(?i:pass(?:ed)?)\]) "
)
# The weight of a line that says outright that it is an error.
OUTRIGHT = 3
# Cargo and its like indent their progress, which a parallel build prints below any error.
_PROGRESS = r" +(?:Building \[|(?:Compiling|Checking|Fresh|Download(?:ing|ed)) \S+ v\d)"
# A line that ends in a colon goes on in the indented or listed lines below it.
CONTINUED = Body(most=30, yields=True, within=r"\s|[-+*] |\S+$", skip=_PROGRESS)
# What is indented or boxed below an error tells it from others with the same first line.
_DETAILS = Body(
    most=12, yields=True, within=r"\s|\d* *│|[-+] |(?:Expect|Receiv)ed\b", skip=_PROGRESS
)
# A Java stack is long, and nothing follows it that is not a finding anyway.
_BELOW_THROWN = _DETAILS._replace(
    most=60, until=r"\tat ", within=rf"{_DETAILS.within}|\.\.\.$", ends_with_stack=True
)
_LABEL = r"\[?(?i:error|fatal(?: error)?|err!|failed|failure|fail|severe|critical)(?:\[\w+\])?"
_PASSED = r"(?:PASS|PASSED|OK|ok)"
FLAGGED = vague(4, "", "##[error]a line that the service itself marks")
LONE_SUMMARY = vague(2, "", "a count of errors, none of which was recognised")
LAST_WORDS = vague(1, "", "the end of the output")
# Runners list their passing suites like this, so it does not count beside a runner's summary.
TITLE = vague(0, rf"  +(?:[^:]* )?(?i:{_TROUBLE})(?: [^:]*)?$", "  when the input is invalid")
# What a Go test logs looks the same whether it goes on to pass or to fail.
GO_LOG = vague(
    1,
    rf"\s+\w+_test\.go:\d+: .*(?i:{_TROUBLE})",
    "    sum_test.go:9: the dial failed, as it should",
)
THROWN = vague(
    3,
    rf"{_THROWN}(?::|$)",
    'Traceback (most recent call last):\n  File "run.py", line 1, in <module>\n    import lz4\n'
    "ModuleNotFoundError: No module named 'lz4'",
    Body(most=4, before=True, within=r'  File "|    [^a]', skip=r"\s", after=_BELOW_THROWN),
)
OUTDONE_LAST_WORDS = vague(0, "", "the end of an output, with an error in it")

RULES = (
    # nose, and unittest with a description: any tool's line, but for the dashes below it.
    failed_test(
        r"(?:FAIL|ERROR): (?P<test>.*)",
        f"FAIL: Sums add up\n{'-' * 70}\nAssertionError: 2 != 3",
        UNITTEST_SECTION._replace(requires="-{70}$"),
    ),
    vague(3, rf" +\| {_THROWN}(?:Group)?(?::|$)", "    | KeyError: 'one of a group'"),
    notice(
        r"\s+at \S|\s*\.\.\. \d+ more|\s*(?:> *)?\d* *\| |\s+from \S+:\d+|\s*#\d+ +0x|\s+# \S+:\d+",
        "\tat app.Errors.fail (Errors.java:9)",
    ),
    notice(
        r"\s*(?:\[INFO\] )?(?:Download(?:ing|ed)|Compiling|Dirty|Installing|Collecting|Fetching"
        r"|Unpacking|Setting up|Selecting|Preparing to|Requirement already|Successfully|Get:\d+"
        r"|checking|copying|creating|adding|inflating:|byte-compiling|\[ *\d+%\]"
        r"|Unable to find image"
        r"|-- (?:Performing|Looking|Check|Installing|Could NOT|Found)|debconf:|SKIP:?|XFAIL:?"
        r"|PASS:|\[(?i:pass(?:ed)?|skip(?:ped)?)\]) "
        r"|.*(?:\.\. ?| - )(?:skipped|SKIPPED|ok$|OK$|PASS)"
        rf"|.*(?:(?:\s\s|\[ *){_PASSED} *\]?|\| PASS \||\.\.\. pass(?:ed)?)$| *\[ *{_PASSED} *\]"
        rf"| +[^:]+: +{_PASSED}(?: \([\d.]+ ?m?s\))?$",
        "checking for error in libc... no",
    ),
    # The titles of tests and tasks, which are printed before it is known how they end.
    notice(
        r" *(?:Feature|Scenario(?: Outline)?): | +(?:Given|When|Then|And|But) .* # \S+:\d+$"
        r"|(?:TASK|PLAY|RUNNING HANDLER) \[| +\* (?:test|doctest|property) .*\[L#\d+\]$"
        r"| *\S.* \| +\d+ +\d+ +[\dm.]+s$",
        "  Scenario: Reporting an error",
    ),
    # Maven passes on the output of the tools that it runs as mere information.
    vague(
        2,
        r"\[INFO\] +(?:FAIL|ERROR|●|✕|not ok |\w*Error:|.*: error|.* FAILED$)",
        "[INFO] TypeError: total is not a function",
    ),
    warning(
        r"\s*(?:\[WARN(?:ING)?\] )?"
        + PLACE
        + r":(?: (?i:warning)\b|\[\d)|\S+: WARNING: |WARNING(?::| +-) ",
        "docs/index.rst:9: WARNING: undefined label: 'usage'",
    ),
    warning(r" +\d+:\d+ +warning +\S", "  9:5  warning  'total' is never used  no-unused-vars"),
    notice(
        r"\W*(?i:warn(?:ing)?|note|hint|help|info|debug|notice|deprecat\w+)\b|\s*\S+ \w*Warning: "
        r"|\s*(?:# Subtest:|▶|std(?:err|out) \|) |\[ERROR\]$"
        r"|(?:\[[^\]]*\] +){1,3}\[?(?:INFO|DEBUG|TRACE|WARN|WARNING)\b|[IW]\d{4} \d\d:"
        r"|(?:time=\"[^\"]*\" |ts?=\S+ )?level=(?:info|debug|trace|warn)|[\d:,]+ \|-(?:INFO|WARN) "
        r"|\s*\S+ ?: (?:note|warning)\b|(?:\S+ +){0,3}[\[(]?\d[\d:.,TZ/+-]+[\])]? +(?:\S+ +){0,2}"
        r"\[?(?:INFO|DEBUG|TRACE|WARN|WARNING)\b",
        "warning: could not find a licence file",
    ),
    ERROR_NAMES,
    # These would be the same whatever had failed.
    follows(
        r"(?i:\W*(?:(?:error|fatal|failed)\W+)?(?:(?:some|the|one or more|unit|\d+) )*"
        r"(?:(?:build|tests?|testing|checks?|jobs?|command|step|lint|script|process|task) )?"
        rf"(?:has |have )?(?:failed|(?:failed with |with )?{_EXIT}\W*\d+|rake aborted"
        r"|aborting)\W*$)",
        "Error: some tests failed!",
        weight=-1,
    ),
    vague(
        -1,
        rf".*(?i:{_EXIT})\W*[1-9]",
        "subprocess.CalledProcessError: Command 'make docs' returned non-zero exit status 2.",
    ),
    vague(
        3,
        rf"(?:│ |\*\*)?{_LABEL}:.*[^:]$",
        "│ Error: Unsupported argument\n│   on main.tf line 9\n│ No total is expected here.",
        _DETAILS,
    ),
    THROWN,
    vague(
        3,
        rf"\s*(?:Uncaught |Exception in thread \".*\" |E +)?{_THROWN}(?: \[\w+\])?"
        rf"(?::|$| at \S+:\d+$)|\*\* \(\w|.* \({_THROWN}\)$",
        'Exception in thread "main" java.lang.IllegalStateException: no schema',
    ),
    vague(3, r"! [A-Z]", "! Undefined control sequence.\nl.9 \\total", Body(1, within=r"l\.\d")),
    # A verdict beside a name, with the reason below it.
    vague(
        3,
        r" *(?:✗|✘|✖|❌|×|⨯|FAIL(?:ED)? ) *\S.*[^:]$|\W*\w.*(?:: +|\.\.\. ?)(?:FAIL(?:ED)?|fail)$",
        "adds ... fail\n    2 is not 3",
        _DETAILS._replace(indented=True),
    ),
    vague(
        3,
        rf"\W*(?:[\w./\\+-]+:? )?{_LABEL}(?:[:!\]]| -)|\s*(?:✗|✘|✖|❌|×|⨯)|npm (?:ERR!|error) "
        r"|.*(?:: command not found|: not found$|: No such file or directory|: Permission denied)",
        "deploy: error: the bucket is not set",
    ),
    # Linters end a line with the name of their rule.
    lint(
        r"\s*" + PLACE + r": .* (?:\[[a-z][\w/+-]*\](?: \[\d\])?|\([a-z@]\w*[/-][\w/-]+\))$",
        "src/sum.js:9:5: 'total' is not defined. (no-undef)",
    ),
    GO_LOG,
    notice(r"\s+\w+_test\.go:\d+: ", "    sum_test.go:9: Starting the server"),
    vague(2, r"\s*" + PLACE + r":(?: \S|[A-Z])", "notes.txt:9:5: two spaces after a full stop"),
    vague(2, r"\s*" + PATH + r" ?\((?P<line>\d+),\d+\): [A-Z]", "sum.ts (9,5): Total is no text."),
    vague(
        2,
        r"\W*(?:[\w./-]+: )?(?:[Ee]rror|ERROR|FATAL|Failed|FAILED|FAIL|Cannot|Can't|Could not"
        r"|Couldn't|Unable to|Caused by)\b|.*(?:\bFAIL(?:ED)?\]?$|❌)",
        "Could not open the index",
    ),
    vague(
        1,
        r".*(?:\b(?:ERROR|FATAL|FAIL(?:ED|URE)?|CRITICAL|SEVERE)\b|(?:Error|Exception|error|failed):)",
        "step 3 FAILED after a while",
    ),
    vague(
        1,
        r"\W*(?i:(?:but )?(?:got|actual|received): +\S|got .*, want|expected.* but (?:got|was))",
        "  but got: 2",
    ),
    vague(1, r"[^\s#].* at \S+\.(?:p[lm]|t) line \d+[.,]", "no such key at lib/Sum.pm line 9."),
    # Only a faint word of trouble is in these, and they say that the tool goes on.
    notice(
        r"\W*(?:Skipping|Ignoring|Checking for|Using legacy|Starting a Gradle Daemon)\b"
        r"|\w+[ :]warning\b|\S+ skipped -- |.*(?:[Ff]alling back|[Dd]efaulting) to ",
        "Skipping the GPU tests, as this platform is not supported",
    ),
    TITLE,
    vague(0, rf"(?:.*[\s(\[])?(?i:{_TROUBLE})(?:[\s:,!)\]]|\.(?:\s|$)|$)", "the index is invalid"),
)
