"""Runs `emulate`, a GitHub and a Slack that this project did not write, on loopback."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.support import needs

# Its own command line needs a newer Node than Debian's.
_LAUNCHER = """
import { createEmulator } from "emulate";
await createEmulator(JSON.parse(process.argv[1]));
console.log("listening");
process.stdin.on("end", () => process.exit()).resume();
"""


@contextmanager
def emulating(service, seed):
    """Yields the address of "github" or "slack". `seed` is shaped as in the package's README."""
    node, package = needs.program("node"), needs.node_package("emulate")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = {"service": service, "port": port, "hostname": "127.0.0.1", "baseUrl": url}
    command = [node, "--input-type=module", "-e", _LAUNCHER, json.dumps(options | {"seed": seed})]
    with subprocess.Popen(
        command, cwd=package.parents[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert any(line == "listening\n" for line in process.stdout), "emulate did not start"
        yield url
