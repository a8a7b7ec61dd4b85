"""A backtest predicts each row from the earlier ones alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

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
