"""Runs the git command, which fetches, pushes and lists history."""

import os
import signal
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

from gatekeeper.errors import Unavailable
from gatekeeper.picks.errors import HistoryError
from gatekeeper.picks.text import to_text

TIMEOUT = 900.0
# The others can point git at another repository, or make it print the token.
INHERITED = (
    "GIT_SSL_",
    "GIT_PROXY_SSL_",
    "GIT_EXEC_PATH",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
)
ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_FLUSH": "0",
}
SETTINGS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "credential.helper": ""}


class GitFailed(HistoryError):
    def __init__(self, verb: str, output: str) -> None:
        self.output = output
        lines = output.strip().splitlines() or ["no reason given"]
        causes = (line for line in lines if line.startswith(("fatal:", "error:", "!")))
        self.cause = next(causes, lines[-1]).removeprefix("fatal: ")[:300]
        super().__init__(f"git {verb} failed: {self.cause}. Check the repository with `git fsck`.")


def run_git(
    folder: Path,
    *arguments: str | bytes,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    protocols: str = "",
    timeout: float = TIMEOUT,
    fine: Container[int] = (0,),
) -> bytes:
    """Git's output. Settings go by the environment, which no process list shows."""
    verb = os.fsdecode(arguments[0])
    try:
        process = subprocess.Popen(
            ["git", "--literal-pathspecs", f"--git-dir={folder}", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_environment({**SETTINGS, **(settings or {})}, protocols),
            start_new_session=True,
        )
    except FileNotFoundError:
        raise HistoryError("The git command is not on PATH. Install git 2.39 or later.") from None
    with process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git {verb} took over {timeout:g} seconds. Try again.") from None
        finally:
            if process.poll() is None:
                # Its transport helpers would outlive it, and hold the pipes open.
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode not in fine:
        raise GitFailed(verb, to_text(errors + output[-2000:]))
    return output


def _environment(settings: Mapping[str, str], protocols: str) -> dict[str, str]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(INHERITED)
    }
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    count = str(len(settings))
    return variables | ENVIRONMENT | {"GIT_CONFIG_COUNT": count, "GIT_ALLOW_PROTOCOL": protocols}
