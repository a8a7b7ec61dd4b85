"""Text columns, stray values, missing values, loose names and limits."""

import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.streams import json_array
from thetastream import InputError, fit
from thetastream.schemas.limits import MAX_CATEGORICAL_LEVELS, MAX_FEATURES, MAX_LEVELS

PREMIUM = {"north": 0, "south": 10, "east": -4, "west": 7}


def sales(count, seed=0):
    """y = 1 + 2x + the region's premium + noise; "west" turns up only in the second half."""
    dice = random.Random(seed)
    regions = [
        "north",
        *(dice.choice(list(PREMIUM)[: 3 + 2 * i // count]) for i in range(1, count)),
    ]
    xs = [dice.uniform(0, 9) for _ in regions]
    return [
        {"x": x, "region": region, "y": 1 + 2 * x + PREMIUM[region] + dice.gauss(0, 1)}
        for x, region in zip(xs, regions, strict=True)
    ]


def by_hand(rows, features):
    """The rows with an indicator column for each `column=level` among the features."""

    def value(row, feature):
        column, _, level = feature.partition("=")
        return float(row[column] == level) if level else row[column]

    return np.array([[value(row, feature) for feature in features] for row in rows])


def least_squares(X, rows):
    return np.linalg.lstsq(np.c_[np.ones(len(X)), X], [row["y"] for row in rows])[0]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 700},
        {"mode": "sgd"},
        {"mode": "minibatch"},
        {"mode": "sgd", "alpha": 0.01, "scale": True},
    ],
)
def test_a_late_level_is_learned_as_if_known_from_the_start(real_stream, settings):
    rows, known, whole = sales(2400), real_stream.sibling("known"), real_stream.sibling("whole")
    for each in (real_stream, known, whole):
        each.send("configure", **settings)
    for start in range(0, len(rows), 350):
        model = real_stream.learn(*rows[start : start + 350])
    assert model.features[-1] == "region=west"

    known.model.push(by_hand(rows, model.features), [row["y"] for row in rows])
    assert model.theta["y"] == pytest.approx(known.drain().theta["y"], rel=1e-9)
    whole.model.push(pd.DataFrame(rows))
    exactly = 0 if "mode" in settings else 1e-9
    assert whole.drain().theta["y"] == pytest.approx(model.theta["y"], rel=exactly, abs=0)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, list])
@pytest.mark.parametrize("method", ["batch", "sgd"])
def test_frames_with_text_fit_as_least_squares(frame, method):
    rows = sales(300)
    run = fit(frame(rows), method=method)
    assert run.theta["y"] == pytest.approx(
        least_squares(by_hand(rows, run.features), rows), rel=1e-6
    )


def test_without_an_intercept_every_level_has_a_slope():
    run = fit({"kind": ["a", "b", "a", "b"], "y": [1, 5, 3, 7]}, intercept=False)
    assert (run.features, run.theta["y"]) == (["kind=a", "kind=b"], pytest.approx([0, 2, 6]))


def test_booleans_none_and_marked_codes_are_levels():
    rows = [
        {"on": i % 2 == 1, "day": ["None", "Easter"][i % 3 == 1], "zone": i % 5 * 10, "y": i}
        for i in range(30)
    ]
    run = fit(rows, categorical=["Zone"])
    assert run.levels == {
        "on": ["false", "true"],
        "day": ["None", "Easter"],
        "zone": ["0", "10", "20", "30", "40"],
    }
    assert run.rows == 30


def test_an_unseen_level_is_predicted_as_the_average_and_says_so():
    rows = [{"town": "a", "y": 1, "_weight": 1}, {"town": "b", "y": 5, "_weight": 3}] * 2
    for options, mean in [({}, 4), ({"intercept": False}, 4), ({"window": 3}, 31 / 7)]:
        with pytest.warns(UserWarning, match='has not seen "mars": predicted as the average'):
            assert fit(rows, **options).predict({"town": "mars"}) == pytest.approx([mean])


def test_case_and_spaces_make_neither_a_level_nor_a_column(stream):
    model = stream.learn(
        {"Size": 1, "town": "New York", "y": 1},
        {"size ": 2, "TOWN": " new  york", "Y": 2},
        {"size": 3, "town": "Rome", "y": 9},
    )
    assert (model.rows, model.features) == (3, ["Size", "town=Rome"])
    assert model.merged == {"town": {"New York": [" new  york"]}}
    assert fit({"a": [1, 2, 3], "A": [1, 4, 9], "y": [2, 6, 12]}).features == ["a", "A"]


@pytest.mark.parametrize("one_by_one", [True, False])
@pytest.mark.parametrize("stray", ["oops", "12 m²", "1,5", "true"])
def test_a_stray_first_value_does_not_make_numbers_levels(stream, stray, one_by_one):
    rows = [{"x": stray, "y": 100}, *({"x": x, "y": 1 + 2 * x} for x in range(4))]
    for group in [[row] for row in rows] if one_by_one else [rows]:
        model = stream.learn(*group)
    assert (model.features, model.rows, model.rejected) == (["x"], 4, 1)
    assert model.theta["y"] == pytest.approx([1, 2])
    assert [(r.field, r.value) for r in stream.model.rejections()] == [("x", stray)]


def test_a_stray_first_number_does_not_cost_a_text_column_its_rows(stream):
    for colour, y in [("5", 0), ("red", 1), ("blue", 3), ("red", 1)]:
        model = stream.learn({"colour": colour, "y": y})
    assert (model.rows, model.rejected) == (4, 0)
    assert stream.model.predict([{"colour": "red"}, {"colour": "blue"}]) == pytest.approx([1, 3])


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: f"2024-01-{i % 3 + 1:02}",
        lambda i: f"{i % 3 + 1}/2/2024 9:00",
        lambda i: f"{i % 3 + 1} Jan 2024",
        lambda i: f"order-{i}",
        lambda i: f"a remark, number {i}" if i % 2 else "",
    ],
)
def test_dates_ids_and_free_text_are_left_out(stream, spell):
    rows = [{"extra": spell(i), "x": i, "y": 1 + 2 * i} for i in range(40)]
    for start in range(0, 40, 4):
        model = stream.learn(json_array(rows[start : start + 4]))
    assert (model.features, model.rows, list(model.left_out)) == (["x"], 40, ["extra"])
    assert any('"extra" is left out' in warning for warning in model.warnings)
    assert stream.model.predict({"x": 100}) == pytest.approx([201])


@pytest.mark.parametrize("mode", ["batch", "sgd"])
def test_levels_past_the_limit_share_a_weight_and_cost_the_others_nothing(real_stream, mode):
    def row(i, town):
        return {"town": f"t{town}", "x": i % 7, "y": 2 * (i % 7) + min(town, MAX_LEVELS) % 9}

    rows = [row(i, i // 3) for i in range(3 * MAX_LEVELS)]
    real_stream.send("configure", mode=mode)
    before = real_stream.learn(json_array(rows))
    model = real_stream.learn(json_array([row(i, MAX_LEVELS + i) for i in range(30)]))
    assert model.features == [*before.features, "town=(other)"]
    assert (model.rows, model.warning_codes[-1]) == (len(rows) + 30, "levels_full")
    asked = [{"town": town, "x": 0} for town in ("t7", "t9999")]
    if mode == "batch":
        assert real_stream.model.predict(asked) == pytest.approx([7, MAX_LEVELS % 9])


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "null", " ? ", "-200.0", "none given"])
def test_missing_values_are_rejected_or_filled(stream, gap):
    rows = [{"x": x, "y": y} for x, y in [(gap, 7), (1, 3), (2, 4), (gap, 8), (6, 9)]]
    stream.send("configure", na=[-200, "none given"])
    model = stream.learn(*rows)
    [reason] = model.rejected_by_reason
    assert (model.rows, reason.count, reason.example.field) == (3, 2, "x")
    assert "missing" in reason.example.reason

    filled = stream.ask("configure", missing="mean")
    assert filled["theta"]["y"] == pytest.approx(least_squares([3, 1, 2, 3, 6], rows))
    assert stream.model.predict({"x": gap}) == stream.model.predict({"x": 3})
    with pytest.raises(InputError, match='did you mean "xx"'):
        stream.model.predict({"xx": 3})


def test_features_are_added_and_dropped_on_a_live_model(stream):
    rows = [{"a": i, "b": i * i % 7, "y": 1 + 2 * i + 3 * (i * i % 7)} for i in range(20)]
    stream.send("configure", features=["a"])
    stream.learn(*rows)
    assert stream.ask("configure", features=["a", "b"])["theta"]["y"] == pytest.approx([1, 2, 3])

    stream.ask("configure", keep=0)
    stream.ask("configure", features=["b"])
    more = {"a": 0, "b": 5, "y": 2}
    expected = least_squares([row["b"] for row in [*rows, more]], [*rows, more])
    assert stream.learn(more).theta["y"] == pytest.approx(expected)


@pytest.mark.parametrize("earlier", [5, 1200])
def test_a_feature_that_earlier_rows_lack_is_added_with_its_mean(stream, earlier):
    rows = [{"a": i % 9, "y": i % 4} for i in range(earlier)]
    rows += [{"a": i, "b": i * i, "y": i} for i in (1, 2, 4)]
    stream.learn(json_array(rows))
    assert (
        "no buffered row" in stream.ask("configure", features=["a", "c"], missing="mean")["message"]
    )
    assert "missing=mean" in stream.ask("configure", features=["a", "b"])["message"]
    reply = stream.ask("configure", features=["a", "b"], missing="mean")
    X = [[row["a"], row.get("b", 7)] for row in rows]
    assert reply["theta"]["y"] == pytest.approx(least_squares(X, rows))


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (
            {"y": 1} | {f"x{j}": 1 for j in range(MAX_FEATURES + 1)},
            f"at most {MAX_FEATURES} features",
        ),
        ({"y": 1, "x" * 257: 1}, "1 to 256 characters"),
        ({"_json": "[" * 100_000}, "nested"),
        (
            {"_columns": '["x", "y"]', "_block": bytes(16), "_text": json.dumps({"x": ["a"]})},
            "_codes",
        ),
    ],
)
def test_input_past_a_limit_is_refused(stream, entry, reason):
    assert stream.learn(entry).rows == 0
    assert reason in stream.model.rejections()[0].reason


def test_an_entry_past_the_size_limit_is_refused(real_stream):
    assert real_stream.learn({"x": bytes(64 * 2**20), "y": 1}, {"x": 1, "y": 1}).rows == 1
    assert "over the limit" in real_stream.model.rejections()[0].reason


def test_a_categorical_column_has_a_higher_limit():
    codes = np.arange(MAX_CATEGORICAL_LEVELS + 3)
    run = fit({"code": codes, "y": codes % 7}, categorical="code", method="exact")
    assert (run.rows, len(run.features)) == (len(codes), MAX_CATEGORICAL_LEVELS)
    assert run.predict({"code": 9999}) == pytest.approx([np.mean(codes[-3:] % 7)])
