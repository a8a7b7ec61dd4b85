"""What only a whole process shows: signals, pipes and imports."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.processes import THETASTREAM, eventually


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*THETASTREAM, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def model(client, worker):
    model = client.model("m")
    model.push([[1], [2], [3], [4], [5]], [3, 4, 8, 9, 11])
    model.sync()
    return model


def test_the_worker_answers_its_check_and_stops_cleanly(command, client, redis_url):
    assert command("worker", "--check", "--redis", redis_url).status == 1
    with started("worker", "--redis", redis_url) as process:
        eventually(client.workers)
        assert command("worker", "--check", "--redis", redis_url).status == 0
        process.terminate()
        assert process.wait(30) == 0


def test_watch_prints_results_until_interrupted(model, redis_url):
    with started("watch", "m", "--json", "--redis", redis_url) as process:
        assert "Watching" in process.stderr.readline()
        model.push([[6]], [13.3])
        result = json.loads(process.stdout.readline())
        assert (result["kind"], result["rows"]) == ("update", 6)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_interrupting_train_cancels_the_run(model, raw, redis_url):
    def newest():
        return json.loads(raw.xrevrange("theta:{m}:results", count=1)[0][1][b"json"])

    def statuses():
        entries = raw.xrange("theta:{m}:results")
        return [json.loads(fields[b"json"]).get("status") for _, fields in entries]

    endless = ["--method", "sgd", "--alpha", "1e-9", "--epochs", 10**12]
    with started("train", "m", *endless, "--redis", redis_url) as process:
        eventually(lambda: newest()["kind"] == "progress")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert "Traceback" not in process.stderr.read()
    eventually(lambda: "cancelled" in statuses())


def test_a_closed_pipe_is_quiet(model, redis_url):
    with started("show", "m", "--redis", redis_url) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(30)) == ("", 0)


def test_show_loads_no_heavy_library(model, redis_url):
    arguments = ["-X", "importtime", "-m", "thetastream", "show", "m", "--redis", redis_url]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"numpy", "polars", "numba", "scipy", "rich"}


@pytest.mark.thorough
def test_demo_learns_the_generating_line_by_each_method(cli):
    done = cli("demo", "--once", "--json")
    models = [json.loads(line) for line in done.stdout.splitlines()]
    assert [model["model"] for model in models] == ["batch", "sgd", "minibatch"]
    for model in models:
        assert model["theta"]["y"] == pytest.approx([4, 3, -2], abs=0.1)
        assert model["J"] == pytest.approx(0.5**2 / 2, rel=0.1)
