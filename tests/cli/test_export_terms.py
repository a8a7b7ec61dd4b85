"""A model with terms is exported, and must predict what the service does."""

import json
import math
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_export import by_sql, connect  # noqa: F401  (a fixture)
from thetastream import InputError, fit
from thetastream.design.formula.factors import Factor, Log
from thetastream.serving.sql import to_sql

pytestmark = pytest.mark.filterwarnings("ignore:column .* has not seen")

ODD, PLACES = "g'); -- \"*/", ["North", "o'hare", "{0} --"]
CELLS = {
    "a": [-50, 0, 0.3, 1e6, -200, None, "big", 1e60],
    "b": [0.001, 0, -1, 1.7, 1e9, None],
    "c": [-1e20, 2, None],
    ODD: [*PLACES, " NORTH", "unseen", None],
    "k": [1, 3, 9, None],
}
USUAL = {"a": 0.5, "b": 2.5, "c": -0.2, ODD: "o'hare", "k": 2}
ROWS = [USUAL | {name: cell} for name, cells in CELLS.items() for cell in cells]
ROWS.append(USUAL | {ODD: "unseen", "k": 9})
PLAIN = f"a*`{ODD}` + log(b) + sqrt(b):c + poly(a, 3) - a + `{ODD}`:levels(k) + log(change(b, c))"
SHRUNK = f"curve(a, 5):curve(log(b), 4) + curve(c):`{ODD}` + shrink(poly(b, 2):levels(k) + a:c)"
MODELS = {
    "plain": {"terms": PLAIN, "l2": 0.01},
    "shrunk": {"terms": SHRUNK, "missing": "mean", "targets": ["y", "z"]},
    "logistic": {"terms": "curve(a) + b + c*levels(k)", "loss": "logistic", "targets": ["z"]},
    "auto": {"terms": "auto", "features": list(USUAL)},
}


@cache
def table():
    random, n = np.random.default_rng(0), 400
    rows = pd.DataFrame({"a": random.normal(size=n), "b": random.uniform(1, 4, n)})
    rows = rows.assign(c=random.uniform(-1, 1, n), k=random.integers(1, 4, n))
    rows[ODD] = random.choice(PLACES, n)
    signal = np.sin(2 * rows.a) * rows.b + rows.c * (rows[ODD] == "North") + rows.k
    rows["t"] = pd.date_range("2024-01-01", periods=n, freq="23h").strftime("%Y-%m-%dT%H:%MZ")
    return rows.assign(y=signal + random.normal(0, 0.1, n), z=random.integers(0, 2, n))


@cache
def predictor_of(name):
    return fit(table(), na=["-200"], **MODELS[name]).predictor()


def by_service(predictor, rows):
    def one(row):
        try:
            return predictor.predict(row).ravel()
        except InputError:
            return [math.nan] * len(predictor.targets)

    return np.array(list(map(one, rows)))


class Reader:
    """The steps in docs/export.md. A ValueError refuses the row."""

    def __init__(self, formula, row):
        self.row, self.columns = row, {}
        for column in formula["columns"]:
            cell = row[column["name"]]
            if cell is None or cell in formula["missing_numbers"]:
                cell = column["missing"]
            if cell is None or (column["kind"] == "number" and abs(float(cell)) > column["limit"]):
                raise ValueError
            if column["kind"] == "text":
                levels, key = [each.casefold() for each in column["levels"]], str(cell).strip()
                cell = [*levels, key.casefold()].index(key.casefold())
            self.columns[column["name"]] = cell
        if time := formula["time"]:
            at = datetime.fromisoformat(row[time["columns"][0]])
            self.clock = at.astimezone(ZoneInfo(time["timezone"])).replace(tzinfo=None)
            self.t = (self.clock - datetime(1970, 1, 1)).total_seconds()

    def value(self, of):
        match of["kind"]:
            case "column":
                return self.columns[of["name"]]
            case "lag" | "last" | "age":
                return self.row[of["name"]]
            case "freshness":
                return 1 / max(self.value(of["of"]) / of["within"], 1)
            case "trend":
                return (self.t - 1_577_836_800) / 31_556_952
        function = {"log": math.log, "sqrt": math.sqrt, "change": lambda a, b: a - b}[of["kind"]]
        return function(*map(self.value, of["of"]))

    def part(self, factor, i):
        match factor["kind"]:
            case "powers":
                return (self.value(factor["of"]) - factor["centre"]) ** (i + 1)
            case "curve":
                x, knots = self.value(factor["of"]), factor["knots"]
                if i < len(knots):
                    return np.interp(x, knots, np.arange(len(knots)) == i)
                return max(knots[0] - x if i == len(knots) else x - knots[-1], 0)
            case "levels":
                return self.columns[factor["column"]] == i
            case "yearly":
                return (math.sin, math.cos)[i % 2]((1 + i // 2) * math.tau * self.t / 31_556_952)
        day, month = self.clock.weekday(), self.clock.month - 1
        now = {"hour": self.clock.hour, "weekday": day, "weekend": day > 4, "month": month}
        return now[factor["kind"]] == i


def by_json(formula, row, target):
    try:
        reader, h = Reader(formula, row), formula["intercept"][target]
        for term in formula["terms"]:
            for factor in term["factors"]:
                reader.part(factor, 0)
            for cell, weight in zip(term["cells"], term["weights"][target], strict=True):
                h += weight * math.prod(map(reader.part, term["factors"], cell))
    except ValueError:
        return math.nan
    return (1 + math.tanh(h / 2)) / 2 if formula["link"] == "logistic" else h


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("name", MODELS)
def test_json_predicts_and_refuses_as_the_service_does(name):
    predictor = predictor_of(name)
    expected, formula = by_service(predictor, ROWS), json.loads(predictor.formula.model_dump_json())
    assert 2 <= np.isnan(expected[:, 0]).sum() < len(ROWS) - 10
    answers = [[by_json(formula, row, y) for y in predictor.targets] for row in ROWS]
    assert np.array(answers) == close_to(expected)


@pytest.mark.parametrize("name", MODELS)
def test_sql_predicts_and_refuses_as_the_service_does(name, connect):  # noqa: F811
    predictor = predictor_of(name)
    texts = [{name: cell if cell is None else str(cell) for name, cell in r.items()} for r in ROWS]
    answers = by_sql(connect, to_sql(predictor.formula), texts, ["TEXT"] * len(USUAL))
    assert np.array(answers, float) == close_to(by_service(predictor, ROWS))


def test_json_has_the_calendar_and_takes_lags_from_the_caller():
    calendar = "hour() + weekday() + weekend():a + month() + yearly() + trend()"
    ages = "a:age(y) + c:freshness(y, 5h)"
    terms = f"{calendar} + {ages} + lag(y, 2) + curve(change(last(y, 1), lag(b, 46h)), 3)"
    timing = {"time": "t", "timezone": "Europe/Madrid"}
    for end in (300, 331):
        past, row = table()[:end], table().iloc[end].to_dict()
        predictor = fit(past, terms=terms, l2=0.01, **timing).predictor()
        lags = {"lag(y, 2)": past.y[end - 2], "last(y, 1)": past.y[end - 1]}
        lags |= {"lag(b, 46h)": past.b[end - 2], "age(y)": 23 * 3600}
        formula = json.loads(predictor.formula.model_dump_json())
        assert by_json(formula, row | lags, "y") == close_to(predictor.predict(row)[0])


def test_sql_refuses_lags_and_the_calendar_by_name(served, client):
    model = client.model("m")
    model.configure(terms="b + a:hour() + log(lag(b, 1)) + trend()", time="t")
    model.push(table()[:50])
    model.sync()
    refusal = served("export", "m", "--format", "sql")
    assert "cannot express a:hour(), log(lag(b, 1)), trend():" in refusal.err
    assert not refusal.out
    formula = json.loads(served("export", "m").out)
    assert formula["format"] == 2
    assert not {"numbers", "texts"} & set(formula)


def test_an_unknown_factor_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(Factor, "functions", dict(Factor.functions))

    class Log2(Log, usage="log2(x)"):
        def values(self, inputs):
            return super().values(inputs) / math.log(2)

    predictor = fit(table(), terms="a + log2(b)").predictor()
    with pytest.raises(InputError, match=r"log2\(b\) cannot be exported"):
        predictor.formula.model_dump_json()
