"""Git's smart HTTP protocol, answered by the git command."""

import gzip
import subprocess
from collections.abc import Iterator

from werkzeug import Response

from gatekeeper.sandbox.github import access
from gatekeeper.sandbox.github.errors import Refused
from gatekeeper.sandbox.github.git import ZERO, git_environment, run_git
from gatekeeper.sandbox.github.routing import Call, web

FETCH, PUSH = "git-upload-pack", "git-receive-pack"


def _admit(call: Call, service: str) -> None:
    if service not in (FETCH, PUSH):
        raise Refused(403, "Please upgrade your git client.")
    call.caller = call.github.tokens.caller(access.token_of(call.request))
    if not call.caller.user and (call.repo.private or service == PUSH):
        raise Refused(401, "Authentication required")
    access.authorize(call.caller, call.repo, "contents", is_write=service == PUSH)


def _run(call: Call, service: str, body: bytes, *flags: str) -> bytes:
    command = ["git", service.removeprefix("git-"), "--stateless-rpc", *flags, str(call.repo.path)]
    environment = git_environment() | {"GIT_PROTOCOL": call.request.headers.get("Git-Protocol", "")}
    return subprocess.run(command, input=body, capture_output=True, env=environment).stdout


def _body(call: Call) -> bytes:
    body = call.request.get_data()
    return gzip.decompress(body) if call.request.content_encoding == "gzip" else body


def _updates(body: bytes) -> Iterator[tuple[str, str]]:
    """The new id and the ref of each command that a push begins with."""
    start = 0
    while length := int(body[start : start + 4] or b"0", 16):
        words = body[start + 4 : start + length].partition(b"\0")[0].decode().split()
        if len(words) == 3:
            yield words[1], words[2]
        start += length


@web("GET", "/<owner>/<name>/info/refs")
def advertise(call: Call) -> Response:
    service = call.arg("service")
    _admit(call, service)
    line = f"# service={service}\n"
    body = f"{len(line) + 4:04x}{line}0000".encode() + _run(call, service, b"", "--advertise-refs")
    return Response(body, content_type=f"application/x-{service}-advertisement")


@web("POST", f"/<owner>/<name>/{FETCH}")
def fetch(call: Call) -> Response:
    _admit(call, FETCH)
    return Response(_run(call, FETCH, _body(call)), content_type=f"application/x-{FETCH}-result")


@web("POST", f"/<owner>/<name>/{PUSH}")
def push(call: Call) -> Response:
    _admit(call, PUSH)
    repo, body = call.repo, _body(call)
    updates = list(_updates(body))
    with call.github.change(wait=False):
        for sha, ref in updates:
            branch = ref.removeprefix("refs/heads/")
            if ref in repo.git.refs and (unmet := repo.checks.unmet(branch, sha)):
                raise Refused(403, f"Protected branch update failed for {ref}. {unmet}")
        report = _run(call, PUSH, body)
        for _, ref in updates:
            now = run_git(repo.path, "rev-parse", "--verify", "--quiet", ref, check=False).stdout
            repo.move(ref, now.decode().strip() or ZERO, call.login)
    return Response(report, content_type=f"application/x-{PUSH}-result")
