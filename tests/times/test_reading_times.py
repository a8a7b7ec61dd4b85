"""Times in the spellings that people have, against pandas and zoneinfo."""

import numpy as np
import pandas as pd
import pytest

from thetastream.design.times import read_times, spelling_of
from thetastream.ingest.cells import parse_column

STAMPS = pd.Timestamp("1995") + pd.to_timedelta(
    np.random.default_rng(0).integers(0, 40 * 365 * 86_400, 60), "s"
)


def seconds(stamps):
    return pd.DatetimeIndex(stamps).as_unit("us").asi8 / 1e6


def read(*columns, spelling=None, zone=None):
    spelling = spelling_of(columns[0]) if spelling is None else spelling
    return read_times(list(map(parse_column, columns)), "abcdef"[: len(columns)], spelling, zone)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H.%M",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d",
        "%Y-%m",
        "%Y/%m/%d",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H.%M.%S",
        "%d.%m.%y",
        "%d-%m-%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y, %I %p",
        "%m/%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%b %d, %Y",
        "%B %Y",
        "%A, %B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
def test_text_is_read_as_pandas_reads_it_when_told_the_layout(layout):
    cells = list(STAMPS.strftime(layout))
    times, refusals = read(cells)
    assert not refusals
    assert list(times.instants) == list(seconds(pd.to_datetime(cells, format=layout)))
