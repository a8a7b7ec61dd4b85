"""`terms=auto` beside its peers, on series and on tables."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks.datasets import SCORED_ROWS, SERIES, TABLES, load_series, load_table
from benchmarks.harness import figure, print_table
from benchmarks.peer_models import rmse, seconds_to_backtest_trees, series_errors, table_errors
from thetastream import fit
from thetastream.backtesting import backtest

# name: the option, and the peers' horizon in seconds
HORIZONS = {"Next row": ({}, 1), "A day ahead": ({"horizon": "24h"}, 86_400)}


def series_rows(folder: Path, horizon: str) -> Iterator[list[str]]:
    (options, seconds), ratios, shares = HORIZONS[horizon], [], []
    for name in SERIES:
        series = load_series(folder, name)
        run = partial(backtest, targets=[series.target], time="time", terms="auto", **options)
        run(series.rows[:300])  # compiles the kernels
        started = time.perf_counter()
        found = run(series.rows)
        ours, trees = time.perf_counter() - started, seconds_to_backtest_trees(series, seconds)
        y = series.rows[series.target].to_numpy()
        error = rmse(found.predictions[-SCORED_ROWS:, 0], y[-SCORED_ROWS:])
        peers = series_errors(series, seconds)
        best = min(peers, key=peers.get)
        ratios.append(error / peers[best])
        shares.append(ours / trees)
        errors = [figure(error), f"{figure(peers[best])} ({best})", f"{ratios[-1]:.3f}"]
        yield [name, *errors, f"{ours:.2f} s", f"{trees:.2f} s", f"{shares[-1]:.2f}"]
    ratio, share = geometric_mean(ratios), geometric_mean(shares)
    yield ["geometric mean", "", "", f"{ratio:.3f}", "", "", f"{share:.2f}"]


def table_rows(folder: Path) -> Iterator[list[str]]:
    ratios = []
    for name in TABLES:
        train, test, target = split = load_table(folder, name)
        started = time.perf_counter()
        model = fit(train, targets=[target], terms="auto")
        seconds = time.perf_counter() - started
        error = rmse(model.predict(test.drop(target)), test[target].to_numpy())
        peers = table_errors(split)
        ratios.append((error / peers["LightGBM"], error / peers["line"]))
        errors = map(figure, (error, peers["LightGBM"], peers["line"]))
        yield [name, *errors, *(f"{each:.3f}" for each in ratios[-1]), f"{seconds:.2f} s"]
    means = (f"{geometric_mean(each):.3f}" for each in zip(*ratios, strict=True))
    yield ["geometric mean", "", "", "", *means, ""]


def print_tables(folder: Path) -> None:
    for horizon in HORIZONS:
        times = ["Time to backtest", "LightGBM's", "Share"]
        header = [f"{horizon}, RMSE", "`auto`", "Best peer", "`auto` / best peer", *times]
        print_table(header, series_rows(folder, horizon))
        print()
    ratios = ["`auto` / LightGBM", "`auto` / line"]
    header = ["Table, RMSE", "`auto`", "LightGBM", "Straight line", *ratios, "Time to `fit`"]
    print_table(header, table_rows(folder))
