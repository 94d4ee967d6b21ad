"""For tools that have no rules: lines that look like errors, and look-alikes that are none."""

from gatekeeper.logs.rules.rule import PLACE, notice, vague, warning

KEYWORDS = (
    "(?i)error", "(?i)fail", "(?i)fatal", "Exception", "EXCEPTION", "(?i)panic", "(?i)cannot ", "(?i)can't ", "(?i)could not ",
    "(?i)couldn't ", "(?i)unable to", "(?i)not found", "(?i)no such ", "(?i)denied", "(?i)timed out", "(?i)invalid ", "(?i)aborted",
    "(?i)aborting", "(?i)expected", "(?i)mismatch", "(?i)missing ", "(?i)does not (?:exist|match)", "❌", "CRITICAL", "SEVERE",
    "(?i): warning", r"[a-z]:[0-9]+:[0-9]+: ",
)  # fmt: skip

_THROWN = r"(?:[a-zA-Z_][\w$]*(?:\.|::))*(?:[A-Z][\w$]*)?(?:Error|Exception|Failure|Fault)"
_TROUBLE = (
    r"errors?|fail(?:s|ed|ure|ures|ing)?|fatal|exception|panic(?:ked)?|cannot|can't|could not|couldn't|unable to"
    r"|not found|no such|denied|timed out|invalid|abort(?:ed|ing)|(?:un)?expected|mismatch|missing"
    r"|does not (?:exist|match)"
)

RULES = (
    notice(
        r"\s+at \S|\s*\.\.\. \d+ more|\s*(?:> *)?\d* +\| |\s+from \S+:\d+|\s*#\d+ +0x|\s+# \S+:\d+",
        "\tat app.Errors.fail(Errors.java:9)",
    ),
    notice(
        r"\s*(?:\[INFO\] )?(?:Download(?:ing|ed)|Compiling|Checking|Installing|Collecting|Fetching|Unpacking|Using"
        r"|Setting up|Selecting|Preparing to|Requirement already|Successfully|Get:\d+|checking|copying|creating"
        r"|adding|inflating:|byte-compiling|-- (?:Performing|Looking|Check|Installing|Could NOT)|\[ *\d+%\]|\[\d+/\d+\]) ",
        "   Compiling quick-error v2.0.1",
    ),
    warning(
        r"\s*" + PLACE + r": (?i:warning)\b", "docs/index.rst:9: WARNING: undefined label: 'usage'"
    ),
    warning(
        r" +(?P<line>\d+):\d+ +warning +\S", "  9:5  warning  'total' is never used  no-unused-vars"
    ),
    notice(
        r"\W*(?i:warn(?:ing)?|note|hint|help|info|debug|notice|deprecat\w+)\b|.*\b\w*Warning: |\S+: (?:note|warning):"
        r"|.{0,60}[\[ ](?:INFO|DEBUG|TRACE|WARN|WARNING)[\]: ]",
        "warning: could not find a licence file",
    ),
    notice(
        r"(?:[^1-9]*|.*\bpassed,? )(?:\b(?:0|[Nn]o|without) (?i:errors?|fail\w*)|(?i:errors?|fail\w*) ?[:=] *0\b)[^1-9]*$",
        "Finished with no errors",
    ),
    vague(
        3,
        rf"\s*(?:Caused by: |Uncaught |Exception in thread \".*\" |E +|\*\* \()?{_THROWN}(?: \[\w+\])?(?::|$|\))",
        "ModuleNotFoundError: No module named 'lz4'",
    ),
    vague(
        3,
        r"\W{0,4}(?:[\w./\\+-]+:? )?\[?(?i:error|fatal(?: error)?|err!|failed|failure|fail|severe|critical)(?:\[\w+\])?(?:[:!\]]| -)"
        r"|\s*(?:✗|✘|✖|❌)|.*(?:: command not found|: not found$|: No such file or directory|: Permission denied)",
        "deploy: error: the bucket is not set",
    ),
    vague(2, r"\s*" + PLACE + r": \S", "notes.txt:9:5: two spaces after a full stop"),
    vague(
        2,
        r"\W{0,4}(?:Error|ERROR|FATAL|Failed|FAILED|FAIL|Cannot|Can't|Could not|Unable to)\b",
        "Could not open the index",
    ),
    vague(
        1,
        rf".*(?:\b(?:ERROR|FATAL|FAILED|FAIL|CRITICAL|SEVERE)\b|\b{_THROWN}: |(?i:\b(?:error|failed):))",
        "step 3 FAILED",
    ),
    vague(0, rf"(?:.*[\s(\[])?(?i:{_TROUBLE})(?:[\s:,!)\]]|\.(?:\s|$)|$)", "the index is invalid"),
)
