"""The embedded server, how its program is found, and how commands find it."""

import os
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis

from tests.support.processes import background, free_port, output_of
from thetastream import InputError, StoreError, UnreachableError
from thetastream.embedded import binary
from thetastream.embedded.server import EmbeddedServer
from thetastream.store.address import announcing, redact, resolve_url


def connect(url):
    return redis.Redis.from_url(url, decode_responses=True)


def test_server_is_durable_and_private(tmp_path):
    with EmbeddedServer(tmp_path) as server:
        connection, parts = connect(server.url), urlsplit(server.url)
        assert connection.config_get("appendonly", "maxmemory-policy", "bind") == {
            "appendonly": "yes",
            "maxmemory-policy": "noeviction",
            "bind": "127.0.0.1",
        }
        with pytest.raises(redis.AuthenticationError):
            connect(f"redis://127.0.0.1:{parts.port}").ping()
        assert os.getsid(connection.info()["process_id"]) != os.getsid(0)
    secret = parts.password.encode()
    holders = [f for f in tmp_path.rglob("*") if f.is_file() and secret in f.read_bytes()]
    assert {holder.stat().st_mode & 0o777 for holder in holders} == {0o600}
    with pytest.raises(redis.ConnectionError):
        connect(server.url).ping()


def test_data_and_url_survive_a_restart(tmp_path):
    folder = tmp_path / 'θ "data" #1'
    with EmbeddedServer(folder) as first:
        connect(first.url).set("key", "kept")
    with EmbeddedServer(folder) as second:
        assert second.url == first.url
        assert connect(second.url).get("key") == "kept"


def test_a_killed_server_is_noticed_and_its_data_kept(tmp_path):
    with EmbeddedServer(tmp_path) as server:
        connection = connect(server.url)
        connection.set("key", "kept")
        pid = connection.info()["process_id"]
        server.check()
        os.kill(pid, signal.SIGKILL)
        server._process.wait()
        with pytest.raises(StoreError, match="killed by signal 9"):
            server.check()
    with EmbeddedServer(tmp_path) as server:
        assert connect(server.url).get("key") == "kept"


def test_an_orphan_is_replaced_with_its_data(tmp_path):
    owner = (
        "import sys, time; from thetastream.embedded.server import EmbeddedServer\n"
        "with EmbeddedServer(sys.argv[1]) as s: print(s.url, flush=True); time.sleep(60)"
    )
    with background(sys.executable, "-c", owner, tmp_path) as process:
        orphan = connect(process.stdout.readline().strip())
        process.kill()
    orphan.set("key", "written to the orphan")
    with EmbeddedServer(tmp_path, free_port()) as server:
        assert connect(server.url).get("key") == "written to the orphan"
        with pytest.raises(redis.ConnectionError):
            orphan.ping()


def test_a_folder_has_one_owner(tmp_path):
    with EmbeddedServer(tmp_path) as server:
        with pytest.raises(StoreError, match="already running"), EmbeddedServer(tmp_path):
            pass
        assert connect(server.url).ping()


def test_a_busy_port_is_refused_if_asked_for_and_avoided_if_not(tmp_path):
    with EmbeddedServer(tmp_path) as server:
        port = urlsplit(server.url).port
    with socket.create_server(("127.0.0.1", port)):
        with (
            pytest.raises(StoreError, match=f"port {port} .*in use"),
            EmbeddedServer(tmp_path, port),
        ):
            pass
        with EmbeddedServer(tmp_path) as server:
            assert connect(server.url).ping()


def test_unusable_folders_and_ports_are_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Not a directory"), EmbeddedServer(tmp_path / "file"):
        pass
    with pytest.raises(InputError, match="70000"):
        EmbeddedServer(tmp_path, 70000)


def test_damaged_data_is_reported_and_left_alone(tmp_path):
    with EmbeddedServer(tmp_path):
        pass
    [log] = tmp_path.rglob("*.incr.aof")
    log.write_text("not a log\n")
    with pytest.raises(StoreError, match="Bad file format"), EmbeddedServer(tmp_path):
        pass
    assert log.read_text() == "not a log\n"


@pytest.fixture
def only_an_old_server(tmp_path, monkeypatch):
    program = tmp_path / "redis-server"
    program.write_text("#!/bin/sh\necho Redis server v=6.2.14\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(binary, "user_cache_path", lambda *_, **__: tmp_path)


@pytest.mark.usefixtures("only_an_old_server")
def test_valkey_is_installed_once_when_no_server_will_do(tmp_path, monkeypatch):
    program = binary.find_server()
    assert program.is_relative_to(tmp_path)
    assert "Valkey" in output_of(program, "--version")
    monkeypatch.delattr(binary, "_install_valkey")
    with EmbeddedServer(tmp_path / "data") as server:
        assert connect(server.url).info()["server_name"] == "valkey"


@pytest.mark.usefixtures("only_an_old_server")
def test_a_failed_installation_says_what_to_do(monkeypatch):
    async def offline(prefix: Path, downloads: Path):
        raise RuntimeError("no route")

    monkeypatch.setattr(binary, "_install_valkey", offline)
    with pytest.raises(StoreError, match=r"no route.*on PATH"):
        binary.find_server()


@pytest.mark.usefixtures("home")
def test_url_comes_from_the_argument_the_environment_or_the_latest_up(tmp_path, monkeypatch):
    (first := tmp_path / "first").mkdir()
    (second := tmp_path / "second").mkdir()
    with announcing(first, "redis://first"):
        with announcing(second, "redis://second"):
            assert resolve_url(None) == "redis://second"
        assert resolve_url(None) == "redis://first"
        assert (first / "url").stat().st_mode & 0o777 == 0o600
        monkeypatch.setenv("THETASTREAM_REDIS_URL", "redis://environment")
        assert resolve_url(None) == "redis://environment"
        assert resolve_url("redis://given") == "redis://given"
        monkeypatch.delenv("THETASTREAM_REDIS_URL")
    with pytest.raises(UnreachableError, match=r"thetastream up.*--redis"):
        resolve_url(None)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("redis://host:6379/0", "redis://host:6379/0"),
        ("redis://:secret@host", "redis://:***@host"),
        ("rediss://me:se@c/r:et@host:1", "rediss://me:***@host:1"),
        ("redis://secret@host", "redis://***@host"),
        ("me:secret@host", "me:***@host"),
        ("unix:///socket?password=se@cret&db=1", "unix:///socket?password=***&db=1"),
    ],
)
def test_redact_hides_passwords(url, shown):
    assert redact(url) == shown
