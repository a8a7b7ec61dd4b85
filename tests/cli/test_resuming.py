"""Pushing a file again, partitions, and backups, from the command line."""

import json

import numpy as np
import pytest

from thetastream.ingest.wire import outgoing
from thetastream.store.log import Log

pytestmark = pytest.mark.thorough

X = np.arange(100.0)
Y = 2 * X + np.sin(X)


@pytest.fixture
def file(write, monkeypatch):
    """Eleven entries' worth of rows, of which the one on line 57 is bad."""
    monkeypatch.setattr(outgoing, "CELLS_PER_ENTRY", 20)
    lines = [f"{x},{y}" for x, y in zip(X, Y, strict=True)]
    return write("\n".join(["x,y", *lines[:55], "big,1", *lines[55:]]))


def interrupted(served, *arguments):
    append, turns = Log.append, iter(range(4))

    def append_a_few(log, fields):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return append(log, fields)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Log, "append", append_a_few)
        assert served(*arguments).status == 130


def assert_holds(served, copies):
    model = json.loads(served("show", "m", "--json").out)
    assert (model["rows"], model["rejected"]) == (100 * copies, copies)
    np.testing.assert_allclose(model["theta"]["y"], np.polyfit(X, Y, 1)[::-1])


@pytest.mark.parametrize(
    ("first", "second"), [("", ""), ("--partitions 3", ""), ("", "--partitions 3")]
)
def test_an_interrupted_push_is_finished_and_doubles_no_row(served, file, first, second):
    interrupted(served, "push", "m", file, *first.split())
    finish = served("push", "m", file, *second.split())
    assert "Learned 60 rows, rejected 1." in finish.out
    assert 'line 57, column "x"' in finish.out
    assert "Skipped 40 rows" in finish.out
    repeat = served("push", "m", file)
    assert (repeat.status, "already read" in repeat.out) == (0, True)
    assert_holds(served, 1)

    interrupted(served, "push", "m", file, "--again")
    assert served("push", "m", file).status == 0
    assert_holds(served, 2)
    assert "Learned 100 rows" in served("push", "m", file, "--again").out
    assert_holds(served, 3)


def test_partitions_share_the_rows_and_go_with_their_model(served, client, file, write):
    assert served("push", "m", file, "--partitions", 2, "--na", "-9").status == 0
    assert [client.model(f"m.part-{n}").current().rows for n in (1, 2)] == [51, 49]
    assert client.model("m.part-2").current().settings.na == ["-9"]
    assert "line 3," in served("push", "m", write("x,y\n1,2\nbig,3\n", "more.csv")).out
    assert "has 2 partitions" in served("push", "m", file, "--partitions", 3).err
    assert served("delete", "m").out == "Deleted m and its partitions, m.part-1, m.part-2.\n"
    assert served("push", "m", file, "--partitions", 2, "--window", 5).status == 2
    assert client.models() == []


def test_a_file_with_no_usable_row_fails_each_time(served, write):
    file = write("x,y\n1,a\n")
    assert [served("push", "m", file).status for _ in range(2)] == [2, 2]


def test_backup_and_restore(served, file, tmp_path):
    saved = tmp_path / "m.backup"
    served("push", "m", file)
    assert served("backup", "m", tmp_path / "absent" / "file").status == 2
    assert served("backup", "m", saved).status == 0
    assert served("restore", saved).status == 2
    assert served("restore", file).status == 2
    assert served("restore", saved, "--as", "n").out.startswith("Restored n: 100 rows")
    served("push", "m", file, "--again")
    assert served("restore", saved, "--replace").status == 0
    assert "already read" in served("push", "m", file).out
    assert_holds(served, 1)
