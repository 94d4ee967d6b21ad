"""Record what a stand-in is asked, slow it down, and make it fail."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from io import BytesIO
from typing import Any, Literal, get_args
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

FaultKind = Literal[
    "error", "rate_limit", "secondary_limit", "cut_off", "lost_reply", "late_effect", "hang"
]


@dataclass(slots=True)
class Exchange:
    """One request and its reply. The stand-in fills in what only it can know."""

    method: str
    path: str
    query: dict[str, str]
    request_headers: dict[str, str]
    request_body: bytes
    at: float
    ended: float = 0.0
    status: int = 0
    content_type: str = ""
    body: bytes = b""
    fault: FaultKind | None = None
    is_api: bool = False
    is_write: bool = False
    quota: int = 0
    log_of_job: int | None = None

    @property
    def sent(self) -> Any:
        return json.loads(self.request_body)


def exchange_of(request: Request) -> Exchange:
    exchange: Exchange = request.environ["sandbox.exchange"]
    return exchange


class Journal(list[Exchange]):
    # A soak test turns this off, or the journal outgrows the service that it watches.
    keep_bodies = True

    @property
    def quota_spent(self) -> int:
        return sum(exchange.quota for exchange in self)

    @property
    def writes(self) -> int:
        return sum(exchange.is_write for exchange in self)

    @property
    def log_fetches(self) -> Counter[int]:
        return Counter(each.log_of_job for each in self if each.log_of_job is not None)

    def matching(self, method: str, path: str) -> list[Exchange]:
        """Both arguments are glob patterns."""
        return [e for e in self if fnmatchcase(e.method, method) and fnmatchcase(e.path, path)]


@dataclass
class Fault:
    pattern: str
    kind: FaultKind
    times: int | None
    chance: float
    status: int | None
    seconds: float
    dice: random.Random
    meanwhile: Callable[[], object] | None

    def strikes(self, method: str, path: str) -> bool:
        matches = fnmatchcase(f"{method} {path}", self.pattern) or fnmatchcase(path, self.pattern)
        if self.times == 0 or not matches or self.dice.random() >= self.chance:
            return False
        if self.times is not None:
            self.times -= 1
        return True


@dataclass
class Faults:
    latency: float = 0.0
    injected: Counter[str] = field(default_factory=Counter)
    _faults: list[Fault] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(
        self,
        pattern: str,
        kind: FaultKind = "error",
        *,
        times: int | None = None,
        chance: float = 1.0,
        seed: int = 0,
        status: int | None = None,
        seconds: float = 1.0,
        meanwhile: Callable[[], object] | None = None,
    ) -> Fault:
        """Fail requests that match a glob over "METHOD /path" or "/path".

        `seconds` is how long a `hang` lasts, how long a rate limit asks the client to wait,
        or how long after its error a `late_effect` comes.
        `meanwhile` is called once the request has arrived, and before it has any effect.
        """
        if kind not in get_args(FaultKind):
            raise ValueError(f"No fault is called {kind!r}. Choose from {get_args(FaultKind)}.")
        fault = Fault(pattern, kind, times, chance, status, seconds, random.Random(seed), meanwhile)
        with self._lock:
            # One that is aimed at a moment goes before those that strike by chance.
            self._faults.insert(0 if meanwhile else len(self._faults), fault)
        return fault

    def clear(self) -> None:
        self._faults.clear()

    def draw(self, method: str, path: str) -> Fault | None:
        with self._lock:
            fault = next((each for each in self._faults if each.strikes(method, path)), None)
            if fault:
                self.injected[fault.kind] += 1
            return fault


class Traffic:
    """Wraps a WSGI application. Paths are matched and journalled without `prefix`."""

    def __init__(self, app: WSGIApplication, prefix: str = "") -> None:
        self.journal = Journal()
        self.faults = Faults()
        self._app = app
        self._prefix = prefix

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        exchange = self._begin(Request(environ))
        fault = self.faults.draw(exchange.method, exchange.path)
        if fault and fault.meanwhile:
            fault.meanwhile()
        time.sleep(self.faults.latency + (fault.seconds if fault and fault.kind == "hang" else 0))
        reply = self._answer(environ, fault)
        exchange.fault = fault.kind if fault else None
        exchange.status, exchange.ended = reply.status_code, time.time()
        exchange.content_type = reply.mimetype or ""
        if self.journal.keep_bodies:
            exchange.body = reply.get_data()
        else:
            exchange.request_body, exchange.request_headers = b"", {}
        self.journal.append(exchange)
        return reply(environ, start_response)

    def _begin(self, request: Request) -> Exchange:
        body = request.get_data()
        headers = {k.lower(): v for k, v in request.headers if k.lower() != "authorization"}
        path = request.path.removeprefix(self._prefix)
        exchange = Exchange(request.method, path, dict(request.args), headers, body, time.time())
        request.environ.update({"wsgi.input": BytesIO(body), "sandbox.exchange": exchange})
        return exchange

    def _answer(self, environ: WSGIEnvironment, fault: Fault | None) -> Response:
        if fault and fault.kind in ("error", "rate_limit", "secondary_limit"):
            return _refusal(fault)
        if fault and fault.kind == "late_effect":
            later = threading.Timer(fault.seconds, Response.from_app, (self._app, dict(environ)))
            later.daemon = True
            later.start()
            return _refusal(fault)
        reply = Response.from_app(self._app, environ, buffered=True)
        if fault and fault.kind == "lost_reply":
            return _refusal(fault)
        if fault and fault.kind == "cut_off" and (whole := reply.get_data()):
            reply.set_data(whole[: len(whole) // 2])
            reply.content_length = len(whole)
        return reply


def _refusal(fault: Fault) -> Response:
    if fault.kind == "rate_limit":
        status, message = 403, "API rate limit exceeded."
        reset = str(round(time.time() + fault.seconds))
        headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
    elif fault.kind == "secondary_limit":
        status, message = 429, "You have exceeded a secondary rate limit."
        headers = {"Retry-After": str(round(fault.seconds))}
    else:
        status, message, headers = 502, "Server Error", {}
    return json_reply({"message": message}, fault.status or status, headers)


def json_reply(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = json.dumps(value, separators=(",", ":"))
    return Response(body, status, headers, content_type="application/json; charset=utf-8")
