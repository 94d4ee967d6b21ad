"""`serve` and the Procfile, as an operator runs them, with no GitHub behind them."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import requests

from gatekeeper.service import due
from gatekeeper.store import queue
from gatekeeper.store.columns import utc_now
from gatekeeper.store.database import Database
from tests.support.servers import free_port, wait_until

PROGRAMS = Path(sys.executable).parent


@contextmanager
def running(*command, **variables):
    variables |= {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "GATEKEEPER_WORKERS": "1",
        "GITHUB_API_URL": f"http://127.0.0.1:{free_port()}",
    }
    with psutil.Popen(
        command,
        cwd=Path(__file__).parents[2],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    each.kill()


def printed_url(process):
    return next(line for line in process.stdout if "Gatekeeper is at" in line).split()[-1]


def a_worker_took_upkeep(database):
    with database.reading() as conn:
        status = queue.status(conn, due.UPKEEP)
    return status and status.due_at and status.due_at > utc_now()


def test_serve_needs_no_other_server_and_stops_on_ctrl_c(home):
    with running("gatekeeper", "serve", "--port", "0") as serve:
        assert requests.get(f"{printed_url(serve)}/healthz", timeout=60).status_code == 200
        with closing(Database(f"sqlite:///{home}/gatekeeper.db")) as database:
            wait_until(lambda: a_worker_took_upkeep(database))
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [PROGRAMS / "gatekeeper", "serve", "--port", str(port)]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == (
        f"gatekeeper: Cannot listen on 127.0.0.1:{port}: Address already in use. "
        "Choose another --port or --host.\n"
    )


def test_the_procfile_runs_on_postgresql_and_rq(postgres_url, redis_server):
    port = free_port()
    with running(
        *("honcho", "--env", os.devnull, "start"),
        HOST="127.0.0.1",
        PORT=str(port),
        DATABASE_URL=postgres_url,
        REDIS_URL=redis_server.url,
        GATEKEEPER_SECRET_KEY="k" * 32,
    ) as honcho:
        assert printed_url(honcho) == f"http://127.0.0.1:{port}"
        assert requests.get(f"http://127.0.0.1:{port}/healthz", timeout=60).status_code == 200
        with closing(Database(postgres_url)) as database:
            wait_until(lambda: a_worker_took_upkeep(database))
        honcho.terminate()
        assert honcho.stdout.read().count("stopped (rc=0)") == 2
