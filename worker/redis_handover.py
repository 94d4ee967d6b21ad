"""Hands claims over through rq. A job is only a token, so losing Redis loses no work."""

import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from gatekeeper.errors import GatekeeperError, Unavailable
from gatekeeper.store import claims
from gatekeeper.store.database import Connection
from worker import child
from worker.slots import Slot

QUEUE = "gatekeeper"
JOB_RECORD_SECONDS = 60
SOCKET_SECONDS = 5
RECONNECT_SECONDS = 1


class ThroughRedis:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self._queue = _queue(url, reply_seconds=SOCKET_SECONDS)
        except ValueError:
            raise GatekeeperError(
                "REDIS_URL is invalid. Write it as redis://:PASSWORD@HOST:PORT/NUMBER."
            ) from None

    def tend(self, slots: Sequence[Slot]) -> None:
        for slot in slots:
            if slot.is_ready and not slot.is_in_call:
                slot.call(listen, self._url)

    def room(self, conn: Connection, slots: Sequence[Slot]) -> int:
        # In this order, a job that starts meanwhile is counted twice rather than missed.
        in_transit = claims.in_transit(conn)
        return sum(slot.is_in_call and not slot.token for slot in slots) - in_transit

    def send(self, token: str, slots: Sequence[Slot]) -> None:
        try:
            self._queue.enqueue(
                child.run_job,
                token,
                # rq's time-out is a signal, which cannot interrupt libgit2; the slot's can.
                job_timeout=-1,
                result_ttl=0,
                ttl=JOB_RECORD_SECONDS,
                failure_ttl=JOB_RECORD_SECONDS,
            )
        except RedisError as error:
            raise Unavailable(f"Redis is unavailable: {error} Check REDIS_URL.") from error


class _Worker(SimpleWorker):
    """It does not fork, so imports and caches last from job to job."""

    max_connection_wait_time = RECONNECT_SECONDS

    def request_force_stop(self, signum: int, frame: FrameType | None) -> None:
        """A second signal is usual: one comes to the process group, and one from the parent."""


def listen(url: str) -> None:
    """Runs in a worker process, until it is asked to stop or rq gives up on Redis."""
    queue = _queue(url)
    try:
        with suppress(StopRequested), queue.connection:
            worker = _Worker([queue], connection=queue.connection, serializer=JSONSerializer)
            worker.work(logging_level="ERROR")
    except RedisError:
        time.sleep(RECONNECT_SECONDS)  # The dispatcher reports the outage, and calls again.
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def _queue(url: str, reply_seconds: float | None = None) -> Queue:
    connection = Redis.from_url(
        url,
        socket_timeout=reply_seconds,
        socket_connect_timeout=SOCKET_SECONDS,
        socket_keepalive=True,
    )
    return Queue(QUEUE, connection=connection, serializer=JSONSerializer)
