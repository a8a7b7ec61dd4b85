"""Exports are run as a user would run them, and must predict what the service does."""

import json
import math
import re
import sqlite3
from contextlib import closing, suppress
from functools import partial
from itertools import product

import duckdb
import numpy as np
import pytest

from thetastream import InputError

pytestmark = pytest.mark.filterwarnings("ignore:column .* has not seen")

SIZE, PLACE, CODE = 'size "m²"', "place'); --", "code"
PLACES = ["North", "New York", "Zürich", "o'hare\\ \x1b*/"]
CELLS = {
    SIZE: [
        *["2.5", " -1e2 ", "+.5", "3.", "1E-3", "-200", "-200.0", None, "", " N/A", "Unknown"],
        *[
            "big",
            "12 m",
            "1-2",
            "1.2.3",
            "1..2",
            "--1",
            "-",
            ".",
            "1e",
            "e5",
            "1_0",
            "inf",
            "1e101",
        ],
    ],
    PLACE: [
        *PLACES,
        *[" new \t YORK ", "ZÜRICH", "newyork", "7", "inf", None, "na", "UNKNOWN", "x" * 300],
    ],
    CODE: ["1", "2.0", "2.00", "3.", "03", "03.0", "1.10", "1.1", "9", "-200", "word", None],
}
USUAL = {SIZE: "1.5", PLACE: "new york", CODE: "2"}
ROWS = [USUAL | {name: cell} for name, cells in CELLS.items() for cell in cells]


def learn(model, **settings):
    random = np.random.default_rng(0)
    model.configure(mode="batch", categorical=[CODE], na=["-200", "unknown"], **settings)
    model.push(
        [
            {SIZE: random.normal(), PLACE: place, CODE: code}
            | {target: random.random() for target in settings.get("targets", ["y"])}
            for _, place, code in product(range(5), [*PLACES, None], [1, 2, 3, "03", "1.10"])
        ]
    )
    model.sync()


def by_service(model, row):
    try:
        return model.predict(row).ravel().tolist()
    except InputError:
        return [None] * len(model.current().theta)


def by_sql(connect, sql, rows, kinds):
    columns = ", ".join(
        f"""\"{name.replace('"', '""')}" {kind}"""
        for name, kind in zip(rows[0], kinds, strict=True)
    )
    with closing(connect()) as database:
        cursor = database.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE t ({columns})")
        marks = ", ".join("?" * len(kinds))
        cursor.executemany(f"INSERT INTO t VALUES ({marks})", [[*row.values()] for row in rows])
        cursor.execute(f"SELECT {sql} FROM t")
        return cursor.fetchall()


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def connect(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres")
    return partial({"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect, ":memory:")


def by_json(formula, row, target):
    """The steps in docs/export.md."""

    def number(cell):
        with suppress(ValueError):
            return None if "_" in cell else float(cell)

    def plain(cell):
        return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(cell.split()).casefold())

    h = formula["intercept"][target]
    for column in formula["numbers"] + formula["texts"]:
        cell = row[column["name"]] or ""
        if plain(cell) in formula["missing_words"] or number(cell) in formula["missing_numbers"]:
            if column["missing"] is None:
                return None
            cell = str(column["missing"])
        if "slope" in column:
            if number(cell) is None or abs(number(cell)) > 1e100:
                return None
            h += number(cell) * column["slope"][target]
        elif len(cell) > 256:
            return None
        else:
            h += sum(
                adds[target]
                for name, adds in column["levels"].items()
                if plain(name) == plain(cell)
            )
    return 1 / (1 + math.exp(-h)) if formula["link"] == "logistic" else h


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"missing": "mean", "targets": ["y", 'the "other"']},
        {"loss": "logistic"},
        {"intercept": False},
    ],
)
def test_exports_predict_and_refuse_as_the_service_does(served, client, connect, settings):
    model = client.model("m")
    learn(model, **settings)
    expected = [by_service(model, row) for row in ROWS]
    assert 10 < sum(None in each for each in expected) < len(ROWS) - 10
    formula = json.loads(served("export", "m").out)
    sql = served("export", "m", "--format", "sql").out
    for answers in (
        [[by_json(formula, row, target) for target in formula["intercept"]] for row in ROWS],
        by_sql(connect, sql, ROWS, ["TEXT"] * 3),
    ):
        for row, answer, wanted in zip(ROWS, answers, np.array(expected, float), strict=True):
            assert np.array(answer, float) == pytest.approx(wanted, rel=1e-12, nan_ok=True), row


def test_a_pinned_version_is_exported_and_runs_on_typed_columns(served, client, connect):
    model = client.model("m")
    learn(model, missing="mean", loss="logistic")
    rows = [
        {SIZE: size, PLACE: place, CODE: 3}
        for size, place in product([1 / 3, -1e-20, 1e9, -1e9, None, math.nan], ["Zürich", "Oslo"])
    ]
    expected, version = model.predict(rows), model.save("good").version
    model.pin("good")
    model.push([{SIZE: 50, PLACE: "Oslo", CODE: 3, "y": 1}] * 20)
    model.sync()
    sql = served("export", "m", "--format", "sql").out
    answers = by_sql(connect, sql, rows, ["DOUBLE PRECISION", "TEXT", "INTEGER"])
    assert np.ravel(answers) == pytest.approx(expected, rel=1e-12)
    assert json.loads(served("export", "m").out)["version"] == version


def test_a_boolean_column_is_read_as_true_and_false(served, client, connect):
    model = client.model("m")
    model.push([{"on": on, "y": y} for on, y in [(True, 9), (False, 1), (False, 1)]])
    model.sync()
    sql, rows = (
        served("export", "m", "--format", "sql").out,
        [{"on": v} for v in (False, True, None)],
    )
    answers = np.array(by_sql(connect, sql, rows, ["BOOLEAN"]), float).ravel()
    assert answers == pytest.approx([1, 9, math.nan], nan_ok=True)


def test_a_wide_model_is_not_too_deep_for_sqlite(served, client):
    X, model = np.random.default_rng(0).normal(size=(3, 1100)), client.model("m")
    model.configure(mode="sgd", alpha=1e-4)
    model.push(X, [1, 2, 3])
    rows = [dict(zip(model.sync().features, X[0].tolist(), strict=True))]
    sql = served("export", "m", "--format", "sql").out
    [answer] = by_sql(partial(sqlite3.connect, ":memory:"), sql, rows, ["REAL"] * 1100)
    assert answer == pytest.approx(model.predict(X[:1]))
