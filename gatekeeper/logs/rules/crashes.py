"""Processes that die: signals, sanitizers, failed assertions, and memory that ran out."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    PLACE,
    Body,
    Role,
    Rule,
    Shape,
    ending,
    failed_test,
    follows,
    keywords,
    notice,
)

KEYWORDS = keywords(
    "Sanitizer|DATA RACE|Segmentation|core dumped|Killed|SIGSEGV|SIGABRT|SIGKILL|SIGBUS|SIGILL",
    "terminate called|Abort trap|ly lost in|+ Timeout +|OOMKilled|has overflowed|exhausted",
    "#  SIG|#  EXCEPTION_|irect leak of|Timeout (|uninitialised|destination overlap",
    any_case="out of memory",
)

_PYTHON_STACKS = Body(
    most=2000, shape=Shape.TRACE, within=r"\s|(?:Current t|T)hread ", begins="Current thread"
)

RULES = (
    failed_test(
        r"(?P<message>(?:Direct|Indirect) leak) of \d+ byte",
        "Direct leak of 36 byte(s) in 1 object(s) allocated from:\n    #0 0x4f in take pool.c:9",
        Body(shape=Shape.TRACE, indented=True),
    ),
    follows(
        r"==\d+==ERROR: LeakSanitizer: detected|SUMMARY: \w+Sanitizer: \d+ byte\(s\) leaked",
        "SUMMARY: AddressSanitizer: 36 byte(s) leaked in 1 allocation(s).",
    ),
    ending(
        Kind.TEST,
        r"(?:==\d+== ?(?:ERROR|WARNING)|WARNING): (?P<message>(?:\w+Sanitizer|libFuzzer): [\w -]+?)"
        r"(?: on | after | \(|:|$)",
        "==12==ERROR: AddressSanitizer: SEGV on unknown address\n    #0 0x4f in take pool.c:9",
        Body(
            most=600,
            shape=Shape.TRACE,
            until=r"={18}|==\d+== ?(?:ABORTING|ERROR)|Shadow bytes|MS: ",
            skip=r"SUMMARY: |\w+Sanitizer can not|==\d+==The signal",
        ),
    ),
    ending(
        Kind.TEST,
        r"SUMMARY: \w+Sanitizer: ",
        "SUMMARY: AddressSanitizer: heap-use-after-free src/pool.c:9 in take",
    ),
    failed_test(
        PLACE + r": runtime error: ", "src/sum.c:9:12: runtime error: signed integer overflow"
    ),
    failed_test(
        r"WARNING: DATA RACE",
        "WARNING: DATA RACE\nRead at 0x00c000012345 by goroutine 9:\n  app.take()",
        Body(until=r"Goroutine \d|={18}", pick=r"  \S", skip="."),
    ),
    failed_test(
        r"==\d+== (?:.* are )?(?P<message>(?:Invalid (?:read|write|free)|Mismatched free"
        r"|Conditional jump|Use of uninitialised|Syscall param).*|Source and destination overlap"
        r"|(?:definite|possib|indirect)ly lost in)",
        "==12== Invalid read of size 4\n==12==    at 0x401136: take (pool.c:9)",
        Body(shape=Shape.TRACE, within=r"==\d+==  "),
    ),
    notice(
        r"==\d+== (?:\w+, a .* detector|For (?:lists|counts) of|Use --track|ERROR SUMMARY: 0 )",
        "==12== Memcheck, a memory error detector",
    ),
    ending(
        Kind.TEST,
        r".*(?P<message>Fatal Python error: .*)|Windows fatal exception: ",
        "Fatal Python error: Segmentation fault\n\n"
        "Current thread 0x00007f00 (most recent call first):\n"
        '  File "ops.py", line 9 in conv',
        _PYTHON_STACKS,
    ),
    ending(
        Kind.TEST,
        r"panic: |fatal error: (?:all goroutines|concurrent map|runtime:|stack overflow)",
        "panic: runtime error: index out of range [3] with length 3",
        Body(
            shape=Shape.TRACE,
            pick=r"\t",
            skip=r"\[signal ",
            within=r"\s|\[signal |goroutine \d|created by |\S+\(.*\)$",
        ),
    ),
    ending(
        Kind.TEST,
        r"\s*thread '.*' (?:\(\d+\) )?has overflowed",
        "thread 'sums::adds' has overflowed its stack",
    ),
    ending(
        Kind.TEST,
        r"terminate called ",
        "terminate called after throwing an instance of 'std::out_of_range'\n  what():  at",
        Body(most=1, indented=True),
    ),
    ending(
        Kind.TEST, r".*: Assertion [`'].*' failed", "app: sum.c:9: sum: Assertion `n > 0' failed."
    ),
    ending(
        Kind.TEST,
        r"F\d{4,8} [\d:.]+ +\w+ " + PLACE + r"\] (?P<message>.*)",
        "F0301 10:00:00.123456 4242 sum.cc:9] Check failed: n > 0",
        Body(shape=Shape.TRACE, within=r"\*\*\* Check failure| +@ ", skip="."),
    ),
    Rule(
        r"\s*thread '.*' (?:\(\d+\) )?panicked at",
        "thread 'main' panicked at src/main.rs:9:5:\nno such key",
        Role.FAILURE,
        body=Body(until=r"note: |stack backtrace|test |\s*thread '|FAILED$|ok$|error: "),
    ),
    ending(
        Kind.UNKNOWN,
        r".*(?:JavaScript heap out of memory|Out of memory: Kill|OOMKilled|virtual memory exhausted"
        r"|Killed signal terminated program|\d+ Killed\b|Cannot allocate memory)|Killed$",
        "run.sh: line 4:  4242 Killed                  python train.py",
    ),
    ending(
        Kind.UNKNOWN,
        r"(?:.*\d+ )?(?:Segmentation fault|Bus error|Illegal instruction|Abort trap"
        r"|Floating point exception)\b"
        r"|.*\(core dumped\)|.*\(signal: \d+, SIG|# +(?:SIG[A-Z]+|EXCEPTION_\w+) \(0x",
        "run.sh: line 4:  4242 Segmentation fault      (core dumped) ./sums",
    ),
    # pytest-timeout prints the same line again below the stacks.
    ending(
        Kind.TIMEOUT,
        r".*\+ (?P<message>Timeout) \++$",
        "+++++++++ Timeout +++++++++\n~~~ Stack of MainThread (1234) ~~~",
        _PYTHON_STACKS._replace(
            within=None, until=r"\++ Timeout|[-=_]{5}", requires="~+ ", begins="~+ Stack of Main"
        ),
    ),
    ending(
        Kind.TIMEOUT,
        r".*(?P<message>Timeout) \(\d+:\d\d:[\d.]+\)!$",
        'Timeout (0:05:00)!\nThread 0x7f (most recent call first):\n  File "a.py", line 9 in wait',
        _PYTHON_STACKS,
    ),
)
