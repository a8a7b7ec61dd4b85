"""A series is often two columns, of which one has more spaces than the row has separators."""

import pandas as pd
import pytest

from thetastream.ingest.files import FileTables

TIMES = pd.date_range("2024-01-09", periods=30)


@pytest.mark.parametrize("separator", [",", ", ", ";", "; ", "\t", "|"])
@pytest.mark.parametrize("form", ["%d %b %Y", "%Y%m%d %H%M", "%a %b %d %T %Y", "%F", "%F %T"])
@pytest.mark.parametrize("title", ["", "The load of each day as measured\n"])
def test_a_dates_spaces_do_not_separate_columns(tmp_path, separator, form, title):
    lines = [f"time{separator}y", *(f"{t:{form}}{separator}{i}.5" for i, t in enumerate(TIMES))]
    (file := tmp_path / "series.csv").write_text(title + "\n".join(lines))
    (table,) = FileTables(str(file), ["y"], (), ())
    assert table.records()[1] == {"time": f"{TIMES[1]:{form}}", "y": "1.5"}
