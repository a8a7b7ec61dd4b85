"""A model's partitions are deleted, saved and restored with it."""

import httpx
import numpy as np
import pytest

from tests.support.streams import json_array
from thetastream.errors import InputError

ROWS = [{"x": i, "y": i * i % 7} for i in range(40)]


def theta_of(rows):
    return np.polyfit([row["x"] for row in rows], [row["y"] for row in rows], 1)[::-1]


@pytest.fixture
def whole(real_stream):
    """Two partitions and another source, with ten rows each; and an open vote of its own."""
    sources = ["m.part-1", "m.part-2", "other"]
    for place, name in enumerate(sources):
        real_stream.sibling(name).learn(json_array(ROWS[10 * place : 10 * place + 10]), {"x": 1})
    real_stream.learn(ROWS[30])
    real_stream.ask("configure", sources=sources)
    real_stream.ask("save", name="kept")
    return real_stream


def test_deleting_takes_the_partitions_and_no_other_source(whole, client, web):
    assert httpx.delete(f"{web}/models/m").status_code == 204
    assert client.models() == ["other"]


@pytest.mark.parametrize("damage", [("SET", "{"), ("LPUSH", "1")])
def test_a_damaged_model_can_be_deleted(whole, raw, damage):
    raw.delete(whole.key("model"))
    raw.execute_command(damage[0], whole.key("model"), damage[1])
    assert whole.model.delete()
    assert not raw.keys(whole.key("*"))


def test_a_copy_under_another_name_has_partitions_of_its_own(whole, client, raw, tmp_path):
    whole.send("configure", sources="m.part-2,m.part-1,other")  # still unread
    whole.model.backup(tmp_path / "file")
    whole.model.delete()
    copy = whole.sibling("copy")
    copy.model.restore(tmp_path / "file")
    assert client.models() == ["copy", "copy.part-1", "copy.part-2", "other"]
    assert copy.model.current().partitions == ["copy.part-1", "copy.part-2"]
    assert not [name for name, data in raw.hgetall(copy.key("state")).items() if b"m.part" in data]

    whole.sibling("copy.part-2").learn(json_array(ROWS[31:]))
    model = copy.drain()
    assert (model.rows, model.rejected) == (40, 3)
    assert model.theta["y"] == pytest.approx(theta_of(ROWS))


def test_replacing_leaves_no_stale_partition(whole, client, tmp_path):
    whole.model.backup(tmp_path / "two")
    client.model("other").backup(tmp_path / "none")
    whole.sibling("m.part-3").learn(ROWS[39])
    whole.ask("configure", sources=["m.part-1", "m.part-3"])
    whole.model.restore(tmp_path / "two", replace=True)
    assert client.models() == ["m", "m.part-1", "m.part-2", "other"]
    assert whole.drain().theta["y"] == pytest.approx(theta_of(ROWS[:31]))
    whole.model.restore(tmp_path / "none", replace=True)
    assert client.models() == ["m", "other"]


def test_nothing_is_restored_if_a_partition_cannot_be(whole, raw, tmp_path):
    whole.model.backup(file := tmp_path / "file")
    whole.sibling("copy.part-2").add(ROWS[0])
    before = set(raw.keys())
    with pytest.raises(InputError, match=r'"copy\.part-2" exists'):
        whole.sibling("copy").model.restore(file)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match="cut off"):
        whole.sibling("new").model.restore(file)
    assert set(raw.keys()) == before
