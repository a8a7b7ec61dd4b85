"""Predicting from the values that the model keeps: at the horizon, past it, and with intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.series import series
from thetastream import InputError, fit
from thetastream.core.recent_errors import RecentErrors, margins_in_turn

pytestmark = pytest.mark.filterwarnings("ignore:a time past the horizon")


def rolled(theta, last, xs):
    b, slope, carried = theta
    return [last := b + slope * x + carried * last for x in xs]


def test_the_next_row_needs_only_its_time_and_inputs():
    data = series(201)
    run = fit(data[:200], terms="x + lag(y, 1)", time="t")
    assert_allclose(
        run.predict(data[200:][["t", "x"]]), rolled(run.theta["y"], data.y[199], [data.x[200]])
    )
    assert_allclose(run.predict(data[150:151]), rolled(run.theta["y"], data.y[149], [data.x[150]]))


def test_times_further_ahead_are_predicted_from_each_other_in_any_order():
    data = series(210)
    run, ahead = fit(data[:200], terms="x + lag(y, 1)", time="t"), data[200:]
    expected = rolled(run.theta["y"], data.y[199], ahead.x)
    with pytest.warns(UserWarning, match="step by step"):
        assert_allclose(run.predict(ahead.assign(y=1e6)), expected)
    assert_allclose(run.predict(ahead[::-1]), expected[::-1])


@pytest.mark.parametrize(
    "terms",
    [
        "x + lag(y, 1)",
        "x + last(y, 1)",
        "x + last(y, 1h)",
        "lag(x, 1)",
        "x + age(y)",
        "g + lag(y, 1)",
    ],
)
def test_a_stale_lag_is_never_used(terms):
    data = series(203).assign(g=["a", "b"] * 101 + ["a"])
    run = fit(data[:200], terms=terms, time="t")
    with pytest.raises(InputError, match=r"past the horizon.*2024-03-13T10:00"):
        run.predict(data[202:])
    with pytest.raises(InputError, match="past the horizon"):
        run.predict({"t": "2099-01-01", "x": 0, "g": "a"})
    with pytest.raises(InputError, match="only recent rows are kept"):
        run.predict({"t": "2001-01-01", "x": 0, "g": "a"})


@pytest.mark.parametrize("rows", [[100], [199], [100, 101], [198, 199]])
def test_wild_times_do_not_make_the_future_look_like_a_gap(rows):
    data = series(205)
    data.loc[rows, "t"] += pd.Timedelta(days=27_000)
    with pytest.raises(InputError, match="past the horizon"):
        fit(data[:200], terms="x + last(y, 1)", time="t").predict(data[204:])
    assert fit(data[:200], terms="last(y, 1)", time="t").forecast(1).times[0] < "2025"


def test_lags_and_steps_follow_a_change_of_spacing():
    hourly = series(1100)
    data = pd.concat(
        [hourly, series(2000, freq="min", start=hourly.t.iloc[-1] + pd.Timedelta("1h"))]
    )
    run, last = fit(data, terms="last(y, 24h)", time="t"), data.t.iloc[-1]
    (time,), prediction, *_ = run.forecast(1)
    assert pd.Timestamp(time) == last + pd.Timedelta("1min")
    assert_allclose(prediction, np.dot(run.theta["y"], [1, data.y.iloc[-1440]]))


def test_any_time_within_the_horizon_is_predicted_directly():
    data = series(225)
    run = fit(data[:200], terms="x + last(y, 1)", time="t", horizon="24h")
    assert_allclose(run.predict(data[223:224]), rolled(run.theta["y"], data.y[199], [data.x[223]]))
    with pytest.raises(InputError, match=r"past the horizon \(24h\)"):
        run.predict(data[224:])


def test_events_at_uneven_times_are_predicted_while_the_last_is_fresh():
    data = series(200)
    data["t"] = data.t[0] + pd.to_timedelta(
        np.random.default_rng(0).exponential(60, 200).cumsum(), "s"
    )
    run, last = fit(data, terms="x + lag(y, 1)", time="t"), data.t.iloc[-1]
    soon = pd.DataFrame({"t": last + pd.to_timedelta([10, 100], "s"), "x": 1.0})
    assert_allclose(run.predict(soon), rolled(run.theta["y"], data.y[199], [1.0]) * 2)
    with pytest.raises(InputError, match="past the horizon"):
        run.predict({"t": last + pd.Timedelta("1h"), "x": 1.0})
    with pytest.raises(InputError, match="uneven times"):
        fit(data, terms="lag(y, 1)", time="t").forecast(3)


@pytest.mark.parametrize("freq", ["h", "15min", "D", "B", "MS"])
def test_a_forecast_goes_on_with_the_series_times(freq):
    data = series(108, freq=freq, start="2024-01-01")
    run = fit(data[:100], terms="lag(y, 1)", time="t")
    times, predictions, lower, upper = run.forecast(8, 0.9)
    assert list(pd.to_datetime(times)) == list(data.t[100:])
    b, carried = run.theta["y"]
    assert_allclose(predictions, rolled((b, 0, carried), data.y[99], [0] * 8))
    assert_allclose(run.predict({"t": times[-1]}), predictions[-1:])
    assert ((lower < predictions) & (predictions < upper)).all()


def test_a_forecast_says_what_it_lacks():
    with pytest.raises(InputError, match='this model uses "x"'):
        fit(series(100), terms="x + lag(y, 1)", time="t").forecast(3)
    with pytest.raises(InputError, match="needs terms and time"):
        fit(series(100)).forecast(3)
    with pytest.raises(InputError, match=r"step 1,001 cannot.*at most 1,000 horizons"):
        fit(series(100), terms="lag(y, 1)", time="t").forecast(1001)
    with pytest.raises(InputError, match="needs the errors of 99 rows"):
        fit(series(100), terms="hour()", time="t").forecast(3, 0.99)


def test_intervals_widen_with_the_steps_as_theory_says():
    random, y = np.random.default_rng(0), np.zeros(4000)
    for i, shock in enumerate(random.normal(size=3999), 1):
        y[i] = 0.9 * y[i - 1] + shock
    _, predictions, _, upper = fit({"y": y}, terms="lag(y, 1)").forecast(10, 0.9)
    assert_allclose(
        upper - predictions, 1.645 * np.sqrt(np.cumsum(0.81 ** np.arange(10))), rtol=0.15
    )


@pytest.mark.parametrize("delay", [1, 24])
def test_margins_and_coverage_come_from_the_errors_known_at_the_time(delay):
    errors = np.random.default_rng(0).standard_t(3, (900, 1))
    margins = margins_in_turn(errors, (np.arange(900) - delay + 1).clip(0), 0.9)
    for row in (60, 700):
        known = np.sort(np.abs(errors[: row - delay + 1, 0])[-500:])
        assert margins[row, 0] == known[int(np.ceil(0.9 * (len(known) + 1) - 1e-9)) - 1]
    recent = RecentErrors.start(1)
    for some in np.split(errors, [5, 6, 600]):
        recent = recent.add(some, delay)
    assert list(recent.hits) == [(np.abs(errors) <= margins).sum(), (~np.isnan(margins)).sum()]
