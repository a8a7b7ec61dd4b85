"""Rows whose noise is 1, their forms on the wire, and a check of what a model made of them."""

import json
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import linear_data
from thetastream.client import Model


def numbers(rows: int, features: int = 3) -> pl.DataFrame:
    X, y = linear_data(rows, features)
    y += 3 * X[:, 0]  # so that even a few features explain most of y
    return pl.DataFrame(X, [f"x{j + 1}" for j in range(features)], orient="row").with_columns(y=y)


def levels(rows: int, count: int, columns: tuple[str, ...] = ("shop",)) -> pl.DataFrame:
    """Each row has the next level, in every one of the columns."""
    level = pl.int_range(rows) % count
    texts = {name: pl.format(f"{name} {{}}", level) for name in columns}
    return numbers(rows, 1).with_columns(y=pl.col("y") + level.sin(), **texts)


def block(rows: pl.DataFrame) -> dict[str, Any]:
    return {"_columns": json.dumps(rows.columns), "_block": rows.to_numpy(order="c").tobytes()}


def json_under(size: int) -> tuple[bytes, pl.DataFrame]:
    """An array of rows, about 200 bytes short of this size, and the rows in it."""
    rows = numbers(size // 40).select(pl.all().round(3))
    text = rows.write_json().encode()
    text = text[: text.rindex(b",{", 0, size - 200)] + b"]"
    return text, rows.head(text.count(b"{"))


def check_learned(model: Model, rows: pl.DataFrame, count: int | None = None) -> None:
    """It has learned these rows, or `count` like them, and its θ fits them."""
    now, sample = model.sync(), rows.head(2000)
    assert now.rows == (count or len(rows)), f"{now.rows} rows were learned"
    y = sample["y"].to_numpy()
    error = np.sqrt(np.mean((model.predict(sample.drop("y")) - y) ** 2))
    # A descent over a wide model's few rows is still far from the minimum.
    assert error < (1.1 if now.settings.mode == "batch" else 0.8 * y.std()), f"RMSE is {error}"
