"""Times in a list of dicts are what they would be in a data frame."""

import json

import numpy as np
import pandas as pd
import pytest

from thetastream.ingest.records import rows_of
from thetastream.ingest.wire.outgoing import entries_of


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (np.datetime64("2024-01-02T03:04", "ns"), "2024-01-02T03:04:00.000000000"),
        (np.datetime64("NaT", "ns"), None),
        (np.timedelta64(5 * 10**9, "ns"), 5),
        (pd.Timedelta(90, "s"), 90),
    ],
)
def test_a_time_is_text_and_a_duration_is_seconds(cell, expected):
    for beside in (0, pd.NaT):
        [(fields, _)] = entries_of([{"t": cell, "u": beside}])
        assert json.loads(fields["_json"]) == [{"t": expected, "u": 0 if beside == 0 else None}]
    [(table, _)] = rows_of([{"t": cell}]).parts
    read = table.texts[0].strings[0] if table.texts else table.numbers([0]).item()
    assert read == expected or (expected is None and np.isnan(read))
