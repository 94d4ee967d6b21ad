"""The inside of a worker process. It lives for many jobs, so its caches do too."""

import ctypes
import multiprocessing
import os
import signal
import threading
import time

import structlog

from gatekeeper.errors import Unavailable
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.telemetry import configure_logging
from worker.jobs import Perform, Runner

PULSE_SECONDS = 0.2

log = structlog.get_logger()


class Vitals(ctypes.Structure):
    """Memory shared with the parent. It has no lock, which a killed process could take along."""

    _fields_ = (
        ("pid", ctypes.c_int64),
        ("pulse", ctypes.c_double),
        ("job_began", ctypes.c_double),
        ("lease_seconds", ctypes.c_double),
        ("token", ctypes.c_char * 64),
    )


# Set once by `boot`. Jobs arrive as bare function calls, so this is how they find them.
_runner: Runner
_vitals: Vitals


def boot(settings: Settings, database_url: str, perform: Perform, vitals: Vitals) -> None:
    global _runner, _vitals
    # A service manager signals the whole group, but the parent decides when jobs are cut short.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    configure_logging(settings)
    _runner, _vitals = Runner(settings, Database(database_url), perform), vitals
    vitals.pulse = time.monotonic()
    vitals.pid = os.getpid()
    threading.Thread(target=_pulse_while_parent_lives, name="pulse", daemon=True).start()


def run_job(token: str) -> None:
    _vitals.job_began = time.monotonic()
    _vitals.token = token.encode()
    try:
        if lease := _runner.start(token):
            _vitals.lease_seconds = lease.seconds
            _runner.run(lease)
    except Unavailable as error:
        log.warning("task not started", error=str(error))
    finally:
        _vitals.pulse = time.monotonic()
        _vitals.token = b""
        _vitals.lease_seconds = 0


def _pulse_while_parent_lives() -> None:
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive():
        _vitals.pulse = time.monotonic()
        parent.join(PULSE_SECONDS)
    os._exit(1)
