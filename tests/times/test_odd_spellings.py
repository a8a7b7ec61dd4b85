"""Rarer spellings are read rightly or refused, and never taken for other times."""

import numpy as np
import pandas as pd
import pytest

from thetastream.design.times import read_times, spelling_of
from thetastream.ingest.cells import parse_column

DAYS = pd.date_range("2024-01-09", periods=60)
HOURS = pd.date_range("2024-01-09 00:30", periods=60, freq="h")
QUARTERS = pd.period_range("2021Q3", periods=9, freq="Q")
YEAR_ENDS = pd.date_range("2001", periods=20, freq="YE")


def read(cells):
    cells = list(cells)
    times, refusals = read_times([parse_column(cells)], ["t"], spelling_of(cells), None)
    return times.clocks.tolist(), {each.reason for each in refusals}


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        *((QUARTERS.strftime(each), QUARTERS.start_time) for each in ("%YQ%q", "%Y-Q%q", "Q%q %Y")),
        (HOURS.strftime("%d/%m/%Y %Hh%M"), HOURS),
        (HOURS.strftime("%y/%m/%d %H:%M"), HOURS),
        (DAYS.strftime("%y-%m-%d"), DAYS),
        (YEAR_ENDS.strftime("%d-%m-%y"), YEAR_ENDS),
    ],
)
def test_it_is_read(cells, times):
    assert read(cells) == ([each.timestamp() for each in times], set())


@pytest.mark.parametrize("layout", ["%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y"])
def test_dates_run_together_are_not_taken_for_seconds(layout):
    clocks, [reason] = read(DAYS.strftime(layout).astype(float))
    assert np.isnan(clocks).all()
    assert "run together" in reason


@pytest.mark.parametrize("start", [0, 120_100, 240_101, 1_012_000])
@pytest.mark.parametrize("step", [1, 60, 100, 3600, 10_000])
def test_a_counter_is_still_seconds(start, step):
    seconds = start + step * np.arange(200.0)
    assert read(seconds) == (seconds.tolist(), set())


def test_a_day_of_the_year_is_not_a_month():
    assert np.isnan(read(DAYS.strftime("%Y-%j"))[0]).all()
