"""Primaries of a Cluster are killed under load, and their replicas take over."""

import json

import pytest

from tests.support.processes import eventually
from tests.topologies.load import ROWS_PER_PUSH, Producer, await_pushes, replay, running, served
from tests.topologies.servers import Servers
from tests.topologies.test_cluster import MODELS, home_of


def retained_pushes(model, node):
    """The rows of each entry in the stream. One that was sent twice counts where it came first."""
    pushes = {}
    for _, fields in node.xrange(f"theta:{{{model}}}:input"):
        if b"_command" not in fields:
            rows = [[row["x"], row["y"]] for row in json.loads(fields[b"_json"])]
            pushes.setdefault((fields[b"_producer"], fields[b"_seq"]), rows)
    return list(pushes.values())


@pytest.mark.thorough
def test_each_row_that_survives_a_failover_counts_once(tmp_path):
    with Servers(tmp_path) as servers, served(servers.cluster(), workers=2) as client:
        primaries = servers.nodes.copy()
        (roster,) = [node for node in primaries if node.keys("theta:workers")]
        victims = [next(node for node in primaries if node is not roster), roster]
        for node in primaries:  # which also has them gossip often, so new nodes join quickly
            node.config_set("cluster-node-timeout", 1000)
        heirs = [servers.replicate(victim) for victim in victims]
        for node in heirs:
            node.config_set("cluster-node-timeout", 1000)
        producers = [Producer(client.model(name)) for name in MODELS]
        assert {home_of(name, primaries) for name in MODELS} == set(primaries)

        with running(*(producer.run for producer in producers)) as check:
            await_pushes(producers, 10, check)
            for victim, heir in zip(victims, heirs, strict=True):
                victim.process.kill()
                victim.process.wait()
                await_pushes(producers, 25, check)  # past a sync, which needs a worker
                assert heir.info()["role"] == "master"
                primaries[primaries.index(victim)] = heir

        eventually(lambda: client.workers() == 2)
        for producer in producers:
            model = producer.model.sync(60)
            pushes = retained_pushes(model.model, home_of(model.model, primaries))
            # Replication is asynchronous, so Redis itself may lose the last pushes before a kill.
            assert 0 <= len(producer.pushes) - len(pushes) < 10
            assert (model.rows, model.lost) == (ROWS_PER_PUSH * len(pushes), 0)
            assert model.theta["y"] == pytest.approx(replay(pushes), abs=1e-14)
        assert client.models() == list(MODELS)
