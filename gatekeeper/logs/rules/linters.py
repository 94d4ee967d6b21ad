"""Linters, type checkers and formatters. They come before compilers, whose errors look alike."""

# The look-alike characters are the ones that tools print.
# ruff: noqa: RUF001

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    PATH,
    PLACE,
    Body,
    Role,
    Rule,
    Shape,
    Signal,
    follows,
    keywords,
    lint,
    notice,
    sums_up,
)

KEYWORDS = keywords(
    "━\n|━\r|━\x1b|╭─[|,-[| ==> |[warn] |warn\x1b[39m] |Diff in |diff --git|+++ | --> "
    "|-->\x1b|--> \x1b| MD0|too many warnings",
    "\nIn |Z In |mIn |^ SC§|- SC§| [SC§|╭▸|: Warning: |: Suggestion: |] [§]|, col §",
    ": [E|: [W|: (E§|: (W§|: [C|style issues|: C: |: W: ",
    any_case="would reformat|treated as error|in strict mode",
)

_PYTHON_PLACE = r"(?P<path>[^\s:]+\.pyi?):(?P<line>\d+)(?::\d+)*:?"
_SHELLCHECK = r"\s*\^-*\^? SC\d+"

RULES = (
    lint(
        PATH
        + r"(?::(?P<line>\d+):\d+)? (?:lint/\S+|format|parse|organizeImports|assist/\S+) .*━━━",
        "src/sum.ts:9:5 lint/style/useConst ━━━━━━\n\n  × This let is never reassigned.",
        Body(most=1, closed=True, within=" +(?:×|✖) ", requires=" +(?:×|✖) "),
    ),
    lint(
        r" *(?:╭─|,-)\[" + PLACE + r"\]$",
        "  × eslint(no-debugger): not allowed\n   ╭─[src/sum.js:9:1]",
        Body(most=1, before=True, closed=True, shape=Shape.POINTER, requires=" *(?:×|x) "),
    ),
    # mypy indents the notes that detail an error. Its other notes come once a run.
    lint(
        rf"{_PYTHON_PLACE} error:",
        "src/sum.py:9: error: Incompatible return value type  [return-value]",
        Body(most=20, within=r"\S+ note: ", pick=r"\S+ note:  "),
    ),
    lint(rf"{_PYTHON_PLACE} \[?[A-Z]{{1,4}}\d{{3,4}}\b", "src/sum.py:9:1: F401 'os' is unused"),
    lint(r" +" + PLACE + r" - error: ", '  /src/sum.py:9:5 - error: "total" is not defined'),
    lint(
        r" *(?:-->|╭▸) " + PLACE + "$",
        "F401 [*] `os` imported but unused\n --> src/sum.py:1:8",
        Body(most=1, before=True, closed=True, shape=Shape.POINTER, unless=r"warning|note|help|\s"),
    ),
    lint(
        r" +(?P<line>\d+):\d+ +(?:error|✖) +\S",
        "/src/sum.js\n  9:5  error  'total' is not defined  no-undef",
        Body(shape=Shape.UNDER_FILE),
    ),
    lint(
        r" +✖ +(?P<line>\d+):\d+ +\S",
        "src/sum.js\n  ✖  9:5  total is not defined.  no-undef",
        Body(shape=Shape.UNDER_FILE),
    ),
    lint(PLACE + r": [CWEF]: ", "lib/sum.rb:9:5: C: Style/Not: Use ! instead of not."),
    lint(
        r"(?P<path>[^\s:]+\.go):(?P<line>\d+)(?::\d+)?: .* \([a-zA-Z0-9]+\)$",
        "sum.go:9:2: ineffectual assignment to total (ineffassign)",
    ),
    lint(
        PLACE + r": error: .*(?:\[-Wclang-format|,-warnings-as-errors\]|\[SC\d+\])",
        "sum.cc:9:5: error: code should be clang-formatted [-Wclang-format-violations]",
    ),
    lint(
        r"(?:\[ant:checkstyle\] )?\[ERROR\] "
        + PATH
        + r":\[?(?P<line>\d+).*(?:\[[A-Z]\w+\]$|\] \(\w+\) \w+: )",
        "[ERROR] /src/Sum.java:9:5: Missing a Javadoc comment. [JavadocMethod]",
    ),
    lint(
        r"(?:[Ww]ould reformat:?|\[warn\]|Diff in|ERROR:) "
        + PATH
        + r"(?:$|:(?P<line>\d+):$| at line| Imports are)",
        "would reformat src/sum.py",
    ),
    lint(PLACE + r":? (?:\d+: )?(?:error )?MD\d+/", "README.md:9:81 MD013/line-length Line length"),
    lint(r" {4}(?P<path>\S+\.lua):(?P<line>\d+):\d+: ", "    sum.lua:9:5: unused variable total"),
    lint(PLACE + r": \S+ ==> \S", "README.md:9: teh ==> the"),
    lint(
        r"In (?P<path>\S.*) line (?P<line>\d+):$",
        "In ci.sh line 9:\necho $1\n     ^-- SC2086 (info): Double quote to prevent globbing.",
        Body(most=20, until=r"In \S.* line \d+:$", requires=_SHELLCHECK, pick=_SHELLCHECK),
    ),
    lint(
        r"(?P<path>\S+\.l?hs):\(?(?P<line>\d+)[\d:,()-]+: (?:Warning|Suggestion|Error): ",
        "Sum.hs:9:5-7: Suggestion: Redundant bracket\nFound:\n  (x)\nPerhaps:\n  x",
        Body(within=r"Found:?$|Perhaps|Why not|\s", requires="Found"),
    ),
    lint(
        r"== \[(?P<path>.*)\] FAIL$",
        "== [sums.sql] FAIL\nL:   9 | P:   5 | CP01 | Keywords must be upper case.",
        Body(within=r"L: |\s+\| "),
    ),
    lint(
        PATH + r": line (?P<line>\d+), col \d+, [^W]", "sum.js: line 9, col 5, Missing semicolon."
    ),
    lint(_SHELLCHECK, "     ^-- SC2086 (info): Double quote to prevent globbing."),
    # Whatever the linter, a place and then the level or the code of one of its rules.
    lint(
        PLACE + r"(?:: (?:\[error\] |error - |\([EW]\d+\) |.* \[SC\d+\]$)"
        r"|(?:,\d+)?: \[[CEW]\d{4}\] | - Unknown word )",
        "ci.yml:9:5: [error] too many spaces after colon (colons)",
    ),
    lint(
        r"(?P<line>\d+):\d+ \[[a-z-]+\] \S",
        "##[group]ci.yml\n##[error]9:5 [colons] too many spaces after colon",
        Body(shape=Shape.UNDER_FILE),
    ),
    lint(
        r"ERROR: (?:\(\S+\) )?" + PATH + r"(?:\[|:)(?P<line>\d+)[,:]",
        "ERROR: src/sum.ts[9, 5]: Missing semicolon",
    ),
    lint(
        r" *(?P<line>\d+) \| ERROR +\| ",
        " 9 | ERROR | [x] Expected 1 space after comma",
        Body(shape=Shape.UNDER_FILE),
    ),
    lint(
        r"\S.*\.{3,}Failed$",
        "trim trailing whitespace.......Failed\n- hook id: trailing-whitespace\nFixing README.md",
        Body(
            most=40,
            until=r"\S.*\.{3,}(?:\(.*\))?(?:Passed|Skipped)$|pre-commit hook|All changes made",
            yields=True,
        ),
        weight=-1,
    ),
    lint(
        r"diff --git a/(?P<path>\S+)",
        "diff --git a/sum.py b/sum.py\n@@ -1 +1 @@\n-x=1\n+x = 1",
        Body(within=r"[ +@\\-]|index |(?:new|old|deleted) ", pick=r"[+-]"),
        weight=-2,
    ),
    Rule(
        r"\+\+\+ (?P<path>[^\s=]+)(?:\t.*)?$",
        "--- want.txt\n+++ sums.txt\n@@ -1 +1 @@\n-3\n+2",
        Role.FAILURE,
        body=Body(within=r"[ +@\\-]", until="--- ", pick="[+-]", requires="@@ "),
        weight=-2,
    ),
    notice(
        r".*(?:[Ww]arnings? (?:being |are )?treated as errors?|too many warnings"
        r"|warnings found and -Werror|warnings? in strict mode|--warnings-as-errors option)",
        "cc1: all warnings being treated as errors",
        Signal.WARNINGS_ARE_ERRORS,
    ),
    sums_up(
        Kind.LINT,
        r"Found [1-9]\d* errors?|✖ \d+ problems? \([1-9]|[1-9]\d* errors?, \d+ warnings?|Oh no! "
        r"|\d+ files? would be reformatted"
        r"|(?:\[warn\] )?Code style issues|issues found$|FOUND [1-9]\d* ERRORS?"
        r"|Total errors found: [1-9]"
        r"|CSpell: Files checked: \d+, Issues found: [1-9]",
        "Found 2 errors in 1 file (checked 9 source files)",
    ),
    follows(
        r"✖ \d+ problems?|\d+ files inspected| +\d+ errors? and \d+ warnings? potentially",
        "✖ 2 problems (0 errors, 2 warnings)",
    ),
)
