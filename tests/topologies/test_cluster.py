"""A Cluster of real nodes, shared by several workers, while its slots move."""

import time
from unittest.mock import Mock

import pytest
from redis.crc import key_slot

from tests.support.processes import eventually
from tests.topologies.load import ROWS_PER_PUSH, Producer, await_pushes, replay, running, served
from tests.topologies.servers import ADMIN, Servers
from thetastream.store import doorbell

MODELS = "abcdef"


def home_of(model, nodes):
    (home,) = [node for node in nodes if node.keys(f"theta:{{{model}}}:input")]
    return home


def move_slot(key, source, target, nodes):
    """As `redis-cli --cluster reshard` does, but a key at a time, so clients meet each step."""
    slot = key_slot(key.encode())
    target.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    while keys := source.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1):
        source.migrate("127.0.0.1", target.port, keys, 0, 5000, auth=ADMIN)
        time.sleep(0.05)
    for node in [target, source, *nodes]:
        node.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target.id)


@pytest.mark.thorough
def test_a_reshard_under_load_loses_and_doubles_nothing(tmp_path):
    with Servers(tmp_path) as servers, served(servers.cluster(), workers=3) as client:
        nodes = servers.nodes
        producers = [Producer(client.model(name)) for name in MODELS]
        assert {home_of(name, nodes) for name in MODELS} == set(nodes)

        def owners():
            tokens = [home_of(m, nodes).hget(f"theta:{{{m}}}:state", "owner") for m in MODELS]
            return {token.partition(b":")[0] for token in tokens if token}

        eventually(lambda: len(owners()) == 3)
        with running(*(producer.run for producer in producers)) as check:
            await_pushes(producers, 5, check)
            newcomer = servers.grow()
            for name in MODELS:
                source = home_of(name, nodes)
                target = newcomer if name in "ab" else nodes[(nodes.index(source) + 1) % 3]
                move_slot(name, source, target, nodes)
                assert home_of(name, nodes) is target
            (roster,) = [node for node in nodes if node.keys("theta:workers")]
            move_slot("theta:workers", roster, newcomer, nodes)
            await_pushes(producers, 10, check)

        for producer in producers:
            model = producer.model.sync(60)
            assert (model.rows, model.lost) == (ROWS_PER_PUSH * len(producer.pushes), 0)
            assert model.theta["y"] == pytest.approx(replay(producer.pushes), abs=1e-14)
        assert client.models() == list(MODELS)


def test_a_busy_worker_does_not_poll_quiet_streams_at_every_turn(monkeypatch):
    now, asked = [0.0], []
    monkeypatch.setattr(doorbell, "time", Mock(monotonic=lambda: now[0]))
    connection = Mock(is_cluster=True, call_many=lambda reads: asked.extend(reads) or {})
    bell, positions = doorbell.Doorbell(connection), dict.fromkeys("abc", "1-0")
    bell.wait(positions, 0)
    asked.clear()
    for turn in range(1000):
        now[0] = 60 + turn / 100
        bell.wait(positions if turn % 2 else dict.fromkeys("bc", "1-0"), 0)
    assert [asked.count(key) for key in "abc"] == [10, 10, 10]
