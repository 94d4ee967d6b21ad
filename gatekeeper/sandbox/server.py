"""Serve a WSGI application on loopback, from threads of this process."""

import logging
import threading
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import WSGIApplication

import requests
from waitress import wasyncore
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

# Enough that added latency overlaps, as it would on the real service.
THREADS = 32


class Server:
    def __init__(self, app: WSGIApplication, port: int = 0, threads: int = THREADS) -> None:
        # A backlog of requests is what a load test sets out to cause.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        logging.getLogger("waitress").addFilter(_is_no_cut_off)
        self._sockets: dict[int, Any] = {}
        self._workers = ThreadedTaskDispatcher()
        server = TcpWSGIServer(
            app,
            map=self._sockets,
            dispatcher=self._workers,
            host="127.0.0.1",
            port=port,
            connection_limit=1000,
        )
        self._workers.set_thread_count(threads)
        self.url = f"http://127.0.0.1:{server.getsockname()[1]}"
        self._wake = server.pull_trigger
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening and drop every connection. Closing twice is harmless."""
        if self._closing:
            return
        self._workers.shutdown(timeout=2)
        self._closing = True
        self._wake()
        self._thread.join()
        wasyncore.close_all(self._sockets)

    def _run(self) -> None:
        # waitress's own loop has no way to stop it from another thread.
        while not self._closing:
            wasyncore.loop(timeout=1, use_poll=True, map=self._sockets, count=1)


def _is_no_cut_off(record: logging.LogRecord) -> bool:
    """Bodies are cut off on purpose."""
    return "too few bytes" not in str(record.msg)


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def require_loopback(url: str) -> str:
    if not is_loopback(url):
        raise ValueError(f"The sandbox talks only to this machine, and {url} is elsewhere.")
    return url


def post(url: str, headers: dict[str, str], body: bytes, timeout: float) -> requests.Response:
    """Call back to the service under test, never through a proxy or a redirect."""
    with requests.Session() as session:
        session.trust_env = False
        return session.post(
            require_loopback(url), body, headers=headers, timeout=timeout, allow_redirects=False
        )
