"""docker-compose.cluster.yml without a Docker engine: the file, and its commands run locally."""

import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.answers import A_THETA, A
from tests.support.processes import ROOT, background, eventually, free_port, output_of, run
from thetastream import Client
from thetastream.embedded.binary import find_server

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
NODES = ["node1", "node2", "node3"]


def services(password=""):
    command = "docker-compose -f docker-compose.cluster.yml --profile cli config --format json"
    document = output_of(*command.split(), cwd=ROOT, env={"REDIS_PASSWORD": password})
    return json.loads(document)["services"]


def test_only_the_web_is_published_and_each_node_has_its_own_volume():
    found = services()
    published = [(name, port["host_ip"]) for name in found for port in found[name].get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    assert len({found[name]["volumes"][0]["source"] for name in NODES}) == 3
    assert {found[name]["user"] for name in [*NODES, "join"]} == {"redis"}


@pytest.mark.parametrize("password", ["", "s3cret"])
def test_the_services_learn_a_file(tmp_path, password):
    found, ports = services(password), {name: free_port() for name in NODES}
    path = [str(Path(sys.executable).parent), str(find_server().parent), os.environ["PATH"]]

    def here(text):
        """Only addresses differ from the containers'. Compose reads $$ as $."""
        for name, port in ports.items():
            address = found[name]["networks"]["default"]["ipv4_address"]
            text = text.replace(f"{address}:6379", f"127.0.0.1:{port}")
        return text.replace("$$", "$")

    def command(name):
        return [here(word) for word in found[name]["command"]]

    def local(name):
        (tmp_path / name).mkdir(exist_ok=True)
        environment = {key: here(value) for key, value in found[name]["environment"].items()}
        return {"env": environment | {"PATH": os.pathsep.join(path)}, "cwd": tmp_path / name}

    def healthy(name, *address):
        _, program, *arguments = found[name]["healthcheck"]["test"]
        return run(program, *address, *arguments, **local(name)).returncode == 0

    with ExitStack() as stack:
        for name, port in ports.items():
            address = "--bind", "127.0.0.1", "--port", port, "--cluster-port", free_port()
            stack.enter_context(background(*command(name), *address, **local(name)))
        eventually(lambda: all(healthy(name, "-p", port) for name, port in ports.items()))
        for _ in range(2):  # it runs again at each `up`
            output_of(*command("join"), **local("join"))
        if not password:
            return  # the rest does not depend on it

        workers = [
            stack.enter_context(background(*command("worker"), **local("worker")))
            for _ in range(found["worker"]["deploy"]["replicas"])
        ]
        with Client(local("worker")["env"]["THETASTREAM_REDIS_URL"]) as client:
            eventually(lambda: client.workers() == len(workers) > 1)
        assert healthy("worker")
        push = *found["cli"]["entrypoint"], "push", "houses", "-", "--json"
        table = "x,y\n" + "".join(f"{row['x']},{row['y']}\n" for row in A)
        model = json.loads(output_of(*push, input=table, **local("cli")))

    assert {worker.returncode for worker in workers} == {0}
    assert model["theta"]["y"] == pytest.approx(A_THETA)
