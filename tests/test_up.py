"""`thetastream up` as a user meets it: a process that is found, stopped, killed and restarted."""

import json
import os
import re
import signal
import socket
from contextlib import contextmanager

import httpx
import pytest
import redis

from tests.support.processes import THETASTREAM, background, eventually, free_port, output_of, run
from thetastream import Client, InputError, NoWorkerError
from thetastream.cli.up import running_stack, up
from thetastream.embedded.server import EmbeddedServer
from thetastream.store.address import announced_url

pytestmark = pytest.mark.usefixtures("home")

ROWS = [{"x": x, "y": y} for x, y in [(1, 3), (2, 4), (3, 8), (4, 9), (5, 11)]]
THETA = pytest.approx([0.7, 2.1])


@contextmanager
def started(*options, port=0):
    with background(*THETASTREAM, "up", "--port", port, *options) as process:
        said = ""
        while "thetastream is up" not in said:
            line = process.stdout.readline()
            assert line, said
            said += line
        yield process


def learn(url, rows):
    model = Client(url).model("a")
    model.push(rows)
    return model.sync()


def is_down(url):
    try:
        return not redis.Redis.from_url(url).ping()
    except redis.ConnectionError:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.thorough
def test_learning_continues_after(ending, home):
    try:
        with started() as process:
            url = announced_url()
            learn(url, ROWS[:3])
            os.killpg(process.pid, ending)
            said = process.stdout.read()
        if ending != signal.SIGKILL:
            assert process.returncode == 0
            assert "Traceback" not in said
            assert redis.connection.parse_url(url)["password"] not in said
            assert is_down(url)
            assert announced_url() is None
        with started():
            model = learn(url, ROWS[3:])
        assert (model.rows, model.theta["y"]) == (5, THETA)
        assert is_down(url)
    finally:
        with EmbeddedServer(home):  # a failure must not leave an orphan running
            pass


@pytest.mark.thorough
def test_commands_find_a_server_in_another_folder_and_a_second_up_is_refused(tmp_path):
    folder = tmp_path / "elsewhere"
    with started("--dir", folder):
        second = run(*THETASTREAM, "up", "--dir", folder)
        assert second.returncode == 1
        assert "already running" in second.stderr

        learn(output_of(*THETASTREAM, "url", "--dir", folder).strip(), ROWS)
        assert json.loads(output_of(*THETASTREAM, "show", "a", "--json"))["theta"]["y"] == THETA
    stopped = run(*THETASTREAM, "url")
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "not running" in stopped.stderr


def test_up_serves_the_web_with_the_users_token_and_takes_the_ports_given(monkeypatch):
    port, redis_port = free_port(), free_port()
    monkeypatch.setenv("THETASTREAM_TOKEN", "t" * 16)
    with started("--redis-port", redis_port, port=port) as process:
        assert f"http://127.0.0.1:{port}/" in process.stdout.readline()
        assert announced_url().endswith(f":{redis_port}")
        rows = f"http://127.0.0.1:{port}/models/a/rows"
        assert httpx.post(rows, json={"rows": ROWS}).status_code == 401
        bearer = {"authorization": f"Bearer {'t' * 16}"}
        assert httpx.post(rows, json={"rows": ROWS}, headers=bearer).json()["sent"] == len(ROWS)


def test_a_busy_web_port_is_replaced_only_if_it_was_the_default(monkeypatch, capsys):
    def stop(*_):
        if announced_url():
            raise KeyboardInterrupt

    monkeypatch.setattr("thetastream.cli.up._check", stop)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = taken.getsockname()[1]
        monkeypatch.setattr("thetastream.cli.up.DEFAULT_PORT", busy)
        with pytest.raises(InputError, match=f"port {busy}"):
            up(port=busy)
        up()
    said = capsys.readouterr()
    assert f"Port {busy} is in use" in said.err
    assert int(re.search(r"http://127.0.0.1:(\d+)", said.out)[1]) != busy


def test_up_ends_when_its_server_dies():
    with started() as process:
        os.kill(redis.Redis.from_url(announced_url()).info()["process_id"], signal.SIGKILL)
        said = process.stdout.read()
        assert process.wait() == 1
    assert "killed by signal 9" in said
    assert "Traceback" not in said
    assert announced_url() is None


def test_up_ends_when_its_worker_dies(monkeypatch):
    from thetastream.workers.worker import Worker

    urls = []
    monkeypatch.setattr(Client, "workers", lambda _: 1)
    monkeypatch.setattr(Worker, "run", lambda *_: urls.append(eventually(announced_url)))
    with pytest.raises(NoWorkerError, match="worker stopped"):
        up(port=0)
    assert is_down(urls[0])


def test_a_throwaway_stack_learns_and_is_not_announced(tmp_path):
    with running_stack(tmp_path / "demo") as (url, dashboard):
        assert learn(url, ROWS).theta["y"] == THETA
        assert httpx.get(f"{dashboard}/models/a").json()["rows"] == len(ROWS)
        assert announced_url() is None
    assert is_down(url)
