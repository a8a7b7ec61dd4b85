"""Fixtures: a real server for each test process, and the product's ways in to it."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis
from hypothesis import HealthCheck, settings

from tests.support.processes import THETASTREAM, eventually, run
from thetastream.embedded.server import EmbeddedServer

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("THETASTREAM_") and not name.startswith("THETASTREAM_TEST_"):
                patch.delenv(name)
        patch.setenv("THETASTREAM_DIR", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A default data folder for this test alone."""
    monkeypatch.setenv("THETASTREAM_DIR", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real datasets."""
    if not (folder := os.environ.get("THETASTREAM_TEST_DATA")):
        pytest.skip("THETASTREAM_TEST_DATA does not name the folder of real datasets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def _server(tmp_path_factory):
    with EmbeddedServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(_server):
    """The URL of a real, empty server."""
    with redis.Redis.from_url(_server.url) as connection:
        connection.flushall()
    return _server.url


@pytest.fixture
def raw(redis_url):
    """A plain connection, as a producer in any language would have."""
    with redis.Redis.from_url(redis_url) as connection:
        yield connection


@pytest.fixture
def client(redis_url):
    from thetastream import Client

    return Client(redis_url)


@pytest.fixture
def worker(redis_url, client):
    """A live worker. If it crashes, the test fails."""
    from thetastream.workers.worker import Worker

    worker, stop = Worker(redis_url), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(worker.run, stop)
        try:
            eventually(lambda: running.done() or client.workers())
            yield worker
        finally:
            stop.set()
        running.result()


@pytest.fixture
def web(redis_url):
    """The base URL of a live web service. Add `worker` for it to learn."""
    from thetastream.service.server import WebServer

    with WebServer(redis_url, "127.0.0.1", 0, None).in_background() as server:
        yield server.url


@pytest.fixture
def cli(redis_url):
    """`cli("show", "houses")` runs the command against the server, and returns the process."""

    def command(*arguments, env=None, **options):
        env = {"THETASTREAM_REDIS_URL": redis_url} | (env or {})
        return run(*THETASTREAM, *arguments, env=env, **options)

    return command
