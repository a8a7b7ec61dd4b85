"""A pushed row is known by its time, and not by how that is spelt."""

from itertools import product

import pandas as pd
import pytest

from thetastream.client.fingerprints import fingerprints, order_of
from thetastream.client.recognition import Earlier, recognise
from thetastream.ingest.frames import gather

STAMPS = pd.date_range("2024-01-01", periods=100, freq="1930min")


def compared(earlier, later):
    first, second = (gather({"t": list(each), "y": [0] * len(each)}) for each in (earlier, later))
    pushed = Earlier("file", fingerprints(first, ["y"]).rows, True, order_of(first))
    return recognise(fingerprints(second, ["y"]), order_of(second), [pushed])


@pytest.mark.parametrize(
    "layouts",
    [
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y-%m-%d 00:00:00.000"],
        ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M"],
        ["%H:%M", "%H.%M.%S", "%I:%M:%S %p"],
    ],
)
@pytest.mark.parametrize(("before", "after"), [(100, 100), (8, 8), (8, 100), (100, 8)])
def test_every_spelling_gives_the_same_rows(layouts, before, after):
    """The first eight do not tell the order of their days and months."""
    for first, second in product(layouts, repeat=2):
        found = compared(STAMPS[:before].strftime(first), STAMPS[:after].strftime(second))
        assert found.known.sum() == min(before, after), (first, second)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-05 06:00", "2024-01-06 05:00"),
        ("2024-01-05 10:00", "2024-01-05 00:10"),
        ("1/5/2024 6:00 AM", "1/5/2024 6:00 PM"),
        ("2024-01-25", "2025-01-24"),
        ("2024-01-05T06:00+01:00", "2024-01-05T06:00-01:00"),
        ("01:02", "02:01"),
        ("2024-01-02", "2024-02-01"),
        ("2 Jan 2024", "2024-02-01"),
    ],
)
def test_a_row_of_another_time_is_new(earlier, later):
    found = compared([earlier], [later])
    assert (found.known.sum(), found.doubtful) == (0, 0)


@pytest.mark.parametrize("layouts", [*product(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"], repeat=2)])
def test_days_are_not_months_in_files_that_tell_their_order(layouts):
    earlier = pd.to_datetime(["2024-01-02"] * 5 + ["2024-01-13"] * 5)
    later = pd.to_datetime(["2024-02-01"] * 5 + ["2024-02-14"] * 5)
    found = compared(earlier.strftime(layouts[0]), later.strftime(layouts[1]))
    assert (found.known.sum(), found.doubtful) == (0, 0)


@pytest.mark.parametrize(
    ("earlier", "later", "is_known"),
    [
        ("02/01/2024", "2.1.24", True),
        ("02/01/2024", "01/02/2024", False),
        ("02/01/2024", "2024-01-02", False),
        ("2024-01-02", "01/02/2024", False),
    ],
)
def test_a_single_day_in_an_untold_order_is_known_only_as_written(earlier, later, is_known):
    found = compared([earlier], [later])
    assert (found.known.all(), found.doubtful) == (is_known, not is_known)
