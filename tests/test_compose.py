"""docker-compose.yml without a Docker engine: the file, and its services as local processes."""

import json
import os
import shutil
import sys
from pathlib import Path

import httpx
import pytest
import redis

from tests.support.processes import ROOT, background, eventually, free_port, output_of, run
from thetastream.embedded.binary import find_server

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")


def services(password="", web_port=""):
    command = ["docker-compose", "--profile", "example", "config", "--format", "json"]
    env = {"REDIS_PASSWORD": password, "WEB_PORT": str(web_port)}
    document = output_of(*command, cwd=ROOT, env=env)
    return json.loads(document)["services"]


def test_only_loopback_is_published_and_data_is_on_a_volume():
    found = services()
    published = [port for service in found.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in published} == {"127.0.0.1"}
    assert [(v["type"], v["target"]) for v in found["redis"]["volumes"]] == [("volume", "/data")]
    assert [name for name, service in found.items() if "profiles" in service] == ["producer"]


@pytest.mark.parametrize("password", ["", "s3cret"])
def test_the_services_learn_the_example(tmp_path, password):
    found, port = services(password, free_port()), free_port()
    path = os.pathsep.join(
        [str(Path(sys.executable).parent), str(find_server().parent), os.environ["PATH"]]
    )

    def local(name):
        """How to run a service here: only the address differs from its container."""
        environment = {
            variable: value.replace("@redis:6379", f"@127.0.0.1:{port}")
            for variable, value in found[name]["environment"].items()
        }
        return {"env": environment | {"PATH": path}, "cwd": tmp_path}

    def healthy(name, *address):
        _, program, *arguments = found[name]["healthcheck"]["test"]
        return run(program, *address, *arguments, **local(name)).returncode == 0

    assert not healthy("redis", "-p", port)
    server = [*found["redis"]["command"], "--bind", "127.0.0.1", "--port", port]
    with background(*server, **local("redis")):
        eventually(lambda: healthy("redis", "-p", port))
        connection = redis.Redis.from_url(local("worker")["env"]["THETASTREAM_REDIS_URL"])
        assert connection.config_get("appendonly", "requirepass") == {
            "appendonly": "yes",
            "requirepass": password,
        }
        assert not healthy("worker")
        with background(*found["worker"]["command"], **local("worker")) as worker:
            eventually(lambda: healthy("worker"))
            producer = [word.replace("/app/", f"{ROOT}/") for word in found["producer"]["command"]]
            model = json.loads(output_of(*producer, **local("producer")))
            assert not healthy("web")
            command = [word.replace("0.0.0.0", "127.0.0.1") for word in found["web"]["command"]]
            with background(*command, **local("web")) as web:
                dashboard, token = web.stdout.readline().split()[-1].split("#token=")
                assert healthy("web")
                assert dashboard.endswith(f":{found['web']['ports'][0]['published']}/")
                assert httpx.get(f"{dashboard}models").status_code == 401
                bearer = {"authorization": f"Bearer {token}"}
                assert httpx.get(f"{dashboard}models/houses", headers=bearer).json()["rows"] == 1000
        assert (worker.returncode, web.returncode) == (0, 0)

    assert model["rows"] == 1000
    # The producer's own coefficients. The margin is ten standard errors of the intercept.
    assert model["theta"]["y"] == pytest.approx([50_000, 120, 8_000], rel=0.12)
