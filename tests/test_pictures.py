"""The sample and the surface of J, against sums taken directly over the rows."""

import numpy as np
import pytest

import thetastream
from thetastream.pictures.sampler import SAMPLE_ROWS

RANGES = (-2.0, 3.0), (0.5, 4.0)


def rows(count):
    random = np.random.default_rng(1)
    X = random.normal(3, 2, (count, 3))
    return X, X @ [[1, 2], [-1, 0], [0.5, 3]] + random.normal(size=(count, 2))


@pytest.mark.parametrize("pair", [(0, 2), (3, 1)])
@pytest.mark.parametrize(
    ("options", "loss", "count"),
    [
        ({}, lambda e: e**2 / 2, 3000),
        ({"intercept": False}, lambda e: e**2 / 2, 3000),
        ({"loss": "huber", "huber_delta": 1}, lambda e: np.where(e < 1, e**2 / 2, e - 0.5), 200),
    ],
)
def test_the_surface_is_the_cost_with_the_other_parameters_held(options, loss, count, pair):
    X, Y = rows(count)
    scene = thetastream.fit(X, Y, l1=0.1, l2=0.3, iterations=1, **options).scene()
    theta = np.arange(8.0).reshape(2, 4) / 4
    grid = scene.surface(theta, 1, pair, RANGES, points=6)
    theta[1, list(pair)] = 2.0, 1.2
    slopes = theta[:, 1:]
    penalty = 0.1 * np.abs(slopes).sum() + 0.15 * (slopes**2).sum()
    errors = np.abs(X @ slopes.T + theta[:, 0] - Y)
    assert grid[1, 4] == pytest.approx(loss(errors).sum() / count + penalty)


def test_the_default_view_holds_the_path():
    run = thetastream.fit(*rows(500))
    scene = run.scene()
    thetas = scene.thetas(run.path)
    pair = scene.default_pair(thetas, 1)
    assert pair == (1, 3)  # the second feature has no part in this target
    for place, (low, high) in zip(pair, scene.default_ranges(thetas, 1, pair), strict=True):
        assert low < thetas[:, 1, place].min() < thetas[:, 1, place].max() < high


def test_a_live_model_samples_its_latest_good_rows(client, worker, raw):
    model = client.model("m")
    model.push([{"x": n, "side": "ab"[n % 2], "y": 2 * n} for n in range(5)])
    with raw.pipeline() as pipeline:
        for n in range(5, 1500):
            pipeline.xadd("theta:{m}:input", {"x": n, "side": "ab"[n % 2], "y": 2 * n})
        pipeline.xadd("theta:{m}:input", {"x": "bad", "side": "a", "y": 1}).execute()
    model.train()
    sample = model.scene().sample
    assert len(sample) == SAMPLE_ROWS
    assert sample.X[:, 0].min() > 400
    assert np.array_equal(sample.X[:, 1], sample.X[:, 0] % 2)
    assert np.array_equal(sample.Y[:, 0], 2 * sample.X[:, 0])


def test_with_no_rows_buffered_there_is_still_a_surface(client, worker):
    model = client.model("m")
    model.configure(keep=0)
    model.push([1, 2, 3], [2, 4, 6])
    model.save()
    model.save()
    scene = model.scene()
    assert scene.sample.X.shape == (0, 1)
    grid = scene.surface(np.zeros((1, 2)), 0, (0, 1), ((0, 1), (0, 2)), points=2)
    assert grid == pytest.approx(np.array([[28 / 3, 35 / 6], [0, 0.5]]))


def test_a_pooled_model_samples_its_sources(client, worker):
    client.model("part").push([1, 2, 3], [2, 4, 6])
    whole = client.model("whole")
    whole.configure(sources=["part"])
    whole.sync()
    assert whole.scene().sample.Y.tolist() == [[2], [4], [6]]
