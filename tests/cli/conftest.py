from types import SimpleNamespace

import pytest

from thetastream.cli.app import run


@pytest.fixture
def command(capsys):
    """Run a command in this process, which spares each test the imports."""

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return invoke


@pytest.fixture
def served(command, redis_url, worker, monkeypatch):
    """`command`, with a server and a worker behind it."""
    monkeypatch.setenv("THETASTREAM_REDIS_URL", redis_url)
    return command


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="rows.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture
def line_file(write):
    """Least squares gives θ = (0.7, 2.1) and J = 0.19."""
    return write("x,y\n1,3\n2,4\n3,8\n4,9\n5,11\n", "line.csv")
