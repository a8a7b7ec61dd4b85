"""`forecast`, `backtest`, and `predict` with lags."""

import csv
import json
from itertools import pairwise

import numpy as np
import pytest

from tests.support.hourly import ROWS, as_csv, least_squares, series, stepped, time_of
from thetastream.ingest.files import FileTables

RECORDS = series()
LAG, LAG_AND_X = (["--time", "t", "--terms", terms] for terms in ("lag(y, 1)", "lag(y, 1) + x"))


@pytest.fixture
def file(write):
    return write(as_csv(RECORDS))


def table_in(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_forecast_steps_on_from_the_last_row(served, file, tmp_path):
    assert "90% intervals have held" in served("push", "m", file, *LAG).out
    served("save", "m", "first")
    rows = table_in(served("forecast", "m", "--steps", 3, "--plot", tmp_path / "f.svg").out)
    assert [row["time"] for row in rows] == [time_of(ROWS + step) for step in range(3)]
    assert [float(row["y"]) for row in rows] == pytest.approx(stepped(RECORDS, [0] * 3))
    assert all(float(row["_lower_y"]) < float(row["y"]) < float(row["_upper_y"]) for row in rows)
    assert "95% interval" in (tmp_path / "f.svg").read_text()

    narrow = json.loads(served("forecast", "m", "--level", 0.5, "--version", "first", "--json").out)
    assert len(narrow["times"]) == 24
    assert float(rows[0]["y"]) < narrow["upper"][0]["y"] < float(rows[0]["_upper_y"])


def test_too_few_errors_give_a_forecast_with_no_interval(served, write):
    served("push", "m", write(as_csv(RECORDS[:10])), *LAG)
    done = served("forecast", "m", "--steps", 1)
    assert (done.status, list(table_in(done.out)[0])) == (0, ["time", "y"])
    assert "needs the errors of 19 rows" in done.err


def test_a_files_rows_step_from_each_other_across_its_tables(served, file, write, monkeypatch):
    served("push", "m", file, *LAG_AND_X)
    assert 'uses "x"' in served("forecast", "m").err

    def in_twos(tables, whole=FileTables.__iter__):
        return (t.only(slice(at, at + 2)) for t in whole(tables) for at in range(0, len(t), 2))

    monkeypatch.setattr(FileTables, "__iter__", in_twos)
    ahead = [{"t": time_of(ROWS + step), "x": step} for step in (0, 1, 2, 3, 4, 9)]
    *rows, far = table_in(served("predict", "m", write(as_csv(ahead), "ahead.csv")).out)
    assert [float(row["y"]) for row in rows] == pytest.approx(stepped(RECORDS, range(5), "x"))
    assert far["_rejected"].startswith('line 7, column "t": this is past the horizon')


def test_partitions_are_refused_before_a_model_is_made(served, file, client):
    done = served("push", "m", file, *LAG, "--partitions", 2)
    assert (done.status, client.models()) == (2, [])
    assert "leave out --partitions" in done.err


def test_a_backtest_scores_what_it_writes(command, file, tmp_path):
    output, flags = tmp_path / "out.csv", [*LAG_AND_X, "--every", 50, "--last", 50]
    found = json.loads(command("backtest", file, *flags, "--output", output, "--json").out)
    rows = table_in(output.read_text())
    assert [(row["row"], row["time"]) for row in rows] == [
        (str(row + 1), time_of(row)) for row in range(ROWS)
    ]
    actual, predicted, lower, upper = np.array([[*r.values()][2:] for r in rows[-50:]], float).T
    before = np.array([[1, a["y"], b["x"]] for a, b in pairwise(RECORDS)])
    assert predicted == pytest.approx(before[-50:] @ least_squares(RECORDS[:-50], "x"))
    assert found["scored"] == 50
    assert found["model"]["mae"] == pytest.approx(np.abs(actual - predicted).mean())
    last_value = np.abs(actual - before[-50:, 1]).mean()
    assert found["baselines"]["the last value"]["mae"] == pytest.approx(last_value)
    assert found["coverage"] == pytest.approx(np.mean((lower <= actual) & (actual <= upper)))

    said = command("backtest", file, *flags, "--plot", tmp_path / "b.svg").out
    assert f"90% intervals held {found['coverage']:.1%}" in said
    assert ["the", "last", "value", f"{last_value:.5g}"] in [
        x.split()[:4] for x in said.split("\n")
    ]
    assert "The last 50 rows" in (tmp_path / "b.svg").read_text()


def test_a_backtest_names_rejections_and_writes_no_formula(command, write, tmp_path):
    file, output = write("x,y,=z\n1,2,3\nbad,1,1\n2,4,5\n3,5,9\n4,9,9\n"), tmp_path / "out.csv"
    done = command("backtest", file, "--target", "y", "--target", "=z", "--output", output)
    assert 'line 3, column "x"' in done.out
    written = [(row["row"], row["target"]) for row in table_in(output.read_text())]
    assert written[:4] == [("1", "y"), ("1", "'=z"), ("3", "y"), ("3", "'=z")]


def test_a_backtest_never_writes_over_its_file(command, file, tmp_path):
    (tmp_path / "link.csv").symlink_to(file)
    assert command("backtest", file, "--output", tmp_path / "link.csv").status == 2
    assert file.read_text() == as_csv(RECORDS)
