"""Data as Python programs hold it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

from thetastream import InputError, fit

FRAME = pd.DataFrame({"a": [1, 2, 3], "b": [1, 5, 2]})


def test_an_array_goes_by_the_models_own_names(client, worker):
    model = client.model("m")
    model.configure(features=["a", "b"], missing="mean")
    model.push(FRAME.to_numpy(), [1, 2, 3])
    model.sync()
    model.push([9, 4], 9)
    learned = model.sync()
    assert (learned.rows, learned.theta["y"]) == (4, pytest.approx([0, 1, 0], abs=1e-9))


def test_a_row_with_only_other_names_is_not_filled_in(client, worker):
    model = client.model("m")
    model.configure(features=["a", "b"], missing="mean")
    model.push(FRAME, [1, 2, 3])
    model.push({"p": 1, "q": 2, "y": 50})
    assert (model.sync().rows, model.rejections()[0].field) == (3, "a")


def test_rows_as_dicts_take_yes_and_no():
    rows, y = [{"x": x} for x in range(4)], [True, False, True, True]
    assert fit(rows, y, loss="logistic").theta == fit(rows, np.float64(y), loss="logistic").theta
    assert "loss=logistic" in fit(rows, y).message


def test_options_may_be_arrays():
    run = fit(FRAME, [1, 2, 3], features=FRAME.columns[:1], initial=np.zeros(2))
    assert run.theta["y"] == pytest.approx([0, 1])


def test_durations_are_seconds_and_categories_are_levels(client, worker):
    waits = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 3], "min")})
    assert fit(waits, [2, 4, 6]).theta["y"] == pytest.approx([0, 1 / 30])
    zones, model = pd.DataFrame({"zone": pd.Categorical([10, 20, 30] * 2)}), client.model("m")
    model.push(zones, [1, 9, 2] * 2)
    assert model.sync().features == fit(zones, [1, 9, 2] * 2).features == ["zone=20", "zone=30"]


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (FRAME, FRAME["b"], '"b" is in X'),
        ([{"x": 1, "y": 2}], [3], '"y" is in X'),
        (pl.LazyFrame({"x": [1]}), [1], "got LazyFrame"),
        ("houses.csv", None, "got str"),
        (np.array([1j, 2]), [1, 2], "complex"),
    ],
)
def test_data_that_cannot_be_meant_is_refused(X, y, cause):
    with pytest.raises(InputError, match=cause):
        fit(X, y)


def test_predicting_from_an_untrained_model_warns(client, worker):
    model = client.model("m")
    model.configure(mode="manual")
    model.push([1, 2], [3, 5])
    model.sync()
    with pytest.warns(UserWarning, match="only train moves it"):
        model.predict([3])


def test_partitions_follow_their_models_commands(client, worker):
    model = client.model("m")
    model.configure(sources=["m.part-1", "m.part-2"])
    for part in ("m.part-1", "m.part-2"):
        client.model(part).push([1, 2, np.nan], [3, 5, 4])
    assert model.sync().rows == 4
    assert model.configure(missing="mean").rows == 6
    assert model.reset().rows == 0


def test_an_array_with_too_many_columns_is_not_predicted():
    X, y = FRAME.to_numpy(), [1, 2, 3]
    with pytest.raises(InputError, match="got 3 columns for 2"):
        fit(X, y).predict([[1, 2, 3]])
    assert fit(X, y, features=["x1"]).predict([[4, 9]]) == pytest.approx([4])


OWNED = pd.DataFrame({"a": [1.0, 2, 3, 5], "b": [4.0, 1, 9, 2]}, index=list("pqrs"))
TRUTH = 10 * OWNED.a + OWNED.b


def test_a_pandas_row_is_read_by_its_labels():
    run = fit(OWNED, TRUTH)
    assert run.predict(OWNED[["b", "a"]].iloc[0]) == pytest.approx([14])
    with pytest.raises(InputError, match="lacks this column"):
        run.predict(pd.Series({"c": 1.0, "d": 2.0}))
    assert fit(OWNED.a, 3 * OWNED.a).predict(OWNED.a) == pytest.approx([3, 6, 9, 15])


def test_indexes_that_disagree_are_refused():
    with pytest.raises(InputError, match="indexes differ"):
        fit(OWNED, TRUTH[::-1])
    with pytest.raises(InputError, match="indexes differ"):
        fit(OWNED, TRUTH, weights=TRUTH[::-1])


def test_a_y_may_be_named_like_a_column_that_it_is_not():
    assert fit(OWNED, TRUTH.rename("a")).theta["y"] == pytest.approx([0, 10, 1], abs=1e-9)
    run = fit(OWNED.rename(columns={"b": "y"}), TRUTH)
    assert run.theta["target"] == pytest.approx([0, 10, 1], abs=1e-9)
    with pytest.raises(InputError, match="drop one"):
        fit(OWNED, OWNED.a)


def test_arrow_tables_work():
    table = pyarrow.Table.from_pandas(OWNED, preserve_index=False)
    run = fit(table, pyarrow.array(TRUTH))
    assert run.predict(table.select(["b", "a"])) == pytest.approx(TRUTH.to_numpy())


def test_na_matches_float32():
    x = np.array([1, 2, -99.9, 4], np.float32)
    assert fit(x, [2, 4, 0, 8], na=-99.9).theta["y"] == pytest.approx([0, 2], abs=1e-9)
    assert fit([1, 2, 1e8], [2, 4, 2e8], na=99_999_999).rows == 3


@pytest.mark.parametrize(
    ("name", "values", "is_left_out"),
    [
        ("OrderDate", range(45296, 45308), True),
        ("month", pd.period_range("2024-01", periods=12, freq="Q"), True),
        ("sales_to_date", range(45296, 45308), False),
        ("date", range(12), False),
        ("tags", [["a"]] * 12, True),
        ("ticket", [f"PC {n}001" if n % 2 else n * 7919 for n in range(12)], True),
    ],
)
def test_what_is_not_a_quantity_gets_no_slope(name, values, is_left_out):
    x = np.sin(np.arange(12))
    run = fit(pd.DataFrame({name: values, "x": x, "y": 2 * x}))
    assert (run.rows, name in run.left_out) == (12, is_left_out)


def test_levels_that_differ_only_in_unicode_form_are_one():
    run = fit({"town": ["Köln", "Ko\u0308ln", "Bonn", "\uff22onn"], "y": [1, 3, 5, 7]})
    assert run.levels == {"town": ["Köln", "Bonn"]}
    assert run.predict({"town": "KO\u0308LN"}) == pytest.approx([2])


@pytest.mark.parametrize(
    ("others", "options", "rows"),
    [(["EU", "APAC"], {}, 9), (["EU", "APAC"], {"na": "NA"}, 6), (["good", "fair"], {}, 6)],
)
def test_na_is_a_level_only_among_codes(others, options, rows):
    assert fit({"kind": ["NA", *others] * 3, "y": range(9)}, **options).rows == rows
