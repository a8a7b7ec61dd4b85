"""The README's `bash` and `python` examples, run as written against `thetastream up`."""

import json
import os
import re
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


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def test_the_examples_print_what_they_promise(home, tmp_path):
    def lines_of(*command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return output_of(*command, env={"PATH": path}, cwd=tmp_path).splitlines()

    by_command_line, by_redis_cli, by_http = examples("bash")
    [by_python] = examples("python")
    port = free_port()
    with background(*THETASTREAM, "up", "--port", port):
        eventually(lambda: run(*THETASTREAM, "worker", "--check").returncode == 0)

        assert lines_of("bash", "-ec", by_command_line)[-1].startswith("price = 345105.1")

        [answer] = lines_of("bash", "-ec", by_http.replace(":8000", f":{port}"))
        assert json.loads(answer)["predictions"] == [{"price": pytest.approx(345105.1, abs=0.1)}]

        assert json.loads(lines_of("bash", "-ec", by_redis_cli)[-1])["features"] == ["x"]
        assert Client().model("line").sync().theta["y"] == pytest.approx([1, 2])

        _, prediction, status = lines_of(sys.executable, "-c", by_python)
        assert prediction == "[13.3]"
        assert status.startswith("max_iterations")
