"""A loopback server that answers as it is told, for replies that no sound GitHub would give."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SHA = "a" * 40
USER = {"id": 1, "login": "developer"}


@dataclass
class Answer:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Bytes that are promised and never sent.
    missing: int = 0


HANG_UP = Answer()


@dataclass
class Asked:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


class Scripted(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.answers = {}
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def on(self, path, *answers):
        """Answer in turn, repeating the last. Each is JSON, an Answer, or a function giving one."""
        self.answers[path] = list(answers)

    def answer(self, asked):
        self.asked.append(asked)
        waiting = self.answers.get(asked.path, [Answer({"message": "Not Found"}, 404)])
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        answer = answer(asked) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent)
        answer = self.server.answer(asked)
        if answer is HANG_UP:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(body) + answer.missing, **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = serve  # noqa: N815

    def log_message(self, *args):
        pass


def with_etag(body, etag='"1"', headers=None):
    def answer(asked):
        if asked.headers["If-None-Match"] == etag:
            return Answer(b"", 304)
        return Answer(body, headers={"ETag": etag, **(headers or {})})

    return answer
