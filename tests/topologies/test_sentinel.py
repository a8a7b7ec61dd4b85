"""A primary is killed under load, and Sentinel promotes its replica."""

import pytest

from tests.topologies.load import ROWS_PER_PUSH, Producer, await_pushes, replay, running, served
from tests.topologies.servers import Servers


@pytest.mark.thorough
def test_each_row_that_survives_a_failover_counts_once(tmp_path):
    with Servers(tmp_path) as servers, served(servers.sentinel(), workers=2) as client:
        primary, replica = servers.nodes
        producers = [Producer(client.model(name)) for name in "abc"]
        with running(*(producer.run for producer in producers)) as check:
            await_pushes(producers, 30, check)
            primary.process.kill()
            primary.process.wait()
            sent_before = [len(producer.pushes) for producer in producers]
            await_pushes(producers, 30, check)

        assert replica.info()["role"] == "master"
        assert list(replica.info("keyspace")) == ["db2"]
        for producer, cut in zip(producers, sent_before, strict=True):
            model, pushes = producer.model.sync(60), producer.pushes
            # Replication is asynchronous, so Redis itself may lose the last pushes before the kill.
            gone = len(pushes) - model.rows // ROWS_PER_PUSH
            assert 0 <= gone < 10
            assert model.theta["y"] in [
                pytest.approx(replay(pushes[: end - gone] + pushes[end:]), abs=1e-14)
                for end in (cut, cut + 1)
            ]
