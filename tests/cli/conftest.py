import os
import shutil
from contextlib import suppress
from functools import partial
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pg8000.dbapi
import pytest

from tests.support.processes import background, eventually, free_port, output_of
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


@pytest.fixture(scope="session")
def postgres():
    """A way to connect to a PostgreSQL server of the tests' own."""
    installed = os.pathsep.join([*glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    if not (initdb := shutil.which("initdb", path=installed)):
        pytest.skip("needs PostgreSQL")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # it will not run as root
    pg8000.dbapi.paramstyle = "qmark"
    connect = partial(pg8000.dbapi.connect, "tests", "127.0.0.1", "postgres", port)

    def answers():
        with suppress(pg8000.Error):
            return connect().close() or True

    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        who = {"user": user, "cwd": folder}
        output_of(
            initdb, "-U", "tests", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync", "data", **who
        )
        server = Path(initdb).resolve().with_name("postgres")
        with background(server, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", **who):
            eventually(answers)
            yield connect
