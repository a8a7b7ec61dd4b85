"""Someone else trims, deletes or overwrites a model's keys while a worker follows it."""

from contextlib import contextmanager

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from tests.support.processes import eventually
from thetastream.errors import StoreError


@pytest.fixture
def stream(served):
    """A model that has learned the first three rows of A."""
    stream = served.stream()
    stream.add(*A[:3])
    stream.model.sync()
    return stream


@contextmanager
def at_once(stream):
    with stream.raw.pipeline() as transaction:
        yield transaction
        transaction.execute()


def assert_another_model_learns(stream):
    other = stream.sibling("other")
    other.add(*A)
    assert other.model.sync().theta["y"] == approx(A_THETA)


@pytest.mark.parametrize("part", ["input", "state", "results", "rejected", "model"])
def test_a_key_of_the_wrong_type_holds_up_its_model_alone(stream, part):
    key, aside = stream.key(part), "aside"
    existed = stream.raw.exists(key)
    with at_once(stream) as transaction:
        transaction.xadd(stream.key("input"), A[3])
        if existed:
            transaction.rename(key, aside)
        transaction.rpush(key, "mine")
    assert b"WRONGTYPE" in eventually(lambda: stream.raw.get(stream.key("fault")))
    with pytest.raises(StoreError, match="WRONGTYPE"):
        stream.model.sync()
    assert_another_model_learns(stream)
    assert stream.raw.lrange(key, 0, -1) == [b"mine"]

    stream.raw.rename(aside, key) if existed else stream.raw.delete(key)
    stream.add(A[4])
    eventually(lambda: stream.model.current().rows == 5)
    assert stream.model.sync().theta["y"] == approx(A_THETA)


@pytest.mark.parametrize(
    ("damage", "message"),
    [({"format": 999}, "format 999"), ({"state": "rubbish"}, "damaged")],
)
def test_state_that_cannot_be_read_is_refused_and_left_alone(stream, damage, message):
    def stored():
        state = stream.raw.hgetall(stream.key("state"))
        del state[b"owner"]
        return state, stream.raw.get(stream.key("model")), stream.raw.xlen(stream.key("results"))

    stream.raw.hset(stream.key("state"), mapping=damage | {"commit": "another's"})
    before = stored()
    stream.add(*A[3:])
    with pytest.raises(StoreError, match=message):
        stream.model.sync()
    assert_another_model_learns(stream)
    assert stored() == before


@pytest.mark.parametrize(("kept", "rows"), [(1, 4), (0, 3)])
def test_entries_trimmed_unread_are_reported_as_lost(stream, kept, rows):
    with at_once(stream) as transaction:
        transaction.xadd(stream.key("input"), A[3]).xadd(stream.key("input"), A[4])
        transaction.xtrim(stream.key("input"), maxlen=kept, approximate=False)
    eventually(lambda: stream.model.current().lost)
    model = stream.model.current()
    assert (model.rows, model.lost) == (rows, 5 - rows)


def test_an_entry_deleted_unread_is_reported_as_lost(stream):
    key, later = stream.key("input"), 2**50
    with at_once(stream) as transaction:
        for number, row in enumerate([A[3], {"x": 0, "y": 99}, A[4]]):
            transaction.xadd(key, row, id=f"{later}-{number}")
        transaction.xdel(key, f"{later}-1")
    model = stream.model.sync()
    assert (model.lost, model.theta["y"]) == (1, approx(A_THETA))


@pytest.mark.parametrize("ids", [["*", "*"], ["1-1", "1-2"]], ids=["later ids", "earlier ids"])
def test_a_stream_that_is_made_again_is_read_from_its_start(stream, ids):
    with at_once(stream) as transaction:
        transaction.delete(stream.key("input"))
        for entry_id, row in zip(ids, A[3:], strict=True):
            transaction.xadd(stream.key("input"), row, id=entry_id)
    eventually(lambda: stream.model.current().rows == 5)
    model = stream.model.current()
    assert (model.lost, model.theta["y"]) == (0, approx(A_THETA))


def test_a_model_outlives_its_stream(served, stream):
    stream.raw.delete(stream.key("input"))
    eventually(lambda: not served.owner("m"))
    assert stream.model.current().rows == 3
    stream.add(*A[3:])
    assert stream.model.sync().theta["y"] == approx(A_THETA)


def test_lost_state_is_learned_again_from_the_buffered_rows(stream):
    stream.raw.delete(stream.key("state"))
    stream.add(*A[3:])
    model = stream.model.sync()
    assert (model.rows, model.theta["y"]) == (5, approx(A_THETA))


def test_deleting_a_model_removes_its_keys_and_no_others(stream):
    stream.add({"y": "bad"})
    assert stream.model.sync().rejected == 1
    neighbour = stream.sibling("m2")
    neighbour.add(*A[:3])
    neighbour.model.sync()
    stream.raw.set("theta:m", "unrelated")

    stream.add(*A[3:])  # so that the worker is busy with it
    assert stream.model.delete()
    neighbour.add(*A[3:])
    assert neighbour.model.sync().theta["y"] == approx(A_THETA)
    assert_another_model_learns(stream)
    assert stream.raw.keys("*{m}*") == []
    assert stream.raw.get("theta:m") == b"unrelated"
