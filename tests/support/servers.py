"""A pytest plugin: databases of both kinds, and real Redis and PostgreSQL servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import redis

from gatekeeper.store.database import Database
from gatekeeper.store.migrations import open_database
from tests.support import needs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return value


class Server:
    """A server process in a temporary folder, which keeps its port when it is restarted."""

    user = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        # pytest's own temporary folders are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="gatekeeper-server-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.process = None

    def launch(self, *command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self.folder, user=self.user, stdout=log, stderr=log
            )

    def start(self):
        if self.process is None:
            self.process = self.launch(*self.command())
            wait_until(lambda: self.process.poll() is not None or self.answers())
            assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def stop(self, number=None):
        if self.process is not None:
            self.process.send_signal(number or self.stop_signal)
            self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class RedisServer(Server):
    def __init__(self):
        self.program = needs.program("redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class PostgresServer(Server):
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    stop_signal = signal.SIGINT  # Its "fast" shutdown, which cuts off every client.

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else Path(needs.program("initdb")).resolve()
        self.program = initdb.with_name("postgres")
        super().__init__()
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        failed = self.launch(initdb, "--no-sync", *options, "data").wait()
        assert not failed, (self.folder / "log").read_text()
        self.url = self.url_of("postgres")

    def url_of(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def command(self):
        # A zone other than UTC shows up code that relies on the server's.
        options = ["--fsync=off", "--unix_socket_directories=", "--timezone=Asia/Tokyo"]
        return [self.program, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), *options]

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def crash(self):
        """Its "immediate" shutdown, after which it must recover from its log."""
        self.stop(signal.SIGQUIT)

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)


@pytest.fixture
def redis_server():
    with closing(RedisServer()) as server:
        yield server.start()


@pytest.fixture(scope="session")
def shared_postgres_server():
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture
def postgres_server(shared_postgres_server):
    """Running, even if an earlier test stopped it."""
    return shared_postgres_server.start()


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.create_database()


@pytest.fixture
def postgres_database(postgres_url):
    with closing(open_database(postgres_url)) as database:
        yield database


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "gatekeeper.db"
    open_database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def database(sqlite_template, tmp_path_factory):
    path = shutil.copy(sqlite_template, tmp_path_factory.mktemp("database"))
    with closing(Database(f"sqlite:///{path}")) as database:
        yield database


@pytest.fixture(params=["database", "postgres_database"], ids=["sqlite", "postgresql"])
def any_database(request):
    return request.getfixturevalue(request.param)
