"""The real service in processes of its own: `serve`, or the Procfile's web and worker."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import requests

from tests.support.servers import free_port, wait_until


class LiveService:
    """With DATABASE_URL and REDIS_URL in `environment` it runs as the Procfile does.

    `source` is a folder with a copy of the packages to run instead.
    """

    def __init__(self, sandbox, home, environment=None, source=None):
        self.source = source
        self.sandbox, self.home, self.port = sandbox, home, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            **sandbox.environment(),
            "GATEKEEPER_HOME": str(home),
            "GATEKEEPER_URL": self.url,
            "GATEKEEPER_SECRET_KEY": "a key for tests alone, and long enough to be one",
            "GATEKEEPER_WORKERS": "2",
            "PORT": str(self.port),
            **(environment or {}),
        }
        self.commands = ["web", "worker"] if "REDIS_URL" in self.environment else ["serve"]
        self.processes = {}
        self.log = home / "service.log"

    def __enter__(self):
        self.home.mkdir(parents=True, exist_ok=True)
        for command in self.commands:
            self.start(command)
        try:
            wait_until(self.is_up, 60)
        except BaseException:
            self.__exit__()
            raise
        self.sandbox.github.webhooks.connect(f"{self.url}/webhooks/github")
        return self

    def __exit__(self, *exception):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def start(self, name):
        """A name such as `worker.2` starts a further process of one command."""
        command = name.partition(".")[0]
        port = [] if command == "worker" else ["--port", str(self.port)]
        with self.log.open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "gatekeeper", command, *port],
                cwd=self.source,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def is_up(self):
        with suppress(requests.RequestException):
            return requests.get(f"{self.url}/healthz", timeout=10).ok
        return False
