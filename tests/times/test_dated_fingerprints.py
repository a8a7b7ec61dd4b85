"""A pushed row is known by its time, and not by how that is spelt."""

import pandas as pd
import pytest

from thetastream.client.fingerprints import fingerprints
from thetastream.client.recognition import Earlier, recognise
from thetastream.ingest.frames import gather

STAMPS = pd.date_range("2024-01-01", periods=100, freq="1930min")


def rows(times):
    return fingerprints(gather({"t": list(times), "y": [0] * len(times)}), ["y"])


@pytest.mark.parametrize(
    "layouts",
    [
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y-%m-%d 00:00:00.000"],
        ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M"],
        ["%H:%M", "%H.%M.%S", "%I:%M:%S %p"],
    ],
)
def test_every_spelling_gives_the_same_rows(layouts):
    assert len({rows(STAMPS.strftime(layout)).tobytes() for layout in layouts}) == 1


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-05 06:00", "2024-01-06 05:00"),
        ("2024-01-05 10:00", "2024-01-05 00:10"),
        ("1/5/2024 6:00 AM", "1/5/2024 6:00 PM"),
        ("2024-01-25", "2025-01-24"),
        ("2024-01-05T06:00+01:00", "2024-01-05T06:00-01:00"),
        ("01:02", "02:01"),
    ],
)
def test_a_row_of_another_time_is_new(earlier, later):
    assert not recognise(rows([later]), [Earlier("file", rows([earlier]), True)]).known.any()
