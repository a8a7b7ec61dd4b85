"""The public data that accuracy is judged on: ten real streams, and NIST's certified problems."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from thetastream.core.examples import Array

# name: file, target, columns to drop
STREAMS = {
    "trump approval": ("river_trump_approval/trump_approval.csv", "five_thirty_eight", []),
    "chick weights": ("river_chick_weights/chick-weights.csv", "weight", []),
    "bike sharing": ("bike_sharing/hour.csv", "cnt", ["instant", "casual", "registered"]),
    "air quality": ("air_quality/AirQualityUCI.csv", "C6H6(GT)", ["NMHC(GT)"]),
    "beijing pm2.5": ("beijing_pm25/pollution.csv", "pm2.5", ["No"]),
    "metro traffic": ("metro_traffic/Metro_Interstate_Traffic_Volume.csv", "traffic_volume", []),
    "power plant": ("power_plant/Folds5x2_pp.csv", "PE", []),
    "wine quality": ("wine_quality/winequality-white.csv", "quality", []),
    "california housing": ("california_housing/housing.csv", "median_house_value", []),
    "insurance": ("insurance/insurance.csv", "charges", []),
}
# name: the degree of the polynomial in x
NIST = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1} | {
    f"Wampler{number}": 5 for number in range(1, 6)
}


def load_stream(folder: Path, name: str) -> tuple[Array, Array]:
    """X and y: numeric columns only, incomplete rows dropped, in file order."""
    file, target, drop = STREAMS[name]
    air = name == "air quality"
    frame = pl.read_csv(
        folder / file,
        separator=";" if air or name == "wine quality" else ",",
        decimal_comma=air,
        null_values=["NA", "-200", "-200,0"] if air else ["NA"],
        infer_schema_length=None,
    )
    frame = frame.drop(drop).select(pl.selectors.numeric()).drop_nulls().cast(pl.Float64)
    return frame.drop(target).to_numpy(order="c"), frame[target].to_numpy()


class Certified(NamedTuple):
    X: Array
    y: Array
    intercept: bool
    coefficients: Array

    @property
    def design(self) -> Array:
        return np.column_stack([np.ones(len(self.y)), self.X]) if self.intercept else self.X

    def digits(self, theta: Array | list[float]) -> float:
        """Correct digits in the worst coefficient, of the 15 that are certified."""
        errors = np.abs(np.asarray(theta)[-len(self.coefficients) :] / self.coefficients - 1)
        return float(-np.log10(np.clip(errors.max(), 1e-15, 1))) + 0.0


def load_nist(folder: Path, name: str) -> Certified:
    lines = (folder / "nist_strd" / f"{name}.dat").read_text().splitlines()
    certified = dict(re.findall(r"^ +B(\d+) +(\S+) +\S+ *$", "\n".join(lines[:60]), re.MULTILINE))
    data = np.loadtxt(lines[60:])
    X = np.hstack([data[:, 1:] ** power for power in range(1, NIST[name] + 1)])
    return Certified(X, data[:, 0], "0" in certified, np.array(list(certified.values()), float))
