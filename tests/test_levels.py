"""A level is its text, by every way in, and a feature is known by its term and not by its name."""

import json

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.streams import Stream
from thetastream import fit
from thetastream.cli.app import run

pytestmark = pytest.mark.filterwarnings("error:column .* has not seen")

LONG = ["1234567890123456789", "1234567890123456790"]
JSON_NUMBERS = [*LONG, "1.1", "1.10", "7"]
CODES = [*JSON_NUMBERS, "007", "1e400"]


def rows_with(codes):
    """Each code has its place as its target. Last comes 7.0, which is 7."""
    return [*({"c": c, "y": y} for y, c in enumerate(codes)), {"c": "7.0", "y": codes.index("7")}]


def bare_json(row):
    return '{{"c": {c}, "y": {y}}}'.format_map(row)


def assert_apart(model, predict, codes):
    assert (model.levels, model.merged) == ({"c": codes}, {"c": {"7": ["7.0"]}})
    assert predict([{"c": code} for code in codes]) == pytest.approx(range(len(codes)), abs=1e-9)


WAYS = {
    "fields": (CODES, lambda s, rows: s.add(*rows)),
    "object": (JSON_NUMBERS, lambda s, rows: s.add(*({"_json": bare_json(r)} for r in rows))),
    "array": (
        JSON_NUMBERS,
        lambda s, rows: s.add({"_json": f"[{','.join(map(bare_json, rows))}]"}),
    ),
    "dicts": (CODES, lambda s, rows: s.model.push(rows)),
    "pandas": (CODES, lambda s, rows: s.model.push(pd.DataFrame(rows))),
    "polars": (CODES, lambda s, rows: s.model.push(pl.DataFrame(rows))),
    "late": (
        CODES,
        lambda s, rows: [
            s.add({"_id": i, "c": r["c"]}, {"_label": i, "y": r["y"]}) for i, r in enumerate(rows)
        ],
    ),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("said_first", [True, False])
def test_codes_stay_apart_on_the_stream(raw, redis_url, way, said_first):
    stream, (codes, send) = Stream(raw, redis_url), WAYS[way]
    stream.ask("configure", categorical=["c"] * said_first)
    send(stream, rows_with(codes))
    stream.send("configure", categorical=["c"])
    assert_apart(stream.drain(), stream.model.predict, codes)


FILES = {
    "csv": (CODES, lambda path, rows: pl.DataFrame(rows).write_csv(path)),
    "plain.csv": (JSON_NUMBERS, lambda path, rows: pl.DataFrame(rows).write_csv(path)),
    "comma.csv": (
        ["1,1", "1,10", "7"],
        lambda p, rows: pl.DataFrame(rows).write_csv(p, separator=";"),
    ),
    "jsonl": (JSON_NUMBERS, lambda path, rows: path.write_text("\n".join(map(bare_json, rows)))),
    "json": (JSON_NUMBERS, lambda p, rows: p.write_text(f"[{','.join(map(bare_json, rows))}]")),
    "parquet": (CODES, lambda path, rows: pl.DataFrame(rows).write_parquet(path)),
    "xlsx": (CODES, lambda path, rows: pl.DataFrame(rows).write_excel(path)),
}


@pytest.mark.parametrize("ending", FILES)
def test_codes_stay_apart_in_files(client, worker, redis_url, tmp_path, capsys, ending):
    file, (codes, write) = tmp_path / f"codes.{ending}", FILES[ending]
    write(file, rows_with(codes))
    assert run(["fit", str(file), "--categorical", "c", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["levels"] == {"c": codes}
    assert run(["push", "m", str(file), "--redis", redis_url]) == 0
    assert_apart(client.model("m").configure(categorical="c"), client.model("m").predict, codes)
    capsys.readouterr()
    assert run(["predict", "m", str(file), "--redis", redis_url, "--json"]) == 0
    predicted = [json.loads(line)["y"] for line in capsys.readouterr().out.splitlines()]
    assert predicted == pytest.approx([row["y"] for row in rows_with(codes)], abs=1e-9)


def test_codes_stay_apart_over_http(client, worker, web):
    def post(route, rows):
        body = f'{{"rows": [{",".join(map(bare_json, rows))}]}}'
        return httpx.post(f"{web}/models/m/{route}", content=body).json()

    def predict(rows):
        return [post("predict", [row | {"y": 0}])["predictions"][0]["y"] for row in rows]

    client.model("m").configure(categorical="c")
    post("rows", rows_with(JSON_NUMBERS))
    assert_apart(client.model("m").current(), predict, JSON_NUMBERS)


INTEGERS = list(map(int, LONG))


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (np.array(INTEGERS), LONG),
        (pd.Series([*INTEGERS, None], dtype="Int64"), LONG),
        (pl.Series([*INTEGERS, None]), LONG),
        (np.float32([1.1, 7]), ["1.1", "7"]),
    ],
)
def test_typed_codes_keep_their_digits(client, worker, tmp_path, capsys, column, levels):
    data, model = {"c": column, "y": range(len(column))}, client.model("m")
    model.push(data)
    assert fit(data, categorical="c").levels == {"c": levels}
    assert model.configure(categorical="c").levels == {"c": levels}
    pl.DataFrame({"c": pl.Series([*INTEGERS, None]), "y": [1, 2, 3]}).write_parquet(tmp_path / "t")
    run(["fit", str(tmp_path / "t"), "--categorical", "c", "--json"])
    assert json.loads(capsys.readouterr().out)["levels"] == {"c": LONG}


@pytest.mark.parametrize(
    "frame",
    [
        lambda c: pd.DataFrame({"c": pd.Categorical(c)}),
        lambda c: pl.DataFrame({"c": c}, {"c": pl.Categorical}),
    ],
)
def test_a_category_of_digit_strings_is_levels(frame):
    assert fit(frame(["007", "7", "10"]), [1, 2, 3]).levels == {"c": ["007", "7", "10"]}


def test_features_with_one_name_stay_apart(client, worker, web):
    rows = [
        {"a": a, "a=b": b, "y": 10 * (a == "b=c") + (b == "c")} for a in ("z", "b=c") for b in "zc"
    ]
    model, targets = client.model("m"), pytest.approx([row["y"] for row in rows], abs=1e-9)
    model.push(rows)
    assert model.sync().features == ["`a=b`=c", "a=b=c"]
    assert model.predict(rows) == targets
    for _ in range(2):  # the second time by the quick way
        answer = httpx.post(f"{web}/models/m/predict", json={"rows": rows}).json()
        assert [each["y"] for each in answer["predictions"]] == targets
