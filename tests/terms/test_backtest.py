"""A backtest predicts each row from the earlier ones alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.datasets import load_series
from tests.support.series import Streamed, series
from thetastream import InputError, backtest


@settings(max_examples=12)
@given(
    st.sampled_from(["auto", "curve(x) + hour() + curve(lag(y, 24h))"]),
    st.sampled_from(["batch", "sgd"]),
    st.sampled_from([1, 24]),
    st.integers(30, 139),
)
def test_a_later_target_never_changes_an_earlier_prediction(terms, mode, hours, changed):
    data = series(140)
    options = {
        "terms": terms,
        "time": "t",
        "mode": mode,
        "horizon": f"{hours}h" if hours > 1 else None,
    }
    before = backtest(data, every=13, **options)
    after = backtest(data.assign(y=data.y + 50 * (data.index >= changed)), every=13, **options)
    end = changed + hours  # nor one that is less than the horizon later
    assert_array_equal(after.predictions[:end], before.predictions[:end])
    assert_array_equal(after.margins[:end], before.margins[:end])
    for name, each in before.baselines.items():
        assert_array_equal(after.baselines[name][:end], each[:end])


def test_it_agrees_with_least_squares_refitted_at_every_row():
    data = series(60)
    found = backtest(data, terms="x + lag(y, 1)", time="t", every=1)
    X, y = np.c_[np.ones(60), data.x, data.y.shift(1)], data.y.to_numpy()
    expected = [X[i] @ np.linalg.lstsq(X[1:i], y[1:i])[0] for i in range(10, 60)]
    assert_allclose(found.predictions[10:, 0], expected, atol=1e-8)
    assert_allclose(found.scores(50)["the model"].rmse, np.sqrt(np.mean((expected - y[10:]) ** 2)))
    assert_allclose(found.scores(50)["the last value"].mae, np.abs(np.diff(y))[9:].mean())


def test_a_descent_is_tested_as_the_stream_would_score_it():
    data = series(200)
    found, live = backtest(data, time="t", mode="sgd"), Streamed(time="t", mode="sgd").learn(data)
    errors = np.abs(np.nan_to_num(found.predictions) - found.actual)
    assert_allclose(errors.mean(), live.metrics.mae)


def test_a_row_at_the_same_time_is_no_earlier():
    data = series(200).loc[np.repeat(np.arange(100), 2)].reset_index(drop=True)
    found = backtest(data, terms="lag(y, 1) + x", time="t", every=1)
    assert_array_equal(found.predictions[20::2], found.predictions[21::2])
    assert_array_equal(found.margins[20::2], found.margins[21::2])
    assert "repeated_times" in found.model.warning_codes


def test_refused_rows_are_reported_and_the_others_keep_their_numbers():
    data = series(50).astype({"x": object})
    data.loc[4, "x"] = "oops"
    found = backtest(data, terms="x", time="t")
    assert ([each.row for each in found.rejections], found.rows[3:5].tolist()) == ([5], [4, 6])
    with pytest.raises(InputError, match="every row was rejected"):
        backtest(data, terms="speed")


def test_a_file_is_tested_in_order_of_time():
    data, options = series(60), {"terms": "x + lag(y, 1)", "time": "t"}
    found = backtest(data[::-1], **options)
    assert_allclose(found.predictions, backtest(data, **options).predictions)
    assert found.rows.tolist() == list(range(60, 0, -1))


@pytest.mark.parametrize("seed", range(4))
def test_auto_is_never_far_from_the_last_value_on_a_random_walk(seed):
    walk = series(200, freq="D")[["t"]].assign(
        y=np.random.default_rng(seed).normal(size=200).cumsum()
    )
    found = backtest(walk, terms="auto", time="t")
    assert found.scores()["the model"].rmse < 1.12 * found.scores()["the last value"].rmse


def test_one_gap_among_the_rows_that_chose_does_not_make_the_next_gap_wild(data_dir):
    load = pd.read_csv(data_dir / "pjm_load/pjm_east_load.csv.gz", nrows=7300)
    found = backtest(load, targets="PJME_MW", time="Datetime", terms="auto")
    assert np.abs(found.predictions - found.actual)[4096:].max() < 10_000


# The best peer's RMSE on the last 2,000 rows, for the next row and a day ahead.
PEERS = {
    "bike": (43.31, 67.64),
    "metro": (363.3, 542.2),
    "beijing": (20.30, 67.78),
    "pjm": (335.4, 3025),
    "appliances": (64.88, 90.73),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", PEERS)
def test_real_series_are_predicted_as_well_as_by_trees_and_intervals_hold(data_dir, name):
    rows, target = load_series(data_dir, name)
    for horizon, peer in zip([None, "24h"], PEERS[name], strict=True):
        found = backtest(rows, targets=target, time="time", terms="auto", horizon=horizon)
        assert found.scores(2000)["the model"].rmse < 1.1 * peer
        for coverage in (found.coverage(), found.coverage(2000), found.model.metrics.coverage):
            assert 0.87 < coverage < 0.93
