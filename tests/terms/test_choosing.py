"""What `auto` and the penalties make of data whose truth is known."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from thetastream import fit
from thetastream.backtesting import backtest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def columns(rows, names="abc", seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame({name: random.uniform(-2, 2, rows) for name in names})


def noise(rows, size=1.0):
    return np.random.default_rng(99).normal(0, size, rows)


def bent(data):
    return np.sin(2 * data["a"].to_numpy()) + (data["b"] * data["c"]).to_numpy()


def dated(y, step="h", start="2024-01-01"):
    times = np.datetime64(start) + np.arange(len(y)).astype(f"m8[{step}]")
    return pl.DataFrame({"t": times.astype("M8[ms]"), "y": y})


def late_error(data, **options):
    found = backtest(data, targets=["y"], time="t", terms="auto", every=100, **options)
    return found.scores(len(data) // 4)["the model"].rmse


@pytest.mark.parametrize(("truth", "error"), [(lambda x: 3 * x, 0.035), (np.sin, 0.04)])
def test_a_curve_is_as_smooth_as_its_truth(truth, error):
    x, grid = np.random.default_rng(0).uniform(0, 10, 2000), np.linspace(0.1, 9.9, 99)
    run = fit({"x": x, "y": truth(x) + noise(2000, 0.3)}, targets=["y"], terms="curve(x)")
    assert rmse(run.predict({"x": grid}) - truth(grid)) < error


def test_a_common_value_does_not_use_up_the_knots():
    x = np.maximum(np.random.default_rng(0).uniform(-90, 10, 3072), 0)
    run = fit({"x": x, "y": np.sin(x)}, targets=["y"], terms="curve(x)")
    assert rmse(run.predict({"x": x[x > 0]}) - np.sin(x[x > 0])) < 0.02


@pytest.mark.parametrize("terms", ["curve(x)", "auto"])
@pytest.mark.parametrize("end", [10, -10])
def test_a_curve_follows_a_sorted_column_past_the_rows_that_gave_its_knots(terms, end):
    x = np.linspace(0, end, 2000)
    run = fit({"x": x, "y": np.sin(x)}, targets=["y"], terms=terms)
    assert_allclose(run.predict({"x": x}), np.sin(x), atol=0.1)


def test_the_penalty_of_levels_is_the_noise_over_their_spread():
    random = np.random.default_rng(0)
    effects, codes = random.normal(0, 0.5, 256), random.permutation(1024) % 256
    y = effects[codes] + noise(1024)
    run = fit({"g": [f"g{code}" for code in codes], "y": y}, targets=["y"], terms="shrink(g)")
    found = run.predict({"g": [f"g{code}" for code in range(256)]})
    kept = np.polyfit(np.bincount(codes, y) / 4, found, 1)[0]
    assert kept == pytest.approx(4 / (4 + 1 / 0.5**2), abs=0.08)


@pytest.mark.parametrize(("rows", "size"), [(40, 1), (1000, 5), (1000, 0)])
def test_auto_is_the_plain_line_where_that_is_the_truth(rows, size):
    data = columns(rows)
    y = data.to_numpy() @ [1, -2, 0.5] + noise(rows, size)
    assert fit(data, y, terms="auto").terms == "a + b + c"


def test_auto_finds_a_curve_and_a_pair_and_its_formula_gives_the_same_model():
    data, fresh = columns(1500, "abcde"), columns(500, "abcde", seed=1)
    y = bent(data) + noise(1500, 0.3)
    run = fit(data, y, terms="auto")
    assert rmse(run.predict(fresh) - bent(fresh)) < 0.07
    assert_allclose(fit(data, y, terms=run.terms).predict(fresh), run.predict(fresh), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_change_the_choice(unit):
    data = columns(400)
    y = bent(data) + noise(400, 0.3)
    scaled, plain = fit(data * unit, y / unit, terms="auto"), fit(data, y, terms="auto")
    assert_allclose(scaled.predict(data * unit) * unit, plain.predict(data), atol=1e-4)


def test_rows_of_little_weight_do_not_hide_the_truth():
    data, sizes = columns(1024), np.tile([0.1, 30], 512)
    run = fit(data, bent(data) + sizes * noise(1024), sizes**-2, terms="auto")
    assert rmse(run.predict(data) - bent(data)) < 0.1


def test_each_target_gets_its_terms_whatever_its_size():
    data = columns(1024)
    Y = np.column_stack([1e6 * np.sin(2 * data["a"].to_numpy()), data["b"] * data["c"]])
    errors = fit(data, Y + noise(Y.shape) * [1e5, 0.1], terms="auto").predict(data) - Y
    assert (errors.std(axis=0) < [5e4, 0.05]).all()


def test_huber_loss_sees_past_wild_targets():
    data = columns(1024)
    y = bent(data) + noise(1024, 0.2) + 1e4 * (np.arange(1024) % 30 == 0)
    assert rmse(fit(data, y, terms="auto", loss="huber").predict(data) - bent(data)) < 0.15


def test_logistic_loss_takes_no_curve_for_the_sigmoid_but_finds_a_real_one():
    data, draws = columns(3072), np.random.default_rng(1).logistic(size=3072)
    straight = fit(data, 1.0 * (draws < 3 * data["a"].to_numpy()), terms="auto", loss="logistic")
    assert straight.terms == "a + b + c"
    run = fit(data, 1.0 * (draws < bent(data)), terms="auto", loss="logistic")
    assert rmse(run.predict(data) - 1 / (1 + np.exp(-bent(data)))) < 0.04


def test_with_about_as_many_columns_as_rows_auto_beats_the_line():
    X = np.random.default_rng(0).normal(size=(596, 80))
    y = X[:, :5].sum(axis=1) + noise(596)
    auto, line = (fit(X[:96], y[:96], **options) for options in ({"terms": "auto"}, {}))
    assert rmse(auto.predict(X[96:]) - y[96:]) < 0.8 * rmse(line.predict(X[96:]) - y[96:])


@pytest.mark.parametrize("terms", ["auto", "curve(a):g + shrink(same + one) + curve(same)"])
@pytest.mark.parametrize("rows", [1, 2, 5, 16, 50])
def test_few_rows_and_constants_give_a_model(terms, rows):
    data = columns(rows).with_columns(
        same=0.1, one=pl.lit("x"), g=pl.Series(["p", "q"] * 25)[:rows]
    )
    for y in (np.full(rows, 7.0), noise(rows)):
        run = fit(data, y, terms=terms)
        assert rmse(run.predict(data) - y) <= y.std() + 1e-6


@pytest.mark.parametrize("horizon", [1, 6])
def test_a_random_walk_gets_the_last_value(horizon):
    data = dated(noise(600).cumsum(), "D")
    assert (
        fit(data, targets=["y"], time="t", horizon=horizon, terms="auto").terms
        == "shrink(last(y, 1))"
    )


def test_dated_rows_that_owe_nothing_to_their_past_get_the_line():
    data = columns(600)
    data = data.hstack(dated(data.to_numpy() @ [1, -2, 0.5] + noise(600)))
    assert fit(data, targets=["y"], time="t", terms="auto").terms == "a + b + c"


def test_a_series_keeps_all_of_many_columns_that_matter_and_its_past_too():
    X = np.random.default_rng(0).normal(size=(1024, 70))
    data = pl.DataFrame(X).hstack(dated(X.sum(axis=1)))
    run = fit(data.with_columns(pl.col("y").cum_sum()), targets=["y"], time="t", terms="auto")
    assert_allclose(run.theta["y"][1:], 1, atol=1e-6)


def test_rows_that_share_one_time_get_the_line():
    data = columns(40).with_columns(t=pl.datetime(2024, 1, 1), y=noise(40))
    assert fit(data, targets=["y"], time="t", terms="auto").terms == "a + b + c"


def test_a_week_of_hours_is_learned_a_day_ahead_despite_gaps():
    hours = np.arange(1500)
    y = np.sin(hours * np.pi / 12) * np.where(hours // 24 % 7 < 5, 5, 1) + noise(1500, 0.5)
    assert late_error(dated(y).filter(hours % 50 > 2), horizon="24h") < 0.6


@pytest.mark.parametrize(
    ("cycle", "step", "start"),
    [(37, "m", "2024-01-01"), (12, "M", "1970-01")],
)
def test_a_cycle_is_found_by_its_length_or_by_the_calendar(cycle, step, start):
    y = np.random.default_rng(0).normal(0, 3, cycle)[np.arange(600) % cycle] + noise(600, 0.3)
    assert late_error(dated(y, step, start), horizon=3) < 0.55


def test_freshness_falls_as_the_last_value_ages():
    hours = np.cumsum(np.tile([1, 1, 2, 4], 10))
    data = dated(np.zeros(81))[hours].with_columns(y=np.tile([1, 1, 0.5, 0.25], 10))
    run = fit(data, targets=["y"], time="t", terms="freshness(y, 1h)")
    assert_allclose(run.theta["y"], [0, 1], atol=1e-9)
