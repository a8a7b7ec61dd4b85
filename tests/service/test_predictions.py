"""Predictions from the θ held in memory."""

import threading

import httpx
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.answers import A
from tests.support.processes import eventually
from thetastream import Client
from thetastream.embedded.server import EmbeddedServer
from thetastream.service.server import WebServer
from thetastream.workers.worker import Worker

CITIES = ["Oslo", "Lima", "Pune"]
ODD = [None, True, "", "1.5", "oslo", "Rome", "NA", [], {}, -200, 1e101, 10**400]
ROW = st.fixed_dictionaries(
    {"x": st.floats(-9, 9) | st.integers(-9, 9), "city": st.sampled_from(CITIES)}
)
ODD_ROW = st.builds(
    lambda row, name, value: row | {name: value},
    ROW,
    st.sampled_from(["x", "city", "X", " city", "y", "other", "_weight", "_other", ""]),
    st.sampled_from(ODD),
)


def by_hand(model, row):
    values = {"x": row["x"], f"city={row['city']}": 1}
    intercept, *slopes = model.theta["y"]
    z = intercept + np.dot(slopes, [values.get(name, 0) for name in model.features])
    return 1 / (1 + np.exp(-z)) if model.settings.loss == "logistic" else z


def learn_cities(model, cities, seed):
    random = np.random.default_rng(seed)
    rows = [{"x": random.normal(), "city": cities[n % len(cities)]} for n in range(60)]
    model.push([row | {"y": int(row["x"] + random.normal() > 0)} for row in rows])
    return model.sync()


@pytest.mark.parametrize(
    ("options", "pinned"),
    [
        ({}, False),
        ({"loss": "logistic"}, False),
        ({"intercept": False, "missing": "mean"}, False),
        ({"na": ["-200"]}, False),
        ({}, True),
    ],
)
def test_the_quick_and_the_full_path_agree_with_theta(api, worker, client, options, pinned):
    model = client.model("m")
    model.configure(**options)
    served = learn_cities(model, CITIES, 0)
    if pinned:
        served = model.save()
        learn_cities(model, [*CITIES, "Rome"], 1)
        model.pin(served.version)

    @settings(max_examples=100)
    @given(ROW, ODD_ROW)
    def check(plain, odd):
        for row in (odd, plain):
            # Any second field keeps a request off the quick path.
            full = api.post("/models/m/predict", json={"rows": [row], "ids": None})
            quick = api.post("/models/m/predict", json={"rows": [row]})
            assert quick.status_code == full.status_code < 500, full.text
            if full.status_code == 200:
                assert quick.json() == full.json() | {
                    "predictions": [pytest.approx(full.json()["predictions"][0])]
                }
        assert quick.json() == {
            "version": served.version,
            "predictions": [{"y": pytest.approx(by_hand(served, plain))}],
        }

    check()


def test_predictions_follow_the_stream_and_name_their_version(a, client):
    model = client.model("a")
    thetas, answers = {model.current().version: model.current().theta["y"]}, []

    def asked_version():
        answers.append(a.post("predict", json={"rows": [{"x": 6}]}).json())
        return answers[-1]["version"]

    for y in range(10):
        asked_version()
        model.push([{"x": 7, "y": y}])
        latest = model.sync()
        thetas[latest.version] = latest.theta["y"]
        eventually(lambda latest=latest: asked_version() == latest.version, 10)
    for answer in answers:
        assert answer["predictions"][0]["y"] == pytest.approx(
            np.dot(thetas[answer["version"]], [1, 6])
        )
    model.delete()
    eventually(lambda: a.post("predict", json={"rows": [{"x": 6}]}).status_code == 404, 10)


def test_intervals_are_those_of_statsmodels(a):
    rows = list(A)
    for more in ({"x": 6, "y": 12}, {"x": 7, "y": 19}):
        rows.append(more)
        a.post("rows", json={"rows": [more]})
        answer = a.post("predict", json={"rows": [{"x": 9}], "interval": 0.9}).json()
        fit = sm.OLS([row["y"] for row in rows], [[1, row["x"]] for row in rows]).fit()
        [bounds] = fit.get_prediction([[1, 9]]).conf_int(obs=True, alpha=0.1)
        assert [answer["lower"][0]["y"], answer["upper"][0]["y"]] == pytest.approx(bounds)


def test_predictions_go_on_while_redis_is_away(tmp_path):
    server, stop = EmbeddedServer(tmp_path), threading.Event()
    with server:
        web = WebServer(server.url, "127.0.0.1", 0, None)
    worker = threading.Thread(target=Worker(server.url).run, args=[stop])

    def predicted():
        return api.post("/models/a/predict", json={"rows": [{"x": 6}]}).json()["predictions"]

    with web.in_background(), httpx.Client(base_url=web.url, timeout=30) as api:
        assert api.get("/readyz").json() == {"detail": "Redis does not answer"}
        try:
            with server:
                worker.start()
                api.post("/models/a/rows", json={"rows": A})
                assert predicted() == [{"y": pytest.approx(13.3)}]
            refused = api.post("/models/a/rows", json={"rows": A})
            assert (refused.status_code, "cannot reach" in refused.text) == (503, True)
            assert httpx.URL(server.url).password not in refused.text
            assert predicted() == [{"y": pytest.approx(13.3)}]
            with server, Client(server.url) as client:
                client.model("a").push([{"x": 6, "y": 0}])
                eventually(lambda: predicted()[0]["y"] < 13, 30)
                stop.set()
                worker.join()
        finally:
            stop.set()
