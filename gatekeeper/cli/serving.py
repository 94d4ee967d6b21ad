"""Starts and stops the long-running parts: the web server, the workers, or both."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from gatekeeper.errors import GatekeeperError
from gatekeeper.settings import Settings
from gatekeeper.store.database import Database
from gatekeeper.store.migrations import open_database
from gatekeeper.telemetry import configure_logging
from worker.dispatcher import dispatching
from worker.jobs import Handlers

# GitHub sends no payload over 25 MB.
LARGEST_REQUEST = 26 * 2**20
WEB_THREADS = 8
MOST_CONNECTIONS = 500
INTERRUPTED = 130


@dataclass(frozen=True)
class RunningService:
    url: str
    settings: Settings
    database: Database

    def wait(self) -> None:
        wait_for_signal()


@contextmanager
def serving(
    settings: Settings, host: str = "127.0.0.1", port: int = 0, *, with_workers: bool = True
) -> Iterator[RunningService]:
    """Serve while the block runs. SIGTERM or Ctrl-C ends the block quietly."""
    from gatekeeper.web import create_app

    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        url = _address_of(listener)
        settings = settings.model_copy(update={"url": settings.url or url})
        settings.session_key()  # A missing key is reported now, not at the first sign-in.
        database = stack.enter_context(_prepared(settings))
        app = create_app(settings, database)
        if with_workers:
            stack.enter_context(dispatching(settings, database))
        stack.enter_context(answering(app, listener, settings))
        with suppress(KeyboardInterrupt):
            yield RunningService(url, settings, database)


@contextmanager
def working(settings: Settings, handlers: Handlers | None = None) -> Iterator[None]:
    """Run the workers alone while the block runs."""
    with (
        _prepared(settings) as database,
        dispatching(settings, database, handlers),
        suppress(KeyboardInterrupt),
    ):
        yield


def wait_for_signal() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            # A signal that another thread receives does not cut this short.
            time.sleep(0.2)


@contextmanager
def answering(app: WSGIApplication, listener: socket.socket, settings: Settings) -> Iterator[None]:
    """Answer HTTP in the background. Leaving the block lets requests in progress end first."""
    channels: dict[int, Any] = {}
    # The stubs for waitress mistype the attributes that a graceful stop needs.
    server: Any = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=WEB_THREADS,
        ident="Gatekeeper",
        max_request_body_size=LARGEST_REQUEST,
        connection_limit=MOST_CONNECTIONS,
        asyncore_use_poll=True,
        **_proxy_options(settings.trusted_proxies),
    )
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.accepting = False
        deadline = time.monotonic() + settings.shutdown_seconds
        while time.monotonic() < deadline and _is_answering(server):
            time.sleep(0.02)
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()


def _is_answering(server: Any) -> bool:
    channels = list(server.active_channels.values())
    return any(channel.requests or channel.total_outbufs_len for channel in channels)


def _proxy_options(count: int) -> dict[str, Any]:
    if not count:
        return {}
    return {
        "trusted_proxy": "*",
        "trusted_proxy_count": count,
        "trusted_proxy_headers": "x-forwarded-for x-forwarded-host x-forwarded-proto",
    }


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise GatekeeperError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host."
        ) from error


def _address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _prepared(settings: Settings) -> Iterator[Database]:
    configure_logging(settings)
    settings.ensure_home()
    with _interrupted_by_signals(), closing(open_database(settings.database_address)) as database:
        yield database


@contextmanager
def _interrupted_by_signals() -> Iterator[None]:
    """The first SIGTERM or Ctrl-C interrupts. A further Ctrl-C does not wait for jobs."""
    is_stopping = False

    def stop(number: int, _frame: FrameType | None) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt
        if number == signal.SIGINT:
            os._exit(INTERRUPTED)

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield
