"""What the demo's failing jobs print."""

from gatekeeper.sandbox import logs

FETCH_COMMAND = "git fetch --force --tags --prune --progress --depth=1 origin"
DROPPED_FETCH = """\
remote: Enumerating objects: 9412, done.
Receiving objects:  37% (3483/9412), 61.20 MiB | 1.04 MiB/s
error: RPC failed; curl 56 Recv failure: Connection reset by peer
fetch-pack: unexpected disconnect while reading sideband packet
fatal: early EOF
fatal: fetch-pack: invalid index-pack output
"""
FETCH_LOG = f"""\
Syncing repository: acme/runtime (GitHub)
##[command]git init "/agent/_work/1/s"
##[command]{FETCH_COMMAND}
{DROPPED_FETCH}\
##[warning]Git fetch failed with exit code 128, back off 4.2 seconds before retry.
##[command]{FETCH_COMMAND}
{DROPPED_FETCH}"""
# The first is the cause. The others come from clean-up steps that run whatever happens.
FETCH_ERRORS = (
    "Git fetch failed with exit code: 128",
    "Bash exited with code '127'.",
    "No test result files matching '**/results.xml' were found.",
    "Path does not exist: /agent/_work/1/s/build/logs",
    "Bash exited with code '1'.",
)

ILLEGAL_ACCESS = "RuntimeError: CUDA error: an illegal memory access was encountered"
GPU_FAILURES = {"tests/gpu/test_all_reduce.py::test_two_streams": ILLEGAL_ACCESS}
GPU_LOG = "+ pytest tests/gpu\n" + logs.pytest_output(GPU_FAILURES)
KNOWN_ISSUE = """\
About one run in twenty of `test_two_streams` fails on the older GPU hosts, and passes when rerun.

```json
{
  "ErrorMessage": "an illegal memory access was encountered",
  "ErrorPattern": "",
  "BuildRetry": true,
}
```
"""

SCALAR_FAILURE = {
    "tests/test_summary.py::test_describes_a_scalar": (
        "AssertionError: assert 'np.float32(0.5)' == '0.5'"
    )
}
QUANTIZE_FAILURE = {
    "tests/test_quantize.py::test_uses_the_whole_range": "AssertionError: assert -127 == -128"
}


def failed_tests(failures: dict[str, str]) -> str:
    return logs.step("pytest", logs.pytest_output(failures), exit_code=1)


def cuda_build_so_far() -> str:
    return logs.step("make cuda", "[ 23%] Building CUDA object src/cuda/attention.cu.o\n")
