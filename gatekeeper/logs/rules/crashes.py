"""Processes that die: signals, sanitizers, failed assertions, and memory that ran out."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import PLACE, Body, Role, Rule, ending, failed_test, keywords

KEYWORDS = keywords(
    "Sanitizer|DATA RACE|Segmentation|core dumped|Killed|SIGSEGV|SIGABRT|SIGKILL|SIGBUS|SIGILL",
    "terminate called|Abort trap|definitely lost|+ Timeout +|OOMKilled|has overflowed|exhausted",
    "#  SIG|#  EXCEPTION_",
    any_case="out of memory",
)

RULES = (
    ending(
        Kind.TEST,
        r"SUMMARY: \w+Sanitizer: ",
        "SUMMARY: AddressSanitizer: heap-use-after-free src/pool.c:9 in take",
    ),
    failed_test(
        PLACE + r": runtime error: ", "src/sum.c:9:12: runtime error: signed integer overflow"
    ),
    failed_test(
        r"WARNING: DATA RACE|==\d+== (?:Invalid (?:read|write|free)|.* are definitely lost in)",
        "==12== Invalid read of size 4\n==12==    at 0x401136: take (pool.c:9)",
        Body(most=2),
    ),
    ending(
        Kind.TEST,
        r".*Fatal Python error: |Windows fatal exception: ",
        "Fatal Python error: Segmentation fault\n\n"
        "Current thread 0x00007f00 (most recent call first):\n"
        '  File "ops.py", line 9 in conv',
        Body(
            most=200,
            within=r"\s|(?:Current t|T)hread ",
            begins="Current thread",
            pick=r"\s+File .* in test",
        ),
    ),
    ending(
        Kind.TEST,
        r"panic: |fatal error: (?:all goroutines|concurrent map|runtime:|stack overflow)",
        "panic: runtime error: index out of range [3] with length 3",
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
    Rule(
        r"\s*thread '.*' (?:\(\d+\) )?(?:panicked at|has overflowed)",
        "thread 'main' panicked at src/main.rs:9:5:\nno such key",
        Role.FAILURE,
        body=Body(most=3, until=r"note: |stack backtrace|test "),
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
    ending(Kind.TIMEOUT, r".*\++ Timeout \++$", "+++++++++ Timeout +++++++++"),
)
