"""Lags among gaps, repeats, late rows and clock changes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.series import Streamed, series
from thetastream import backtest, fit
from thetastream.design.formula.factors import Column, Lag, Last
from thetastream.design.formula.recent import Recent
from thetastream.design.formula.spacing import Spacing
from thetastream.design.times import Cadence

HOUR = pd.Timedelta("1h")


def by_hand(frame):
    """Each row's lags, from a plain dict of what had come before it."""
    known, rows = {}, []
    for t, x, y in frame[["t", "x", "y"]].itertuples(index=False):
        before = known.get(max((each for each in known if each < t), default=None), (np.nan,) * 2)
        day = known.get(t - 24 * HOUR, (np.nan,) * 2)
        rows.append({"y": y, "y1": before[1], "y24": day[1], "x24": day[0]})
        known[t] = x, y
    return smf.ols("y ~ y1 + y24 + x24", pd.DataFrame(rows)).fit()


def late(frame, random):
    return frame.iloc[np.argsort(np.arange(len(frame)) + 30 * (random.random(len(frame)) < 0.1))]


MISHAPS = {
    "none": lambda frame, random: frame,
    "gaps": lambda frame, random: frame[random.random(len(frame)) < 0.8],
    "repeats": lambda frame, random: pd.concat([frame, frame[::7].assign(y=1.0)]).sort_index(
        kind="stable"
    ),
    "late rows": late,
    "a wild time": lambda frame, random: frame.assign(
        t=frame.t.mask(frame.index == 99, pd.Timestamp("2099-01-01"))
    ),
}
TERMS = "lag(y, 1) + lag(y, 24h) + lag(x, 1d)"


@pytest.mark.parametrize("mishap", MISHAPS.values(), ids=MISHAPS)
def test_lags_agree_with_statsmodels(mishap):
    data = mishap(series(300), np.random.default_rng(0))
    run, peer = fit(data, terms=TERMS, time="t"), by_hand(data)
    assert_allclose(run.theta["y"], peer.params, atol=1e-8)
    assert (run.rows, run.rejected) == (len(data), 0)
    assert run.J_covers == f"all rows but {len(data) - peer.nobs:.0f} with a lag lacking"


@pytest.mark.parametrize("start", ["2024-03-25", "2024-10-21"])
def test_a_clock_change_moves_no_lag(start):
    data = series(300, start=start)
    local = data.t.dt.tz_localize("UTC").dt.tz_convert("Europe/Madrid")
    run = fit(data.assign(t=local.map(pd.Timestamp.isoformat)), terms=TERMS, time="t")
    assert_allclose(run.theta["y"], by_hand(data).params, atol=1e-8)


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("freq", ["h", "20min"])
def test_nor_does_one_among_times_with_no_offset_if_the_zone_is_given(start, freq):
    data, options = series(200, start=start, freq=freq), {"terms": TERMS, "time": "t"}
    local = data.assign(
        t=data.t.dt.tz_localize("UTC").dt.tz_convert("Europe/Madrid").dt.tz_localize(None)
    )
    live = Streamed(timezone="Europe/Madrid", **options).learn(local, [49, 147])
    assert_allclose(live.theta["y"], by_hand(data).params, atol=1e-8)
    tested = backtest(local, timezone="Europe/Madrid", **options)
    assert_allclose(tested.predictions, backtest(data, **options).predictions)


def test_times_a_little_off_their_grid_have_the_same_lags():
    data = series(300)
    off = data.t + pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 300), "s")
    assert_allclose(fit(data.assign(t=off), terms=TERMS, time="t").theta["y"], by_hand(data).params)


def test_no_lag_is_nearer_than_the_horizon():
    data = series(300)
    run = fit(data, terms="lag(y, 1) + last(y, 2) + lag(y, 9)", time="t", horizon="6h")
    peer = smf.ols("y ~ y.shift(6) + y.shift(7) + y.shift(9)", data).fit()
    assert_allclose(run.theta["y"][1:], peer.params[1:], atol=0.02)  # `last` also bridges the start
    assert (
        "not yet known at the horizon"
        in fit(data, terms="lag(y, 2h)", time="t", horizon="6h").message
    )
    assert "not yet known at the horizon" in fit(data, terms="lag(y, 2)", horizon=3).message


@pytest.mark.parametrize(
    "order", [np.arange(1200)[::-1], np.random.default_rng(0).permutation(1200)]
)
def test_auto_learns_the_calendar_from_rows_that_are_out_of_order(order):
    data = series(1200).assign(y=lambda frame: 5 * np.sin(frame.t.dt.hour) + frame.x)
    run = fit(data.iloc[order], terms="auto", time="t")
    assert (run.J_covers, run.warning_codes) == ("all rows", ["late_rows"])
    assert_allclose(run.predict(data), data.y, atol=0.05)


def test_a_file_with_its_newest_row_first_is_told_so():
    assert "send the oldest first" in fit(series(100)[::-1], terms="lag(y, 1)", time="t").message


@given(st.lists(st.integers(0, 100), min_size=1, max_size=60), st.data())
def test_lags_do_not_depend_on_how_rows_were_read_or_stored(hours, data):
    times, columns = np.array(hours) * 3600.0, {"y": np.arange(len(hours), dtype=float)}
    lags = [Lag(Column("y"), 34), Lag(Column("y"), "3h"), Last(Column("y"), "5h")]
    spacing = Spacing(Cadence(3600, 1600), data.draw(st.sampled_from([None, "2h", 2])))
    recent, found = Recent(rows=490).keeping({"y": (1, 0.0)}), []  # values are dropped at row 512
    recent = recent.including(np.arange(80.0) * 3600, -1 - np.arange(80.0)[:, None])
    _, whole = recent.observed(times, columns, lags, spacing)
    for read in np.split(np.arange(len(hours)), sorted(data.draw(st.sets(st.integers(0, 60))))):
        recent, some = recent.observed(times[read], {"y": columns["y"][read]}, lags, spacing)
        recent = Recent.of(recent.document)
        found.append(some)
    assert_array_equal(np.concatenate(found), whole)
    assert not (whole >= columns["y"][:, None]).any()  # nor does a row see itself, or a later one


@pytest.mark.parametrize(
    ("spell", "time"),
    [
        (lambda t: {"t": t.dt.strftime("%d/%m/%Y %H:%M")}, "t"),
        (lambda t: {"t": t.dt.strftime("%m/%d/%Y %I:%M %p")}, "t"),
        (lambda t: {"t": (t - pd.Timestamp(0)).dt.total_seconds() * 1000}, "t"),
        (lambda t: {"t": (t - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")}, "t"),
        (lambda t: {"t": t.dt.strftime("%d/%m/%Y"), "h": t.dt.strftime("%H.%M.%S")}, ["t", "h"]),
        (lambda t: {"t": t.dt.strftime("%Y-%m-%d"), "h": t.dt.hour}, ["t", "h"]),
        (lambda t: {"t": t.dt.year, "m": t.dt.month, "d": t.dt.day, "h": t.dt.hour}, [*"tmdh"]),
    ],
)
def test_each_spelling_of_time_gives_the_same_model(spell, time):
    data, terms = series(150), ". + hour() + weekday() + lag(y, 24h)"
    run, iso = (
        fit(data.assign(**spell(data.t)), terms=terms, time=time),
        fit(data, terms=terms, time="t"),
    )
    assert (run.features, run.theta) == (iso.features, iso.theta)


def test_dates_that_could_be_read_either_way_are_refused_until_told():
    data = series(20)
    written = data.assign(t=data.t.dt.strftime("%d/%m/%Y %H:%M"))
    assert "date_order" in fit(written, terms="x + trend()", time="t").message
    run = fit(written, terms="x + trend()", time="t", date_order="dmy")
    assert run.theta == fit(data, terms="x + trend()", time="t").theta
