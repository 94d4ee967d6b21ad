"""What the stand-ins share: a loopback server, its faults, and a journal of its requests."""

from __future__ import annotations

import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from flask import Flask, Response, abort, make_response, request
from werkzeug.exceptions import NotFound

from gatekeeper.sandbox.html import render
from gatekeeper.sandbox.providers.builds import Build, Job
from gatekeeper.sandbox.server import Server

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.pulls import PullRequest
    from gatekeeper.sandbox.github.repository import Repository

Item = TypeVar("Item")
Json = dict[str, object]


class Fault(Enum):
    DOWN = auto()
    # No answer until the stand-in closes.
    SLOW = auto()
    # Logs trickle without end.
    DRIP = auto()
    REFUSED_TOKEN = auto()
    SIGN_IN_PAGE = auto()
    DROPPED_LOGS = auto()
    RATE_LIMITED = auto()
    # Valid JSON of another shape.
    NONSENSE = auto()
    # Every request, or only those for logs, is redirected to `elsewhere`.
    REDIRECT = auto()
    REDIRECT_LOGS = auto()
    # A rerun starts, and its reply is an error.
    LOST_REPLY = auto()


class Request(NamedTuple):
    method: str
    path: str
    authorized: bool


class Elsewhere:
    """Another origin, which serves `text` to anyone and notes who brought credentials."""

    def __init__(self) -> None:
        self.journal: list[Request] = []
        self.text = ""
        app = Flask(__name__)
        app.before_request(self._answer)
        self.server = Server(app)
        self.url = self.server.url

    def _answer(self) -> Response:
        credentials = {"Authorization", "Circle-Token", "Cookie"} & set(request.headers.keys())
        self.journal.append(Request(request.method, request.path, bool(credentials)))
        return Response(self.text, mimetype="text/plain")


class StandIn(ABC):
    def __init__(self, repo: Repository, *, public: bool = True) -> None:
        self.repo = repo
        self.public = public
        self.token = secrets.token_hex(16)
        self.builds: list[Build] = []
        self.reruns: list[Build] = []
        self.on_rerun: Callable[[Build], object] | None = None
        # Stop telling GitHub, whose copy is then stuck.
        self.silent = False
        self.fault: Fault | None = None
        # The site is down for the paths that hold this.
        self.down_at: str | None = None
        self.journal: list[Request] = []
        self._numbers = count(1)
        self._last_time = repo.now()
        self._closing = threading.Event()
        self._elsewhere: Elsewhere | None = None

    @property
    @abstractmethod
    def environ(self) -> dict[str, str]:
        """The settings that connect Gatekeeper to this stand-in."""

    @abstractmethod
    def add_routes(self, app: Flask) -> None: ...

    @abstractmethod
    def is_authorized(self) -> bool: ...

    @abstractmethod
    def link(self, build: Build) -> str:
        """The build's web page, to which its check or status links."""

    @abstractmethod
    def report(self, build: Build, jobs: Sequence[Job]) -> None:
        """Tell GitHub that these jobs, and perhaps the build with them, have changed."""

    def open(self) -> Self:
        app = Flask(__name__)
        app.before_request(self._admit)
        self.add_routes(app)
        self._server = Server(app)
        self.url = self._server.url
        return self

    def close(self) -> None:
        self._closing.set()
        self._server.close()
        if self._elsewhere:
            self._elsewhere.server.close()

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def elsewhere(self) -> Elsewhere:
        self._elsewhere = self._elsewhere or Elsewhere()
        return self._elsewhere

    def start(
        self,
        pipeline: str,
        jobs: Iterable[str],
        *,
        pull: PullRequest | None = None,
        branch: str = "main",
    ) -> Build:
        """Start every job, on the PR's head or else on the branch's tip."""
        branch, sha = (pull.branch, pull.head) if pull else (branch, self.repo.tip(branch))
        return self.launch(Build(self, pipeline, jobs, pull, branch, sha))

    def launch(self, build: Build) -> Build:
        self.builds.append(build)
        self.tell_github(build, [job for job in build.attempts if not job.finished])
        return build

    def tell_github(self, build: Build, jobs: Sequence[Job]) -> None:
        if not self.silent:
            self.report(build, jobs)

    def rerun_started(self, build: Build) -> None:
        self.reruns.append(build)
        if self.on_rerun:
            self.on_rerun(build)
        if self.fault is Fault.LOST_REPLY:
            abort(502)

    def next_number(self) -> int:
        return next(self._numbers)

    def now(self) -> datetime:
        self._last_time = max(self.repo.now(), self._last_time + timedelta(milliseconds=2))
        return self._last_time

    def build(self, number: int) -> Build:
        return first(build for build in self.builds if build.number == number)

    def serve_log(self, text: str) -> Response:
        if self.fault is Fault.DROPPED_LOGS:
            abort(404)
        if self.fault is Fault.REDIRECT_LOGS:
            self.elsewhere.text = text
            return self._redirect()
        return Response(self._drip() if self.fault is Fault.DRIP else text, mimetype="text/plain")

    def _drip(self) -> Iterator[str]:
        while not self._closing.wait(0.02):
            yield "still running\n"

    def _redirect(self) -> Response:
        return Response(status=307, headers={"Location": self.elsewhere.url + request.path})

    def _admit(self) -> Response | None:
        authorized = self.is_authorized()
        self.journal.append(Request(request.method, request.path, authorized))
        if self.down_at and self.down_at in request.path:
            abort(503)
        match self.fault:
            case Fault.DOWN:
                abort(503)
            case Fault.SLOW:
                self._closing.wait()
                abort(503)
            case Fault.SIGN_IN_PAGE:
                return self.sign_in_page()
            case Fault.RATE_LIMITED:
                return Response(status=429, headers={"Retry-After": "1"})
            case Fault.NONSENSE:
                return Response('"maintenance"', mimetype="application/json")
            case Fault.REDIRECT:
                return self._redirect()
        if self.public and (page := self._web_page()):
            return page
        if self.fault is Fault.REFUSED_TOKEN or not authorized:
            abort(401)
        return None

    def _web_page(self) -> Response | None:
        """What a person sees on following a build's link."""
        wanted = unquote(request.url).partition("&")[0]
        for build in self.builds:
            if unquote(self.link(build)) == wanted:
                lines = [
                    line
                    for job in build.attempts
                    for line in f"{job.name} #{job.attempt}: {job.state}\n{job.log}".splitlines()
                ]
                title = f"{build.pipeline} #{build.number}: {build.state}"
                return make_response(render("file.html", path=title, lines=lines))
        return None

    def sign_in_page(self) -> Response:
        return Response("<!doctype html><title>Sign in</title>", mimetype="text/html")


def first(items: Iterable[Item]) -> Item:
    for item in items:
        return item
    raise NotFound


def stamp(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None
