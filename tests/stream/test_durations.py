"""`half_life` and `window` as durations."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from thetastream import fit
from thetastream.ingest.frames import as_rows, gather
from thetastream.ingest.rows import Origins
from thetastream.model import commands, modes, report, suspects
from thetastream.model.learning import concluded, new_learner
from thetastream.model.state import Model
from thetastream.model.stored import codec
from thetastream.pictures.sampler import Sampler
from thetastream.schemas.options import Settings, Training

HOUR, START, YEAR_2099 = 3600.0, 1.7e9, 4.08e9
FADING, WINDOW = {"half_life": "20h"}, {"window": "4d"}
both = pytest.mark.parametrize("options", [FADING, WINDOW], ids=["half_life", "window"])


def series(rows, per_hour=10, d=2):
    """A drifting slope. Times are uneven, often repeated, and a tenth of them are late."""
    random = np.random.default_rng(0)
    X = random.normal(10, 2, (rows, d))
    y = np.linspace(0, 3, rows) * X[:, 0] - X[:, 1] + random.normal(size=rows)
    times = START + np.cumsum(random.exponential(HOUR / per_hour, rows)) // 60 * 60
    lateness = random.uniform(0, 150 * HOUR, rows) * (random.random(rows) < 0.1)
    return X, y, times - lateness


def weights_of(options, times):
    ages = (times.max() - times) / HOUR
    return 0.5 ** (ages / 20) if "half_life" in options else 1.0 * (ages < 96)


def least_squares(X, y, weights):
    roots = np.sqrt(weights)
    return np.linalg.lstsq(np.c_[np.ones(len(y)), X] * roots[:, None], y * roots)[0]


def rows_of(X, y, times):
    rows, places = as_rows(gather(X, y, None, targets=["y"])), np.arange(len(y))
    return replace(rows, origins=Origins(places, places + 1, None, times))


def learned(X, y, times, cuts=(), **options):
    """Stored and loaded after each read."""
    model = Model("m", new_learner(Settings.parse(options)))
    for read in np.split(np.arange(len(y)), cuts):
        model, _ = model.learning(rows_of(X[read], y[read], times[read]))
        model = codec.load("m", codec.dump(replace(model, learner=concluded(model.learner))))
    return model


def theta_of(*data, **options):
    return learned(*data, **options).learner.theta[0]


@both
def test_theta_is_weighted_least_squares_however_the_rows_are_read(options):
    X, y, times = series(2500)
    times[2000:] += 90 * HOUR
    expected = least_squares(X, y, weights := weights_of(options, times))
    model = learned(X, y, times, [1, 7, 1100, 2001, 2002, 2480, 2499], **options)
    assert_allclose(model.learner.theta[0], expected, atol=1e-8)
    inside = f"the {weights.sum():.0f} rows of the last 4d"
    assert report.describe(model).J_covers in (inside, "all rows, with a half-life of 20h")


@both
def test_the_outline_of_wide_rows_has_the_same_weights(options):
    X, y, times = series(420, per_hour=3, d=128)
    outline = learned(X, y, times, [400], mode="manual", **options).learner.dataset.outline
    assert_allclose(outline.mean, np.average(np.c_[X, y], 0, weights_of(options, times)))


@both
def test_rows_further_apart_than_the_duration_move_the_clock_at_once(options):
    X, y, _ = series(30)
    times = START + 100 * HOUR * np.arange(30)
    assert learned(X, y, times, **options).learner.dataset.aging.now == times[-1]


@both
@pytest.mark.parametrize("wild", [[0], [1], [700], [700, 701], [1190], [1199]])
def test_a_wild_time_counts_as_one_of_the_present(options, wild):
    X, y, times = series(1200)
    sane = times.copy()
    times[wild], sane[wild] = YEAR_2099, 0
    sane[wild] = [sane[: row + 17].max() for row in wild]
    theta = theta_of(X, y, times, [5, 701, 710], **options)
    assert_allclose(theta, least_squares(X, y, weights_of(options, sane)), atol=1e-9)


@both
@pytest.mark.parametrize("mode", ["batch", "sgd"])
@pytest.mark.parametrize("half_lives", [520, 1040, 5000])
def test_a_long_gap_leaves_the_rows_after_it(options, mode, half_lives):
    X, y, times = series(600)
    times[300:] = times[:300].max() + half_lives * 20 * HOUR + np.arange(300)
    y[300:] = 2 * X[300:, 0] + X[300:, 1]
    for end in (301, 303):
        model = learned(X[:end], y[:end], times[:end], mode=mode, **options)
        assert np.isfinite([*model.learner.theta[0], report.describe(model).J]).all()
    assert_allclose(theta_of(X, y, times, mode=mode, **options)[1:], [2, 1], atol=0.02)


@both
@pytest.mark.parametrize(
    "descent",
    [{"mode": "sgd"}, {"mode": "minibatch"}, {"mode": "sgd", "alpha": 0.01, "scale": True}],
)
def test_a_descent_is_the_same_to_the_bit_however_the_rows_are_read(options, descent):
    X, y, times = series(1500)
    times[[3, 600]], X[5, 0] = YEAR_2099, 1e6
    times[1000:] += 500 * HOUR
    whole = theta_of(X, y, times, **options, **descent)
    assert_array_equal(theta_of(X, y, times, [2, 9, 14, 601, 1001], **options, **descent), whole)


def test_a_descent_forgets_by_even_times_as_it_does_by_rows():
    X, y, _ = series(2000)
    by_time = theta_of(X, y, START + 60.0 * np.arange(2000), mode="sgd", half_life="100min")
    assert_allclose(by_time, theta_of(X, y, np.zeros(2000), mode="sgd", half_life=100), rtol=1e-3)


@both
def test_a_descent_passes_over_rows_from_long_ago(options):
    X, y, times = series(600)
    times[500:] = 0
    theta = theta_of(X[:500], y[:500], times[:500], mode="sgd", **options)
    assert_array_equal(theta_of(X, -y, times, mode="sgd", **options), -theta)


@both
@pytest.mark.parametrize("held_bytes", [np.inf, 1000])
def test_a_run_over_the_rows_weighs_them_by_their_times(options, held_bytes, monkeypatch):
    monkeypatch.setattr(commands, "HELD_BYTES", held_bytes)
    X, y, times = series(1500)
    sane = times.copy()
    times[900], sane[900] = YEAR_2099, np.delete(times[:917], 900).max()
    model = learned(X, y, times, mode="manual", **options)
    buffer = (rows_of(X[part], y[part], times[part]) for part in (slice(905), slice(905, None)))
    training = Training.parse({"loss": "huber", "huber_delta": 1e6})
    _, found = commands.run_training(model, training, buffer, lambda _: True)
    assert_allclose(found.theta[0], least_squares(X, y, weights_of(options, sane)), atol=1e-4)


@both
def test_another_loss_is_fitted_to_the_same_weights(options):
    X, y, times = series(1500)
    theta = theta_of(X, y, times, [800], loss="huber", huber_delta=1e6, **options)
    assert_allclose(theta, least_squares(X, y, weights_of(options, times)), atol=1e-6)


@both
def test_a_suspect_ages_by_its_time_and_can_be_taken_out(options):
    X, y, times = series(1500)
    sane = times.copy()
    y[1200], times[1200], sane[1200] = 1e5, YEAR_2099, np.delete(times[:1217], 1200).max()
    learner = learned(X, y, times, [1200, 1205], **options).learner
    weights = weights_of(options, sane)
    assert_allclose(learner.theta[0], least_squares(X, y, weights))
    (suspect,) = learner.dataset.suspects
    weights[1200] = 0
    J = suspects.without(learner.dataset, suspect).squared_cost(learner.objective)
    assert_allclose(J.minimum[0], least_squares(X, y, weights))


def test_a_window_holds_no_more_than_the_most_rows(monkeypatch):
    monkeypatch.setattr(modes, "MAX_WINDOW", 900)
    X, y, times = series(3000, per_hour=50)
    weights = weights_of(WINDOW, times) * (np.arange(3000) >= 2100)
    theta = theta_of(X, y, times, [1000, 2900, 2990], **WINDOW)
    assert_allclose(theta, least_squares(X, y, weights))
    times[2000:] = 0  # they push out all that counted
    assert np.isfinite(report.describe(learned(X, y, times, **WINDOW)).J)


def test_pictures_sample_the_rows_of_the_window():
    X, y, times = series(5000)
    dataset, sampler = learned(X, y, times, **WINDOW).learner.dataset, Sampler()
    sampler.add(dataset, rows_of(X, y, times))
    sample = sampler.examples(dataset.design)
    assert len(sample) > 150
    assert sample.times.min() > times.max() - 96 * HOUR


def send(stream, X, y, times):
    pipeline = stream.raw.pipeline(transaction=False)
    for (a, b), target, time in zip(X.tolist(), y.tolist(), times, strict=True):
        pipeline.xadd(stream.key("input"), {"a": a, "b": b, "y": target}, f"{time * 1000:.0f}-*")
    pipeline.execute()


@both
def test_entries_are_dated_by_their_ids_when_they_are_learned_again(stream, options):
    X, y, times = series(200, per_hour=1)
    send(stream, X, y, times := np.sort(times).round())
    stream.drain()
    theta = stream.ask("configure", **options)["theta"]["y"]
    assert_allclose(theta, least_squares(X, y, weights_of(options, times)))


def test_a_replay_needs_the_rows_of_the_whole_duration(stream):
    X, y, times = series(200, per_hour=1)
    send(stream, X, y, times := np.sort(times).round())
    stream.drain()
    stream.raw.xtrim(stream.key("input"), 120, approximate=False)
    assert "the rows of the last 8d again" in stream.ask("configure", window="8d")["message"]
    theta = stream.ask("configure", **WINDOW)["theta"]["y"]
    assert_allclose(theta, least_squares(X, y, weights_of(WINDOW, times)))


@both
def test_a_pool_ages_a_quiet_source_by_the_newest_time(stream, options):
    X, y, times = series(200, per_hour=1)
    times = np.sort(times).round()
    for name, part in (("quiet", slice(60)), ("busy", slice(60, None))):
        send(source := stream.sibling(name), X[part], y[part], times[part])
        source.ask("configure", **options)
    stream.ask("configure", sources=["quiet", "busy"])
    expected = least_squares(X, y, weights_of(options, times))
    assert_allclose(stream.ask("train", method="exact")["theta"]["y"], expected)


@both
def test_fit_refuses_a_duration_for_rows_with_no_times(options):
    run = fit(*series(20)[:2], **options)
    assert run.status == "invalid"
    assert "these rows have no times" in run.message
