"""Forecasts, explanations and lags over HTTP."""

import pytest

from tests.support.hourly import ROWS, least_squares, series, stepped, time_of
from thetastream.schemas.http import MAX_SERIES_ROWS

RECORDS = series()


@pytest.fixture
def learned(api, worker):
    def learn(terms, rows=RECORDS):
        api.base_url = api.base_url.join("/models/m/")
        api.post("configure", json={"time": "t", "terms": terms}).raise_for_status()
        api.post("rows", json={"rows": rows}).raise_for_status()
        return api

    return learn


def values(rows):
    return [row["y"] for row in rows]


def test_a_forecast(learned):
    api = learned("lag(y, 1)")
    answer = api.get("forecast", params={"steps": 3, "level": 0.8}).json()
    assert answer["times"] == [time_of(ROWS + step) for step in range(3)]
    assert values(answer["predictions"]) == pytest.approx(stepped(RECORDS, [0] * 3))
    asked = {"rows": [{"t": each} for each in answer["times"]], "interval": 0.8}
    assert values(answer["upper"]) == pytest.approx(
        values(api.post("predict", json=asked).json()["upper"])
    )
    assert api.get("forecast", params={"steps": 0}).status_code == 422
    assert api.get("../other/forecast").status_code == 404


def test_too_few_errors_leave_out_a_forecasts_interval_and_refuse_a_predictions(learned, client):
    api = learned("trend()", RECORDS[:10])
    answer = api.get("forecast").json()
    assert ("lower" in answer, len(answer["predictions"])) == (False, 24)
    assert "needs the errors of 19 rows" in answer["notes"][0]
    last_id = client.model("m").log.last_id()
    for count in (1, 20_000):
        asked = {"rows": [{"t": time_of(20)}] * count, "ids": ["a"] * count, "interval": 0.95}
        assert api.post("predict", json=asked).status_code == 422
    assert client.model("m").log.last_id() == last_id


def test_a_long_request_steps_through_all_its_rows(learned):
    api, xs = learned("lag(y, 1) + x"), [step % 7 for step in range(600)]
    assert 'uses "x"' in api.get("forecast").json()["detail"]
    rows = [{"t": time_of(ROWS + step), "x": x, "note": "n" * 3000} for step, x in enumerate(xs)]
    answer = api.post("predict", json={"rows": rows}).json()
    assert values(answer["predictions"]) == pytest.approx(stepped(RECORDS, xs, "x"))
    refusal = api.post("predict", json={"rows": [{}] * (MAX_SERIES_ROWS + 1)})
    assert "at most 10,000 rows" in refusal.json()["detail"]


def test_a_saved_version_explains_the_next_row_and_its_label_is_learned(learned):
    api = learned("lag(y, 1) + x", RECORDS[:-1])
    api.post("save", json={"name": "old"})
    api.post("rows", json={"rows": RECORDS[-1:]})
    asked = {"rows": [{"t": time_of(ROWS), "x": 2}], "ids": ["next"], "version": "old"}
    answer = api.post("predict", json=asked | {"explain": True, "interval": 0.9}).json()
    theta, (parts,) = least_squares(RECORDS[:-1], "x"), values(answer["explanations"])
    expected = theta @ [1, RECORDS[-1]["y"], 2]
    assert values(answer["predictions"]) == pytest.approx([expected])
    assert parts["base"] + sum(parts["terms"].values()) == pytest.approx(expected)
    mean = sum(each["x"] for each in RECORDS[1:-1]) / (ROWS - 2)
    assert parts["terms"]["x"] == pytest.approx(theta[2] * (2 - mean))

    api.post("labels", json={"labels": {"next": {"y": expected + 1}}}).raise_for_status()
    assert api.get("../m").json()["metrics"]["served_mae"] == pytest.approx(1)
