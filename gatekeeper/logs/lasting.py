"""What stays of a failure's text from run to run: no times, ids, addresses or line numbers.

Other numbers stay, as "expected 2, got 3" and "expected 2, got 4" are different errors.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from unicodedata import normalize

from gatekeeper.logs.search import Sieve

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = r"(?:\d\d[:_-]\d\d[:_-]\d\d(?:[.,_]\d+)?|\d\d:\d\d)(?:Z| ?[+-]\d\d:?\d\d)?"
_TIME_UNIT = r"(?:(?:[num]|µ|μ)?s|m?secs?|(?:milli|micro|nano)?seconds?|millis|mins?|minutes?)"
_DURATION = rf"(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?{_TIME_UNIT}"
_TEMPORARY = r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm|/_temp|/Temp)/[^\s/'\":]+"
_POD_LETTER = r"[b-df-hj-np-tv-z2-9]"
_QUOTED = r"'[^']*'"
_COMPILED = r"\.(?:[ch](?:c|pp|xx)?|cuh?|cs|fs|vb|tsx?|java|kt)"
_COUNTER = (
    r"(?:\w+_|local|remote)?port\"?|[pt]id|\w+_id|process|thread|worker|goroutine|seed|attempt"
)
# Without a space or sign before its number, such a word is a name, as in `col1`.
_SPACED_COUNTER = r"lines?|col|column|id|job"
# What objects print of the clock. Without a fraction of a second, such a date is a test's own.
_NOW = (
    r"datetime\((?:\d+, ){6}\d+|time\.Date\(\d+, time\.\w+(?:, \d+){4}, [1-9]\d*"
    r"|timedelta\((?:seconds=\d+, )?microseconds=\d+| m=[+-]\d+\.\d+|\bwhen=\d+\.\d+"
    r"|\bPT(?:\d+[HM])*\d+\.\d+S\b"
)
# Where Actions, Azure, Travis, Jenkins, CircleCI and Buildkite check a project out.
_WORKSPACE = (
    r"(?:[A-Za-z]:)?(?:/[\w.@-]+)*?/(?:(?:_work|work|__w|a)/\d+/[sab]"
    r"|(?:runner/work|_work|__w|travis/build)/[\w.-]+/[\w.-]+|workspace(?:/[\w.@%-]+)?"
    r"|circleci/[\w.-]+|buildkite[\w-]*/builds/[\w.-]+/[\w.-]+/[\w.-]+)/|[A-Z]:/a/[\w.-]+/[\w.-]+/"
)
# The checkout itself, where its place leaves no doubt of that.
_CHECKOUT = (
    r"(?:/[\w.@-]+)*/(?:(?:_work|__w)/\d+/s|(?:runner/work|_work|__w|travis/build)/[\w.-]+/[\w-]+)"
)
# Runner images take up a language's patch releases from week to week.
_TOOLCHAIN = (
    r"(?:hostedtoolcache/(?:windows/)?[\w-]+/|rvm/\w+/ruby-|nvm/versions/node/v|env/versions/"
    r"|/opt/python/|/Cellar/[\w@.-]+/)"
)


def _hex_id(match: re.Match[str]) -> str:
    """A hash has both digits and letters; a word or a plain number stays."""
    return match[0] if match[2].isdigit() or match[2].isalpha() else f"{match[1]}ID{match[3]}"


def _sorted_set(match: re.Match[str]) -> str:
    """Python prints a set of strings in another order each time that it runs."""
    return f"{{{', '.join(sorted(re.findall(_QUOTED, match[1])))}}}"


_VOLATILE: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (_TEMPORARY + r"(?:/pytest-\d+(?:/popen-gw\d+)?|/\w{20,}/T/[^\s/'\":]+)?", "/TMP"),
    (rf"(^|[\s'\"(\[=:,`<]|file://)(?:{_WORKSPACE})", r"\1"),
    (rf"(^|[^\w./@-]|file://){_CHECKOUT}($|[^\w./-])", r"\1.\2"),
    (rf"({_TOOLCHAIN}\d+\.\d+)\.[\w.+-]+", r"\1"),
    (r"\b(?:tmp|temp|cc)[a-zA-Z0-9_]{6,8}(\.o\b|/)", r"TMP\1"),
    (r"(\.mesonpy-|\.tmp)\w{6,8}\b|\b(tmp)[a-z0-9_]{8}\b", r"\1\2"),
    # Ruby's temporary files, and the kernels that PyTorch compiles.
    (r"20\d{6}-\d+-[a-z0-9]{5,7}\b|/[a-z2-7]{2}/[a-z][a-z2-7]{51}\b", "ID"),
    (rf"-{_POD_LETTER}{{8,10}}-{_POD_LETTER}{{5}}\b", "-ID"),
    (r"[0-9a-fA-F]{8}(?:[-_][0-9a-fA-F]{4}){3}[-_][0-9a-fA-F]{12}", "ID"),
    # What follows the time in a file's name is there to make it unique.
    (r"\d{4}-\d\d-\d\d[T_]\d\d-?\d\d-?\d\d-[\w-]+(\.[a-z])", r"T\1"),
    (rf"20\d\d[01]\d[0-3]\d[T_-][0-2]\d{{5}}Z?|{_NOW}", "T"),
    (rf"\d{{4}}[-/]\d\d[-/]\d\d(?:[T _]{_CLOCK})?", "T"),
    (rf"\b(?:\w\w\w,? )?(?:\d\d?[ /-]{_MONTH}[ /-]\d+|{_MONTH} +\d\d?(?:, \d{{4}})?)\b", "T"),
    (r"\b\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?\b|\[\d\d:\d\d(?:\.\d+)?\]", "T"),
    # Windows' status codes are no addresses.
    (r"\b0x((?:800|887)[0-9a-fA-F]{5}|[cC]000[0-9a-fA-F]{4})\b", r"status\1"),
    (r"\b0x[0-9a-fA-F]{5,}|@[0-9a-f]{5,8}\b|\$\$Lambda[$/]\w*", "ADDRESS"),
    # GoogleTest prints an object as its bytes, pointers included.
    (r"(?:[0-9A-F]{2}-[0-9A-F]{2} ){2}[0-9A-F]{2}-(?:7[0-9A-F]|5[5-9A-F]|6[0-5]) 00-00", "ADDRESS"),
    # What begins with two single digits, as 8.9.7.29 does, is likelier to be a version.
    (
        r"\b(?:\d{2,3}\.\d{1,3}|\d\.\d{2,3}|0\.0)(?:\.\d{1,3}){2}\b(?:(?::|', )\d+)?"
        r"|\b\d(?:\.\d{1,3}){3}(?::|', )\d+|(?:localhost'?,?|\]|::1?)[: ]\d{4,5}\b",
        "HOST",
    ),
    (r" :\d{5}\b", " :PORT"),
    (r"(://[\w.-]+):\d+", r"\1"),
    (r"(\.[A-Za-z]\w{0,9}|Makefile\w*|makefile\w*|<\w+>):\d+(?:[:.-]\d+)*", r"\1"),
    (rf"({_COMPILED}) ?:?[(\[]\d+(?:, ?\d+)*[)\]]|(\.\w+):\[\d+,\d+\]", r"\1\2"),
    (r"(\.lua) @ \d+|(\.[cm]?[jt]sx?|\.s[ac]ss) \d+:\d+(?:-\d+)?", r"\1\2"),
    (r"(\{line,)\d+|(, characters )\d+-\d+|(\.l?hs):\(\d+,\d+\)-\(\d+,\d+\)", r"\1\2\3"),
    # The line numbers beside quoted source.
    (r"(?m:^(?:l\.\d+ |\d+:\d+ \[|[> ]*\d+ │| *L\d+ \||L: *\d+ \| P: *\d+))", ""),
    (r"(error TS\d+: .*\n *)\d+ ", r"\1"),
    (r"(\.(?:tf|hcl) line \d.*\n(?:│)? +)\d+:", r"\1"),
    (r"(\.\w+)(?:#L\d+| ?\(\d+,\d+\)(:))|\b(lines )\d+--?\d+", r"\1\2\3"),
    (r"(?m:^\s*(?:> *\d+ \||\d+ \| ERROR|\d+:\d+ +(?:error|warning|✖)|✖ +\d+:\d+))", ""),
    (r"(pid=\d+) parent=\d+", r"\1"),
    (rf"(?i:\b(?:({_COUNTER})|({_SPACED_COUNTER})[ :=#-])[ :=#-]{{0,3}}\d+)", r"\1\2"),
    (r"==\d+==|\bgw\d+\b|\(node:\d+\)|<\d+\.\d+\.\d+>|^\s*(?:not ok )?\d+\) ", ""),
    (r"\d+ (Segmentation|Killed|Abort|Bus error|Illegal|Floating|Terminated)", r"\1"),
    (r"(thread '[^']*') \(\d+\)", r"\1"),
    # Runners leave out a quick test's time.
    (rf"(?m: [(\[]{_DURATION}[)\]]$)", ""),
    (rf"\b{_DURATION}\b", "DURATION"),
    (r"\b\d+(?:\.\d+)? ?(?:[kKMGT]i?B|[kM]b)\b", "SIZE"),
    (r"(^|\.\.|[^0-9a-zA-Z.])([0-9a-f]{7,}|[0-9A-F]{32})(_|\b)", _hex_id),
    (r"(^|[^\d.])(?:1\d{9}\.\d+|\d{10,})", r"\1ID"),
    # One short hash in thirty has no letter.
    (r"([a-z]-|commit )\d{7,9}\b", r"\1ID"),
    # Names that runners, thread pools and proxies are given.
    (r"\b(?:fv-az\d+-\d+|runnervm\w+|ip(?:-\d{1,3}){4}|travis-job-[\w-]+)", "HOST"),
    (r"\b(pool-|[Ee]xec(?:utor)?[ -]|[Ff]ork-|go-build|\$Proxy|MockitoMock\$)\d\w*", r"\1"),
    (r"(name='Task-|PoolExecutor-|PoolWorker-|(?:Spawn|Fork)Process-|\bfd=)[\d_]+", r"\1"),
    (r"(CGLIB\$\$|ByteBuddy\$|MockitoMock\$)\w+", r"\1"),
    # How far a run had got.
    (r"\[ *\d+%\]|(?m:^\s*[\[(] *\d+ ?/ ?\d+[\])])", ""),
    (r"^(?:[.sSxEFI]*\.[.sSxEFI]*\.|\.)([A-Z\[])|^[\s!#*]*\d+(?:/\d+)? - ([A-Za-z])", r"\1\2"),
    (r"(refs/(?:remotes/)?pull/|/builds/|\b[Bb]uild #|\bPR-)\d+\b", r"\1"),
    (r"\(@INC (?:contains|entries checked): [^)]*\)", ""),
    (r"@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@", "@@"),
    (r"\{('[^'\n]*'(?:, '[^'\n]*')+)\}", _sorted_set),
    (r"(\.gradle\.com|\bge\.[\w.]+)/s/\w+", r"\1"),
)
_PRESENT = Sieve([pattern for pattern, _ in _VOLATILE])
# Addresses, and the line that Playwright and rustdoc put in a test's name.
_NOT_THE_NAME = re.compile(
    r" at 0x[0-9a-fA-F]{6,}|@[0-9a-f]{6,8}\b|:\d+:\d+(?= \u203a)| \(line \d+\)"
)
_IN_WORKSPACE = re.compile(_WORKSPACE)


def lasting(text: str) -> str:
    text = normalize("NFC", text).replace("\\\\", "/").replace("\\", "/")
    for index in _PRESENT.occurring(text):
        text = _replacer(index)(text)
    return " ".join(text.split())


def lasting_name(test: str) -> str:
    """A test's parameters tell it from its siblings, even where they look like dates or sizes."""
    name = _NOT_THE_NAME.sub("", normalize("NFC", test).replace("\N{NO-BREAK SPACE}", " "))
    return relative_path(name) if name.startswith("/") else name


def relative_path(path: str) -> str:
    """The path within the project, where the checkout's place is a usual one."""
    path = path.replace("\\", "/").removeprefix("file://")
    inside = _IN_WORKSPACE.match(path)
    return path[inside.end() :] if inside else path.removeprefix("./")


@cache
def _replacer(index: int) -> Callable[[str], str]:
    pattern, stand_in = _VOLATILE[index]
    return partial(re.compile(pattern, re.ASCII).sub, stand_in)
