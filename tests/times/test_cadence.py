"""The spacing of a series and its next times, against pandas' ranges."""

import json

import numpy as np
import pandas as pd
import pytest

from thetastream.design.times import Cadence, Times

MADRID = "Europe/Madrid"


def times_of(stamps):
    return Times(*(each.as_unit("us").asi8 / 1e6 for each in (stamps, stamps.tz_localize(None))))


def cadence_of(instants):
    return Cadence.of(Times(*np.array([instants] * 2, float)))


def hours(freq, opens, closes):
    stamps = pd.date_range("2024-02-05", "2024-05", freq=freq, tz=MADRID)
    return stamps[stamps.indexer_between_time(opens, closes)]


SERIES = {
    freq: pd.date_range("2024-03-10", periods=count, freq=freq, tz=MADRID)
    for count, freqs in {60: "100ms D 2D B W 28D MS ME QS QE YS YE", 600: "h 7h"}.items()
    for freq in freqs.split()
} | {
    "the 30th": pd.DatetimeIndex(
        [pd.Timestamp("2024-01-30 09:00", tz=MADRID) + pd.DateOffset(months=n) for n in range(40)]
    ),
    "business hours": pd.date_range("2024-03-01", periods=400, freq="bh").tz_localize(MADRID),
    "opening hours": hours("30min", "09:30", "16:00"),
    "nights": hours("h", "22:00", "01:00"),
    "UTC days": pd.date_range("2024-03-01", periods=300, tz="UTC").tz_convert(MADRID),
}


@pytest.mark.parametrize("name", SERIES)
def test_the_next_times_are_those_of_the_series(name):
    instants, clocks = times_of(SERIES[name])
    seen = len(instants) // 3
    rows = [*range(seen - 5), seen - 1, 2, 2, seen - 3, seen - 2]  # a gap, repeats and late rows
    found = Cadence.of(Times(*(np.append(each[rows], [0, np.nan]) for each in (instants, clocks))))
    cadence = Cadence(**json.loads(json.dumps(vars(found))))
    after = cadence.after(instants[seen], clocks[seen], len(instants) - seen - 1, MADRID)
    np.testing.assert_allclose(after, [instants[seen + 1 :], clocks[seen + 1 :]], 0, 1e-5)
    assert cadence.slack < cadence.step / 2


def test_with_no_zone_the_offset_stays():
    cadence = cadence_of([0, 86_400])
    assert np.ravel(cadence.after(0, 3600, 1, None)).tolist() == [86_400, 90_000]


@pytest.mark.parametrize("instants", [[], [np.nan], [5], [5, 5]])
def test_one_time_has_no_step(instants):
    assert cadence_of(instants).step == 0


@pytest.mark.parametrize(("jitter", "kept"), [(0, 0.4), (0, 0.7), (0, 0.95), (300, 1), (60, 0.8)])
def test_a_grid_is_found_under_jitter_and_chance_gaps(jitter, kept):
    for random in map(np.random.default_rng, range(10)):
        instants = 3600 * np.arange(500) + random.uniform(-jitter, jitter, 500)
        cadence = cadence_of(instants[random.random(500) < kept])
        assert (cadence.step, cadence.slack < 1800, cadence.closes) == (3600, True, [])


def test_one_weekend_may_be_an_outage():
    assert not Cadence.of(times_of(pd.bdate_range("2024-01-01", periods=10))).closes


def test_irregular_events_have_a_few_steps_of_slack():
    cadence = cadence_of(np.random.default_rng(0).exponential(60, 500).cumsum().round())
    assert 30 < cadence.step < 70
    assert 2 < cadence.slack / cadence.step < 6
