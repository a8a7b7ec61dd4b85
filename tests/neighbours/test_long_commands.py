"""A long command stays in bounded memory, can be stopped, and takes no worker down for ever."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.faults.site import kill
from tests.support.answers import A_THETA, ENDLESS, A
from tests.support.processes import eventually
from tests.support.streams import Stream
from thetastream import InputError, fit
from thetastream.core import blocks, sparse
from thetastream.model import commands, replay, spooling
from thetastream.workers import job
from thetastream.workers.membership import LEASE_SECONDS, Membership


@pytest.fixture
def stream(raw, redis_url):
    return Stream(raw, redis_url)


def shops(count, levels):
    random = np.random.default_rng(0)
    x, shop = random.normal(size=count), random.permutation(count) % levels
    y = x + shop % 3 + random.standard_t(3, count)
    return {"x": x, "shop": shop, "y": y, "_weight": random.uniform(0.5, 2, count)}


@pytest.mark.parametrize(
    "options",
    [
        {"method": "sgd", "alpha": 0.01, "epochs": 2, "shuffle": True},
        {"method": "minibatch", "alpha": 0.01, "epochs": 2, "batch_size": 701, "scale": True},
        {"method": "minibatch", "epochs": 3, "batch_size": 7},
        {"method": "sgd", "epochs": 3, "loss": "huber", "l2": 0.01},
        {"loss": "huber"},
    ],
)
@pytest.mark.parametrize("levels", [3, 40])
def test_a_run_over_spooled_blocks_is_the_run_over_one_array(stream, monkeypatch, levels, options):
    rows, meaning = shops(3000, levels), {"categorical": ["shop"], "half_life": 2000}
    monkeypatch.setattr(sparse, "_DENSEST", 0)
    expected = fit(rows, **meaning, **options)
    monkeypatch.undo()
    monkeypatch.setattr(commands, "HELD_BYTES", 20_000)
    monkeypatch.setattr(spooling, "_BLOCK_BYTES", 10_000)
    monkeypatch.setattr(blocks, "_GATHERED_BYTES", 30_000)
    stream.send("configure", **meaning)
    for start in range(0, 3000, 150):
        stream.model.push({name: cells[start : start + 150] for name, cells in rows.items()})
    reply = stream.ask("train", **options)
    assert reply["history"] == approx(expected.history, rel=1e-7)
    assert reply["theta"]["y"] == approx(expected.theta["y"], abs=1e-6)


def test_a_run_over_many_levels_never_makes_them_all_dense(stream):
    stream.send("configure", categorical=["shop"], mode="manual")
    stream.model.push(shops(100_000, 300))  # 240 MB, dense
    stream.drain()
    tracemalloc.start()
    reply = stream.ask("train", method="sgd", epochs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply["rows_used"] == 100_000
    assert peak < 80e6


def test_a_queued_train_is_cancelled_however_quick(stream):
    stream.learn(*A)
    request = stream.send("train", alpha=0.01, iterations=1)
    stream.ask("cancel")
    assert stream.results("reply", request)[0]["status"] == "cancelled"
    assert (stream.model.current().theta["y"], stream.model.history()) == (approx(A_THETA), [])


def test_a_cancel_that_comes_as_a_train_ends_stops_it(stream, monkeypatch):
    def run_training(*arguments, original=commands.run_training):
        stream.send("cancel")
        return original(*arguments)

    monkeypatch.setattr(commands, "run_training", run_training)
    stream.learn(*A)
    assert stream.ask("train", alpha=0.01, iterations=1)["status"] == "cancelled"
    assert stream.model.current().theta["y"] == approx(A_THETA)


@pytest.mark.parametrize(("named", "status"), [(False, "ok"), (True, "cancelled")])
def test_a_queued_configure_is_cancelled_only_by_name(stream, monkeypatch, named, status):
    monkeypatch.setattr(job, "_STUCK_SECONDS", 0)
    stream.learn(*A)
    request = stream.send("configure", window=2)
    reply = stream.ask("cancel", **{"request": request} if named else {})
    assert reply["settings"]["window"] == (None if named else 2)
    assert stream.results("reply", request)[0]["status"] == status


@pytest.mark.parametrize(("stuck_after", "status"), [(60, "ok"), (0, "cancelled")])
def test_a_running_configure_is_cancelled_once_it_is_stuck(
    stream, monkeypatch, stuck_after, status
):
    def compare(*arguments, original=replay._compare):
        stream.send("cancel")
        return original(*arguments)

    monkeypatch.setattr(replay, "_compare", compare)
    monkeypatch.setattr(job, "_STUCK_SECONDS", stuck_after)
    monkeypatch.setattr(job, "_LOOK_SECONDS", 0)
    stream.learn(*A)
    assert stream.ask("configure", window=2)["status"] == status


def test_a_worker_that_was_cut_off_does_not_take_the_others_for_dead(client, raw):
    mine, other = Membership(client.connection), Membership(client.connection)
    other.renew()
    mine.renew()
    raw.delete("theta:workers")
    mine._lease_end -= LEASE_SECONDS
    mine.renew()
    assert mine.others == {other.worker}
    mine._trusts_until -= LEASE_SECONDS
    mine.renew()
    assert not mine.others


def test_a_command_that_runs_out_of_memory_is_answered(stream, monkeypatch):
    monkeypatch.setattr(commands, "run_training", lambda *arguments: np.empty(2**55))
    stream.learn(*A)
    assert "too little memory" in stream.ask("train")["message"]


@pytest.mark.thorough
def test_a_command_is_given_up_once_two_workers_have_died_in_it(site):
    stream, owners = site.stream(), {""}
    stream.add(*A)
    request = stream.send("train", **ENDLESS)
    for end in (lambda worker: worker.terminate() or worker.wait(), kill, kill):
        worker = site.start_worker()
        eventually(lambda: site.owner("m") not in owners)
        eventually(lambda: site.raw.hget(stream.key("state"), "running"))
        owners.add(site.owner("m"))
        end(worker)
    site.start_worker()
    (reply,) = eventually(lambda: stream.results("reply", request))
    assert reply["status"] == "cancelled"
    assert "two workers died" in reply["message"]
    assert stream.model.train().theta["y"] == approx(A_THETA)


def test_a_slip_in_features_is_refused_at_the_first_rows(worker, client, raw):
    model = client.model("m")
    for _ in range(40):
        model.push(shops(500, 3))
    model.sync()
    sent = raw.info("stats")["total_net_output_bytes"]
    with pytest.raises(InputError, match=r'column "shpo".*did you mean "shop"'):
        model.configure(features=["x", "shpo"])
    assert raw.info("stats")["total_net_output_bytes"] - sent < 40 * 500 * 32 / 2
