"""Whole commands, from start to exit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import THETASTREAM, Comparison, best_time, check, linear_data, shape, worker
from thetastream import Client


def _output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def fit_file(rows: int = 5_000_000, features: int = 10) -> Comparison:
    X, y = (array.round(6) for array in linear_data(rows, features))
    frame = pl.DataFrame(X, [f"x{j}" for j in range(features)], orient="row").with_columns(y=y)
    pairs = (pl.format(f"{name}:{{}}", name) for name in frame.columns[:-1])
    with tempfile.TemporaryDirectory() as folder:
        csv, vw = Path(folder, "rows.csv"), Path(folder, "rows.vw")
        frame.write_csv(csv)
        lines = frame.select(pl.concat_str(pl.format("{} |", "y"), *pairs, separator=" "))
        lines.write_csv(vw, include_header=False, quote_style="never")
        ours, printed = best_time(lambda: _output(*THETASTREAM, "fit", csv, "--json"))
        peer, _ = best_time(
            lambda: _output(sys.executable, "-m", "vowpalwabbit", "-d", vw, "--quiet"), 2
        )
    check(json.loads(printed)["theta"]["y"], X, y, 1e-9)
    return Comparison(
        f"`thetastream fit` on a CSV, {shape(rows, features)}", ours, "Vowpal Wabbit", peer, 2, rows
    )


def show(url: str) -> Comparison:
    with worker(url), Client(url) as client:
        client.model("shown").push(*linear_data(1000, 10))
        client.model("shown").sync()
        ours, printed = best_time(
            lambda: _output(*THETASTREAM, "show", "shown", "--redis", url), 15
        )
        peer, _ = best_time(lambda: _output(sys.executable, "-c", "import redis, pydantic"), 15)
    assert "1,000 rows" in printed
    return Comparison("`thetastream show`", ours, "`import redis, pydantic`", peer, 0.5)
