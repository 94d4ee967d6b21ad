import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from gatekeeper.cli.serving import answering
from gatekeeper.settings import Settings


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def get(port, headers=None):
    return requests.get(f"http://127.0.0.1:{port}", headers=headers, timeout=60).text


@pytest.mark.parametrize(("proxies", "seen"), [(0, "http 127.0.0.1"), (1, "https 192.0.2.2")])
def test_forwarded_headers_count_only_from_trusted_proxies(listener, proxies, seen):
    def app(environ, respond):
        respond("200 OK", [])
        return [f"{environ['wsgi.url_scheme']} {environ['REMOTE_ADDR']}".encode()]

    headers = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "https"}
    with answering(app, listener, Settings(trusted_proxies=proxies)):
        assert get(listener.getsockname()[1], headers) == seen


def test_a_request_in_progress_is_answered_before_the_server_stops(listener):
    arrived = threading.Event()

    def app(environ, respond):
        arrived.set()
        time.sleep(0.3)
        respond("200 OK", [])
        return [b"x" * 5_000_000]

    with ThreadPoolExecutor() as pool:
        with answering(app, listener, Settings()):
            reply = pool.submit(get, listener.getsockname()[1])
            arrived.wait(60)
        assert len(reply.result()) == 5_000_000
