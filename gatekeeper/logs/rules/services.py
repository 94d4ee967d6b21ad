"""What CI services and shells themselves print."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    OVERRIDING,
    Body,
    Signal,
    ending,
    failed_test,
    follows,
    infra,
    keywords,
    notice,
    stopped,
)

KEYWORDS = keywords(
    "##[error|exit code|xited with|Timeout of|UNSTABLE",
    "anceled|ancelled|anceling|ancelling|ancellation|exceeded|No output has"
    "|Too long with|ran longer",
    "shutdown signal|lost communication|stopped hearing|not acquired|Aborted by|RetryHelper",
    "agent lost|went offline|termination of the|not started because|not running because",
    " && |--bail|fail-fast|failfast|--stop-on",
)

RULES = (
    # Dart's reporter for Actions.
    failed_test(
        r"##\[group\]❌ (?P<test>.*) \(failed\)$",
        "##[group]❌ test/sum_test.dart: adds (failed)\nExpected: <3>\n##[endgroup]",
        Body(until=r"##\[", ends_with_stack=True),
    ),
    notice(r"##\[|\[command\]|travis_|\[Pipeline\] |::(?:debug|group|warning)", "##[debug]error=0"),
    notice(
        r"[$+>] (?P<command>[\w./].*(?: && |bail|-fast|--stop-on).*)",
        "> mocha --bail test/",
        Signal.COMMAND,
    ),
    notice(r"\$ \S|\+{1,2} (?:[a-z./\[(:-]|\w+=)", "+ echo 'error: no tag'"),
    notice(r"(?:Description|Help) +: ", "Description  : Fail the build on errors"),
    notice(
        r"Node\.js \d+ actions are deprecated|The `[\w-]+` command is deprecated",
        "The `set-output` command is deprecated and will soon be an error",
    ),
    ending(
        Kind.TIMEOUT,
        r".*(?:exceeded the maximum (?:execution time|time limit)|ran longer than the maximum time)"
        r"|The (?:action|task) .*has timed out|No output has been received in"
        r"|Too long with no output"
        r"|Build timed out|Timeout has been exceeded|Cancelling nested steps due to timeout"
        r"|(?:Error: )?(?:Final attempt failed\. )?Timeout of \d+ms hit",
        "The job has exceeded the maximum execution time of 45m0s",
    ),
    ending(
        Kind.UNKNOWN,
        r"The (?:log length has exceeded|job exceeded the maximum log length)",
        "The job exceeded the maximum log length, and has been terminated.",
    ),
    infra(
        r".*(?:runner has received a shutdown signal|lost communication with the server"
        r"|[Ww]e stopped hearing from agent|was not acquired by Runner"
        r"|hosted runner encountered an error|agent request is not running because"
        r"|Exited with status -1 \(agent lost\)|Agent went offline during the build"
        r"|hudson\.remoting\.(?:ChannelClosed|RequestAborted)Exception"
        r"|Unexpected termination of the channel|job was not started because)",
        "The runner has received a shutdown signal.",
        weight=OVERRIDING,
    ),
    ending(
        Kind.CANCELLED,
        r"Canceling since a higher priority|The strategy configuration was canceled"
        r"|The (?:[Oo]peration|job|run|build) (?:was|will be) cancell?ed|Aborted by \S"
        r"|Build was cancell?ed|# Received cancellation signal",
        "The operation was canceled.",
    ),
    notice(
        r".*\" failed\. Retrying, \d of|Attempt \d+ failed\. Reason: |RetryHelper encountered",
        "Attempt 1 failed. Reason: Child_process exited with error code 1",
        Signal.RESTARTED,
    ),
    stopped(
        r"Stage \".*\" skipped due to earlier failure",
        'Stage "Test" skipped due to earlier failure(s)',
    ),
    follows(
        r"(?:Error: )?Process completed with exit code (?:124|13\d|143)\.",
        "Process completed with exit code 137.",
        Signal.STOPPED,
    ),
    follows(
        r"Executing the custom container implementation failed"
        r"|(?:Error: )+failed to run script step",
        "Executing the custom container implementation failed.",
    ),
    follows(
        r"(?:Error: )?Process completed with exit code"
        r"|(?:Bash|PowerShell|Cmd\.exe) exited with code"
        r"|Script failed with exit code|Exited with code |ERROR: script returned exit code"
        r"|(?:🚨 )?Error: The command (?:exited with status|was interrupted)|user command error: "
        r"|.*\" (?:failed and )?exited with [1-9]|Done\. Your build exited with [1-9]"
        r"|.*\" failed \d+ times\.$|Finished: (?:FAILURE|UNSTABLE)"
        r"|Build step '.*' (?:marked build as|changed build result)|ERROR: Job failed: exit"
        r"|(?:Error: )?(?:The process|Process) '.*' failed with exit code"
        r"|(?:Error: )?Final attempt failed\. Child_process exited",
        "Process completed with exit code 2.",
    ),
    notice(
        r".*\" exited with 0|Done\. Your build exited with 0", 'The command "make" exited with 0.'
    ),
)
