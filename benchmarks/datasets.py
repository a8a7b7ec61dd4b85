"""The public data that `terms=auto` is judged on: five series and six tables."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

SERIES_ROWS = 15_000
SCORED_ROWS = 2_000  # the last of them

# name: file, target, time, columns to drop
SERIES = {
    "bike": (
        "bike_sharing/hour.csv",
        "cnt",
        pl.col("dteday").str.to_datetime("%Y-%m-%d") + pl.duration(hours="hr"),
        ["dteday", "hr", "instant", "casual", "registered"],
    ),
    "metro": (
        "metro_traffic/Metro_Interstate_Traffic_Volume.csv",
        "traffic_volume",
        pl.col("date_time").str.to_datetime(),
        ["date_time"],
    ),
    "beijing": (
        "beijing_pm25/pollution.csv",
        "pm2.5",
        pl.datetime("year", "month", "day", "hour"),
        ["No", "year", "month", "day", "hour"],
    ),
    "pjm": (
        "pjm_load/pjm_east_load.csv.gz",
        "PJME_MW",
        pl.col("Datetime").str.to_datetime(),
        ["Datetime"],
    ),
    "appliances": (
        "appliances_energy/appliances_energy.csv.gz",
        "Appliances",
        pl.col("date").str.to_datetime("%m/%d/%Y %H:%M"),
        ["date", "Energy Consumption"],
    ),
}
# name: file, target, columns to drop, how it is written
TABLES = {
    "insurance": ("insurance/insurance.csv", "charges", [], {}),
    "california": ("california_housing/housing.csv", "median_house_value", [], {}),
    "power": ("power_plant/Folds5x2_pp.csv", "PE", [], {}),
    "wine": ("wine_quality/winequality-white.csv", "quality", [], {"separator": ";"}),
    "energy": (
        "energy_efficiency/ENB2012_data.csv",
        "heating",
        ["cooling"],
        {
            "has_header": False,
            "new_columns": [*(f"x{j}" for j in range(1, 9)), "heating", "cooling"],
        },
    ),
    "bike": ("bike_sharing/hour.csv", "cnt", ["instant", "dteday", "casual", "registered"], {}),
}


class Series(NamedTuple):
    rows: pl.DataFrame  # in order of their column "time"
    target: str


class Split(NamedTuple):
    train: pl.DataFrame
    test: pl.DataFrame
    target: str


def load_series(folder: Path, name: str, skip: int = 0) -> Series:
    """The first rows that have a target, one for each time."""
    file, target, time, drop = SERIES[name]
    rows = pl.read_csv(folder / file, null_values="NA", infer_schema_length=None)
    rows = rows.with_columns(time=time).drop(drop).drop_nulls(target)
    rows = rows.unique("time", keep="first").sort("time")
    return Series(rows.slice(skip, SERIES_ROWS), target)


def load_table(folder: Path, name: str, seed: int = 0) -> Split:
    """The complete rows in a random order, with a fifth held out."""
    file, target, drop, dialect = TABLES[name]
    rows = pl.read_csv(folder / file, infer_schema_length=None, **dialect).drop(drop).drop_nulls()
    rows = rows[np.random.default_rng(seed).permutation(len(rows))]
    held_out = len(rows) // 5
    return Split(rows[held_out:], rows[:held_out], target)
