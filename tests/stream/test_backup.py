"""A restored model must go on exactly as the one that was saved."""

import numpy as np
import pytest
import redis

from tests.support.answers import A
from tests.support.streams import Stream, block
from thetastream.embedded.server import EmbeddedServer
from thetastream.errors import InputError
from thetastream.store import backup
from thetastream.store.keys import Keys


def entries(seed, count):
    cells = np.random.default_rng(seed).normal(size=(count, 20, 3)).tolist()
    return [block([{"a": a, "b": b, "y": a - b + e} for a, b, e in rows]) for rows in cells]


def learned(model):
    return model.model_dump(exclude={"model", "version", "last_id"})


@pytest.fixture
def saved(real_stream, tmp_path):
    """A model with a window, a trimmed buffer, a refused row and unread entries; and its file."""
    real_stream.send("configure", mode="sgd", window=300, keep=20_000)
    real_stream.learn({"a": 1, "b": 2, "y": "none"}, *entries(1, 100))
    real_stream.add(*entries(2, 30))
    real_stream.model.backup(tmp_path / "m.backup")
    return real_stream, tmp_path / "m.backup"


def test_it_continues_bit_for_bit_on_another_server(saved, tmp_path):
    original, file = saved
    with EmbeddedServer(tmp_path / "other") as server, redis.Redis.from_url(server.url) as raw:
        copy = Stream(raw, server.url, "copy")
        copy.model.restore(file)
        assert copy.model.backlog() == 30
        assert copy.model.current() == original.model.current().model_copy(update={"model": "copy"})
        assert 30 < raw.xlen(copy.key("input")) < 100
        for part in ("input", "rejected"):
            assert raw.xrange(copy.key(part)) == original.raw.xrange(original.key(part))
        assert copy.results("update") == [r | {"model": "copy"} for r in original.results("update")]
        assert {raw.ttl(key) for key in raw.scan_iter()} == {-1}

        ours, theirs = (each.learn(*entries(3, 10)) for each in (copy, original))
        assert learned(ours) == learned(theirs)
        assert (ours.rows, ours.lost) == (2800, 0)
        raw.xdel(copy.key("input"), copy.add(*entries(4, 3))[1])
        assert copy.drain().lost == 1


@pytest.mark.parametrize("keep", [0, 20_000])
def test_a_model_may_learn_and_trim_during_its_backup(saved, monkeypatch, keep):
    original, file = saved
    original.ask("configure", keep=keep)
    original.add(*entries(5, 3))
    write = backup.write_archive

    def learning_meanwhile(records):
        for place, record in enumerate(records):
            yield record
            if place == 1:
                original.learn(*entries(6, 60))

    monkeypatch.setattr(backup, "write_archive", lambda p, r: write(p, learning_meanwhile(r)))
    original.model.backup(file)
    copy = original.sibling("copy")
    copy.model.restore(file)
    assert copy.raw.xrange(copy.key("input")) == copy.raw.xrange(original.key("input"))
    assert learned(copy.learn(*entries(7, 5))) == learned(original.learn(*entries(7, 5)))


def test_a_damaged_or_foreign_file_changes_nothing(saved, raw):
    original, file = saved
    whole, before = file.read_bytes(), {key: raw.dump(key) for key in raw.scan_iter()}
    cuts = [whole[:size] for size in (0, 10, 29, 35, 70, len(whole) // 2, len(whole) - 1)]
    flipped = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
    for content in (*cuts, flipped, b"x,y\n1,2\n", whole.replace(b"format 2", b"format 3", 1)):
        file.write_bytes(content)
        with pytest.raises(InputError, match=r"damaged|not a thetastream backup|upgrade"):
            original.model.restore(file, replace=True)
    assert {key: raw.dump(key) for key in raw.scan_iter()} == before


def test_a_live_model_is_replaced_only_on_request(saved, worker):
    original, file = saved
    original.add(*entries(8, 5))
    assert original.model.sync().rows == 2700
    with pytest.raises(InputError, match="exists"):
        original.model.restore(file)
    original.model.restore(file, replace=True)
    original.add(*entries(9, 1))
    assert (original.model.sync().rows, original.model.current().lost) == (2620, 0)


def test_unread_entries_of_any_width_and_sorted_sets_are_copied(real_stream, tmp_path, monkeypatch):
    saved, raw = Keys.saved.fget, real_stream.raw
    monkeypatch.setattr(Keys, "saved", property(lambda keys: saved(keys) | {"more": keys.fault}))
    raw.zadd(real_stream.key("fault"), {"a": 0.1, "b": -2})
    real_stream.add({"x": 1}, {f"x{j}": j for j in range(5000)}, {b"\xff": b"\0"})
    real_stream.model.backup(tmp_path / "file")
    copy = real_stream.sibling("copy")
    copy.model.restore(tmp_path / "file")
    assert raw.xrange(copy.key("input")) == raw.xrange(real_stream.key("input"))
    assert raw.zrange(copy.key("fault"), 0, -1, withscores=True) == [(b"b", -2), (b"a", 0.1)]


def test_the_client_that_fed_a_model_can_feed_its_copy(worker, client, tmp_path):
    for row in A[:3]:
        client.model("a").push(row)
    client.model("a").backup(tmp_path / "file")
    client.model("b").restore(tmp_path / "file")
    client.model("b").push(A[3:])
    assert client.model("b").sync().rows == 5
