"""What is laid to the machinery, and what to the change."""

import pytest

from gatekeeper.gate.findings import Kind
from tests.logs.logs import actions_log, failed_step, read, step, texts


@pytest.mark.parametrize(
    "output",
    [
        "WARNING: Retrying (Retry(total=0, read=None)) after connection broken by 'Timeout'\n"
        "ERROR: No matching distribution found for lz4",
        "error: Unable to load the service index for source https://nuget.example/index.json",
        "Could not fetch specs from https://gems.example/",
        "Error: Failed to download metadata for repo 'base': All mirrors were tried",
        "ERROR: https://alpine.example/main: temporary error (try again later)",
        "java.io.IOException: Server returned HTTP response code: 503 for URL: https://a.example",
        "urllib.error.URLError: <urlopen error [Errno 110] no answer>",
        "Net::OpenTimeout: execution expired",
        'go: a.example/w@v1.0.0: Get "https://proxy.example/w.info": EOF',
        "failed to get successful HTTP response from `https://index.example/config`, got 503",
        "request to https://npm.example/w failed, reason: connect ECONNREFUSED 192.0.2.1:443",
        "Connecting to files.example:443... failed: Connection refused.",
        "http.client.RemoteDisconnected: Remote end closed connection without response",
        "app.csproj : error NU1301: Unable to load the service index for source https://n.example\n"
        "app.csproj : error NU1301:   Connection refused (n.example:443)",
        "error: Failed loading https://npm.example/w\nCaused by:\n    Bad response: 503",
        "cabal: failed to download https://hackage.example/index.tar.gz : HTTP\ncode 502",
        "All attempts to connect to pypi.example failed.",
        "Connection closed while receiving data, uri=https://pub.example/api/packages/w",
        "Warning: unable to access index for repository https://cran.example/src/contrib:\n"
        "Error in library(w) : there is no package called 'w'",
        "kex_exchange_identification: read: no banner",
        "E: You don't have enough free space in /var/cache/apt/archives/.",
        "Unable to determine the device handle for GPU 0: GPU is lost.",
        "java.io.IOException: Backing channel 'agent-4' is disconnected.",
    ],
)
def test_faults_of_the_machinery(output):
    assert read(failed_step(output)).kind is Kind.INFRA


@pytest.mark.parametrize(
    "output",
    [
        "Error: dial tcp 127.0.0.1:5432: connect: connection refused",
        "Error: a dead link. Making too many requests at once can cause this.",
        "java.net.UnknownHostException: nowhere\nTests run: 3, Failures: 1, Errors: 0, Skipped: 0",
        "main.c:9:12: error: 'ETIMEDOUT' undeclared\n    9 |   return ETIMEDOUT;",
        "Net.java:9: error: unreported exception UnknownHostException",
        "net.py:1:1: F401 'requests.ReadTimeoutError' imported but unused",
        "[main] WARN retry later: ECONNRESET\nfrob: error: no such key",
        "fetch: Connection reset by peer\nAssertionError: no page\n2 tests failed of 9",
        "Error downloading [https://files.example/w.zip] to w.zip: GET returned 404 Not Found",
        "All attempts to connect to localhost:8080 failed.",
        'Get "http://web:8080/health": EOF',
    ],
)
def test_faults_of_the_project(output):
    assert read(failed_step(output)).kind is not Kind.INFRA


def test_all_that_follows_a_dropped_fetch_is_its_consequence():
    output = (
        "error: RPC failed; curl 56 Recv failure: Connection reset by peer\nfatal: early EOF\n"
        "##[error]Git fetch failed with exit code: 128\n##[error]Bash exited with code '127'.\n"
        "##[error]Path does not exist: build/logs\n"
    )
    assert texts(read(f"##[section]Starting: Checkout\n{output}")) == [output.split("\n")[0]]


def test_giving_up_is_no_retry():
    known = "main.c:1:1: error: no type\n"
    assert len(texts(read(f"the upload broke off, not retrying\n{known}"))) == 2


def test_each_failed_steps_root_cause_comes_early():
    many = "\n".join(f"a{n}.py:1:1: F401 unused" for n in range(20))
    log = actions_log(step("flake8", many, True), step("./ci.sh", "KeyError: 'sum'", True))
    assert "KeyError: 'sum'" in texts(read(log))[:5]


def test_cmakes_wrappers_do_not_hide_a_failed_download():
    output = (
        "CMake Error at w-stamp/download-w.cmake:170 (message):\n  Each download failed!\n"
        "  HTTP/1.1 503 Service Unavailable\n"
        "CMake Error at /usr/share/cmake/Modules/FetchContent.cmake:9 (message):\n"
        "  Build step for w failed: 2\n"
    )
    assert read(failed_step(output)).kind is Kind.INFRA


def test_an_unrelated_error_just_after_an_outage_still_counts():
    output = "fatal: early EOF\nValueError: the table is bent\n"
    assert len(texts(read(failed_step(output)))) == 2
