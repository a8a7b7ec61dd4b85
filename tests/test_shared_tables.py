"""Each real table, from file to model by `push` and by `fit`, against pandas and statsmodels."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from thetastream.cli.app import run


@dataclass
class Case:
    file: str
    targets: list[str]
    drop: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)  # to be left out without being named
    reading: dict = field(default_factory=dict)  # what pandas must be told
    flags: list[str] = field(default_factory=list)


NO_HEADER = {"header": None}
SEMICOLONS = {"sep": ";"}
AIR = "air_quality/AirQualityUCI.csv", ["C6H6(GT)"], ["NMHC(GT)"], ["Date", "Time"]
AIR_READING = {"sep": ";", "decimal": ","}
CASES = [
    Case("ng_ex1/ex1data1.txt", ["-1"], reading=NO_HEADER),
    Case("ng_ex1/ex1data2.txt", ["-1"], reading=NO_HEADER),
    Case("energy_efficiency/ENB2012_data.csv", ["-2", "-1"], reading=NO_HEADER),
    Case("energy_efficiency/ENB2012_data.xlsx", ["-2", "-1"]),
    Case("river_trump_approval/trump_approval.csv", ["five_thirty_eight"]),
    Case("river_chick_weights/chick-weights.csv", ["weight"]),
    Case("bike_sharing/hour.csv", ["cnt"], ["instant", "casual", "registered"], ["dteday"]),
    Case(*AIR, AIR_READING),
    Case(*AIR, AIR_READING | {"na_values": ["", "-200", "-200,0"]}, ["--na", "-200"]),
    Case("beijing_pm25/pollution.csv", ["pm2.5"], ["No"]),
    Case(
        "metro_traffic/Metro_Interstate_Traffic_Volume.csv", ["traffic_volume"], [], ["date_time"]
    ),
    Case("power_plant/Folds5x2_pp.csv", ["PE"]),
    Case("wine_quality/winequality-red.csv", ["quality"], reading=SEMICOLONS),
    Case("wine_quality/winequality-white.csv", ["quality"], reading=SEMICOLONS),
    Case("california_housing/housing.csv", ["median_house_value"]),
    Case("insurance/insurance.csv", ["charges"]),
]


def read(case, data_dir):
    """The features and the targets of the complete rows, and how many rows are not complete."""
    if case.file.endswith(".xlsx"):
        frame = pd.read_excel(data_dir / case.file, engine="calamine")
    else:
        reading = {"keep_default_na": False, "na_values": ["", "NA"]} | case.reading
        frame = pd.read_csv(data_dir / case.file, **reading)
    frame = frame.dropna(how="all").dropna(how="all", axis=1)
    if "header" in case.reading:
        frame.columns = [f"x{place + 1}" for place in frame.columns]
    targets = [name if name in frame else frame.columns[int(name)] for name in case.targets]
    rows = frame.drop(columns=case.drop + case.dates).dropna()
    X = rows.drop(columns=targets)
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].str.lower()
    return X, rows[targets], len(frame) - len(rows)


def least_squares_values(X, Y):
    """statsmodels misses the minimum on metro's collinear levels, so copies are removed."""
    design = pd.get_dummies(X, drop_first=True).astype(float)
    design = ((design - design.mean()) / design.std()).to_numpy()
    pivots = np.abs(np.diag(np.linalg.qr(design, mode="r")))
    design = sm.add_constant(design[:, pivots > 1e-9 * pivots.max()])
    return np.column_stack([sm.OLS(Y[target], design).fit().fittedvalues for target in Y])


def fitted_values(model, X):
    """θ applied by the names of its features, so that the choice of baseline does not matter."""

    def feature(name):
        column, is_level, level = name.partition("=")
        return X[column] == level.lower() if is_level else X[column]

    design = np.column_stack([np.ones(len(X)), *map(feature, model["features"])])
    return design @ np.array(list(model["theta"].values())).T


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case.file, *case.flags]))
def test_push_and_fit_agree_with_statsmodels(case, data_dir, redis_url, worker, capsys):
    X, Y, incomplete = read(case, data_dir)
    expected = least_squares_values(X, Y)

    flags = [*case.flags, "--json"]
    for flag, names in (("--target", case.targets), ("--drop", case.drop)):
        flags += [word for name in names for word in (flag, name)]
    for command in (["push", "m", "--redis", redis_url], ["fit"]):
        status = run([*command, str(data_dir / case.file), *flags])
        output = capsys.readouterr()
        assert status == 0, output.err
        model = json.loads(output.out)
        assert (model["rows"], model["rejected"]) == (len(X), incomplete), command
        assert (model["inputs"], list(model["left_out"])) == (list(X), case.dates), command
        assert list(model["theta"]) == list(Y), command
        error = np.abs(fitted_values(model, X) - expected) / Y.std().to_numpy()
        assert error.max() < 1e-6, command
