"""Serves a repository over HTTP on loopback, with git's own backend."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "ghs_not-a-real-token"


def login(token):
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


class GitServer(ThreadingHTTPServer):
    def __init__(self, repo):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = repo.path
        self.url = f"http://127.0.0.1:{self.server_port}/.git"
        self.requests = 0
        self.token = TOKEN
        # Called for each request. A status that it returns is the answer.
        self.interfere = lambda: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_known = self.headers["Authorization"] == f"Basic {login(self.server.token)}"
        refusal = None if is_known else 401
        if status := self.server.interfere() or refusal:
            self.send_error(status)
            return
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REMOTE_USER": "developer",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        backend = ["git", "http-backend"]
        reply = subprocess.run(backend, input=body, env=environment, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass
