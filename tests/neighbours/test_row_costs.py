"""One more row costs what it changes."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.faults.proxy import COMMIT
from tests.support.answers import A_THETA, A
from tests.support.processes import eventually
from tests.support.streams import Stream
from tests.topologies.load import running
from thetastream import fit
from thetastream.core import least_squares
from thetastream.store import fence, pieces
from thetastream.workers.worker import Worker

pytestmark = pytest.mark.thorough


def numbers(count, d, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, d))
    return X, X[:, 0] + random.normal(size=count)


def calls(raw, command):
    return raw.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


@pytest.fixture
def proxy(site):
    """What a worker of this process sends passes through it."""
    proxy = site.proxy()
    with running(Worker(proxy.url).run):
        yield proxy


def bytes_a_row(proxy, model, send, rows):
    before = proxy.bytes
    for row in rows:
        send(row)
        model.sync()
    return (proxy.bytes - before) / len(rows)


@pytest.mark.parametrize(
    "options", [{}, {"mode": "sgd", "half_life": 50}, {"mode": "sgd", "window": 900}]
)
def test_a_row_of_700_features_sends_under_200_kb(site, proxy, options):
    """Among these 40 is one that brings the stored summary up to date."""
    model, (X, y) = site.client.model("m"), numbers(1275, 700)
    X[500, 3] = 1e9  # a wild row, which is kept apart
    model.configure(**options)
    for part in (slice(1085), slice(1085, 1235)):
        model.push(X[part], y[part])
        model.sync()
    assert bytes_a_row(proxy, model, lambda i: model.push(X[[i]], y[[i]]), range(1235, 1275)) < 2e5


def test_a_new_level_in_sgd_costs_no_solve_and_no_square(site, proxy, monkeypatch):
    model, y = site.client.model("m"), np.random.default_rng(0).normal(size=1220)
    shops = [f"s{i % 600}" for i in range(1200)] + [f"new{i}" for i in range(20)]
    model.configure(mode="sgd", categorical=["shop"])
    model.push({"shop": shops[:1200], "y": y[:1200]})
    assert model.sync().solved_as_of is None
    monkeypatch.delattr(least_squares, "solve")

    def send(i):
        model.push({"shop": shops[i], "y": y[i]})

    assert bytes_a_row(proxy, model, send, range(1200, 1220)) < 4 * 600**2 / 8
    now, errors = model.current(), model.predict({"shop": shops}) - y
    assert (now.solved_as_of, len(now.features)) == (1200, 619)
    assert (now.J, now.statistics["y"].r2) == approx(
        (errors @ errors / 2440, 1 - errors @ errors / 1220 / y.var())
    )
    assert now.J_min == approx(np.mean((y[:600] - y[600:1200]) ** 2) / 8)

    monkeypatch.undo()
    fresh = model.save()
    assert (fresh.solved_as_of, fresh.J, fresh.J_min) == (
        None,
        approx(now.J),
        approx(now.J_min * 1200 / 1220),
    )


@pytest.mark.parametrize("options", [{}, {"half_life": 300}, {"window": 700}])
def test_a_wide_model_is_whole_after_each_new_level_and_restart(raw, redis_url, options):
    stream, random = Stream(raw, redis_url), np.random.default_rng(1)
    shops, (X, y) = np.r_[random.permutation(1100) % 140, 140:146], numbers(1106, 1)
    stream.send("configure", categorical=["shop"], **options)
    for part in (slice(1100), slice(1100, 1103), slice(1103, None)):
        stream.model.push({"x": X[part, 0], "shop": shops[part], "y": y[part]})
        stream.drain()
    ages = np.arange(1106)[::-1]
    roots = 0.5 ** (ages / options.get("half_life", np.inf) / 2) * (
        ages < options.get("window", 1106)
    )
    design = np.c_[X, np.eye(146)[shops]]
    expected = design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0]
    assert stream.model.predict({"x": X[:, 0], "shop": shops})[-700:] == approx(expected[-700:])
    stream.sibling("pool").send("configure", sources=["m"])
    assert approx(stream.model.current().J) == stream.sibling("pool").drain().J


def test_a_row_beside_idle_models_is_watched_with_few_of_them(worker, client, raw):
    models = [client.model(f"idle{number}") for number in range(200)]
    for model in models:
        model.push({"x": 1, "y": 2})
    assert all(model.sync().rows == 1 for model in models)
    with raw.monitor() as monitor:
        models[0].push({"x": 1, "y": 2})
        commands = (each["command"] for each in monitor.listen())
        watch = next(each for each in commands if "BLOCK" in each and "{idle0}:input" in each)
    assert watch.count(":input") <= 48
    assert raw.info()["blocked_clients"] < 40
    # They became quiet one by one, and their small watches are merged.
    eventually(lambda: len(worker._lookout._watched) == 200 and worker._lookout._watches == 5)


def test_a_commit_does_not_copy_the_oldest_entry(worker, client, raw):
    model = client.model("m")
    model.push(*numbers(10, 2))
    model.sync()
    raw.config_resetstat()
    for seed in range(5):
        model.push(*numbers(1, 2, seed))
        assert (model.sync().lost, model.backlog()) == (0, 0)
    assert calls(raw, "xinfo|groups") >= 5
    assert calls(raw, "xinfo|stream") == 0


@pytest.mark.parametrize("options", [{"window": 20_000}, {"loss": "huber", "mode": "batch"}])
def test_a_window_of_levels_is_kept_sparse(raw, redis_url, options):
    stream, shops = Stream(raw, redis_url), np.arange(8000) % 100
    rows = {"shop": shops, "y": shops % 7 + numbers(8000, 1)[1]}
    stream.send("configure", categorical=["shop"], **options)
    stream.model.push(rows)
    stream.drain()
    assert raw.memory_usage(stream.key("state"), samples=0) < 8000 * 100 * 8 / 4
    model = stream.learn({"shop": 3, "y": 3})
    every = {"shop": [*shops, 3], "y": [*rows["y"], 3]}
    expected = fit(every, categorical=["shop"], loss=options.get("loss", "squared"))
    assert model.theta["y"] == approx(expected.theta["y"], abs=1e-5)


def test_a_large_commit_goes_in_pieces_and_leaves_none_behind(site, monkeypatch, tmp_path):
    monkeypatch.setattr(fence, "_BULKY_BYTES", 2**18)
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 2**16)
    stream, proxy, (X, y) = site.stream(), site.proxy(), numbers(1800, 300)

    def piece_count():
        return sum(name.startswith(b"piece:") for name in site.raw.hkeys(stream.key("state")))

    stream.model.push(X[:1200], y[:1200])
    stream.drain()
    needed = piece_count()
    stream.model.push(X[1200:], y[1200:])
    trap = proxy.hold(COMMIT)
    with running(Worker(proxy.url).run):
        assert trap.sprung.wait(60)
        assert piece_count() == 2 * needed > 0
        assert len(stream.model.predict_interval(X[:1]).lower) == 1  # from the old ones
        site.raw.hset(stream.key("state"), "owner", "another:worker")
        trap.opened.set()
        stream.model.sync()
        assert piece_count() == needed
        version = stream.model.save().version
    expected = fit(X, y).predict_interval(X[:2])
    stream.model.backup(tmp_path / "file")
    stream.sibling("copy").model.restore(tmp_path / "file")
    for model in (stream.model, stream.sibling("copy").model):
        for asked in (None, version):
            assert np.ravel(model.predict_interval(X[:2], version=asked)) == approx(
                np.ravel(expected)
            )


def test_a_document_stays_whole_however_the_commit_is_cut(raw, redis_url, monkeypatch):
    monkeypatch.setattr(fence, "_BULKY_BYTES", 0)
    monkeypatch.setattr(fence, "_LARGE_BYTES", 60)
    stream = Stream(raw, redis_url)
    stream.learn(*A[:3])
    assert stream.ask("save")["rows"] == 3
    assert stream.learn(*A[3:]).theta["y"] == approx(A_THETA)
    assert len(stream.model.history()) == len(stream.model.predict_interval([6]).lower) == 1
