"""What a capable user would build instead of `terms=auto`, with the features made by hand."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import polars as pl
from river import linear_model, preprocessing

from benchmarks.datasets import SCORED_ROWS, Series, Split
from thetastream.core.examples import Array

HOUR = 3600
REFIT_ROWS = 500
LAG_HOURS = (1, 2, 3, 23, 24, 25, 48, 72, 167, 168, 169, 336)


class Features(NamedTuple):
    inputs: Array
    lags: Array  # the first is the latest known target; a gap takes the value before it
    in_gap: Array
    y: Array
    known: Array  # for each row, how many rows have a target that it may use


def rmse(predictions: Array, y: Array) -> float:
    return float(np.sqrt(np.mean((predictions - y) ** 2)))


def numbers(rows: pl.DataFrame) -> Array:
    return rows.to_dummies(pl.selectors.string()).to_numpy().astype(float)


def series_features(series: Series, horizon: int) -> Features:
    """The horizon is in seconds, and 1 means the next row."""
    rows, target = series
    seconds, y = rows["time"].dt.epoch("s").to_numpy(), rows[target].to_numpy().astype(float)
    known = np.searchsorted(seconds, seconds - horizon, side="right")
    far_enough = [hours * HOUR for hours in LAG_HOURS if hours * HOUR > horizon]
    places = [known - back for back in (1, 2, 3)]
    places += [np.searchsorted(seconds, seconds - lag, side="right") - 1 for lag in far_enough]
    in_gap = [~np.isin(seconds - lag, seconds) for lag in (0, 0, 0, *far_enough)]
    clock = pl.col("time").dt
    inputs = rows.with_columns(
        _hour=clock.hour() + clock.minute() / 60, _weekday=clock.weekday(), _month=clock.month()
    ).drop("time", target)
    return Features(numbers(inputs), y[np.maximum(places, 0)].T, np.transpose(in_gap), y, known)


def trees(X: Array, y: Array) -> lightgbm.Booster:
    return lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y))


def refitted_trees(features: Features, first: int, on_change: bool) -> Array:
    """Predictions from row `first` on. Trees gain by knowing which lags fell in a gap."""
    base = features.lags[:, 0] * on_change
    lags = np.where(features.in_gap, np.nan, features.lags - base[:, None])
    X = np.column_stack([features.inputs, features.lags[:, 0], lags[:, 1:]])
    change, predictions = features.y - base, []
    for start in range(first, len(X), REFIT_ROWS):
        known = features.known[start]
        predictions.append(trees(X[:known], change[:known]).predict(X[start : start + REFIT_ROWS]))
    return base[first:] + np.concatenate(predictions)


def river_predictions(model: Any, features: Features) -> Iterator[float]:
    X = np.hstack([features.inputs, features.lags])
    rows, learned = [dict(enumerate(values)) for values in X.tolist()], 0
    for row, known in list(zip(rows, features.known, strict=True))[-SCORED_ROWS:]:
        for earlier in range(learned, known):
            model.learn_one(rows[earlier], features.y[earlier])
        learned = known
        yield model.predict_one(row)


def series_errors(series: Series, horizon: int) -> dict[str, float]:
    features = series_features(series, horizon)
    first, y = len(features.y) - SCORED_ROWS, features.y[-SCORED_ROWS:]
    rivers = {
        "River, scaled": preprocessing.StandardScaler() | linear_model.LinearRegression(),
        "River, Bayesian": linear_model.BayesianLinearRegression(),
    }
    predictions = {
        "a single lag": min(features.lags[first:].T, key=lambda lag: rmse(lag, y)),
        "LightGBM": refitted_trees(features, first, on_change=False),
        "LightGBM, change": refitted_trees(features, first, on_change=True),
    } | {name: np.array([*river_predictions(model, features)]) for name, model in rivers.items()}
    return {name: rmse(each, y) for name, each in predictions.items()}


def seconds_to_backtest_trees(series: Series, horizon: int) -> float:
    started = time.perf_counter()
    features = series_features(series, horizon)
    refitted_trees(features, REFIT_ROWS, on_change=True)
    return time.perf_counter() - started


def table_errors(split: Split) -> dict[str, float]:
    rows, n = pl.concat([split.train, split.test]), len(split.train)
    X, y = numbers(rows.drop(split.target)), rows[split.target].to_numpy().astype(float)
    design = np.column_stack([np.ones(len(X)), X])
    return {
        "line": rmse(design[n:] @ np.linalg.lstsq(design[:n], y[:n])[0], y[n:]),
        "LightGBM": rmse(trees(X[:n], y[:n]).predict(X[n:]), y[n:]),
    }
