"""The README's `bash` and `python` examples, run as written against `thetastream up`."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.processes import (
    ROOT,
    THETASTREAM,
    background,
    eventually,
    free_port,
    output_of,
    run,
)
from thetastream import Client
from thetastream.embedded.binary import find_server


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.fixture
def port(home):
    """The web port of a running `thetastream up`."""
    with background(*THETASTREAM, "up", "--port", port := free_port()):
        eventually(lambda: run(*THETASTREAM, "worker", "--check").returncode == 0)
        yield port


def test_the_examples_print_what_they_promise(port, tmp_path):
    # Redis and Valkey both keep a `redis-cli` beside the server.
    folders = Path(sys.executable).parent, os.environ["PATH"], find_server().parent
    path = os.pathsep.join(map(str, folders))

    def lines_of(*command):
        return output_of(*command, env={"PATH": path}, cwd=tmp_path).splitlines()

    by_command_line, by_redis_cli, by_http = examples("bash")
    [by_python] = examples("python")
    assert lines_of("/bin/sh", "-ec", by_command_line)[-1].startswith("price = 345105.1")

    _, prediction, status = lines_of(sys.executable, "-c", by_python)
    assert prediction == "[13.3]"
    assert status.startswith("max_iterations")

    if shutil.which("curl"):
        [answer] = lines_of("/bin/sh", "-ec", by_http.replace(":8000", f":{port}"))
        assert json.loads(answer)["predictions"] == [{"price": pytest.approx(345105.1, abs=0.1)}]

    if shutil.which("redis-cli", path=path):
        assert json.loads(lines_of("/bin/sh", "-ec", by_redis_cli)[-1])["features"] == ["x"]
        assert Client().model("line").sync().theta["y"] == pytest.approx([1, 2])
