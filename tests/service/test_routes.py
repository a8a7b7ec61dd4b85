"""Each route, against a real worker and Redis."""

import json
import threading

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.answers import A_THETA, ENDLESS, A
from tests.support.processes import eventually
from thetastream.service import learning
from thetastream.workers.worker import Worker


def predicted(a, x, **more):
    return a.post("predict", json={"rows": [{"x": x}], **more}).json()["predictions"][0]["y"]


def test_a_models_life(a, web):
    model = httpx.get(f"{web}/models/a").json()
    assert model["theta"]["y"] == pytest.approx(A_THETA)
    [listed] = a.get(f"{web}/models").json()
    assert (listed["model"], listed["health"], listed["rows"]) == ("a", "ok", 5)

    assert a.post("save", json={"name": "first"}).json()["status"] == "ok"
    assert a.post("configure", json={"mode": "manual"}).json()["settings"]["mode"] == "manual"
    # One step of 0.1 from zero: a tenth of the means of y and of x·y.
    step = a.post("train", json={"alpha": 0.1, "iterations": 1}).json()
    assert step["theta"]["y"] == pytest.approx([0.7, 2.52])
    assert predicted(a, 10) == pytest.approx(25.9)
    assert [saved["name"] for saved in a.get("history").json()] == ["first", None]

    assert a.post("pin", json={"version": "first"}).status_code == 200
    assert predicted(a, 10) == pytest.approx(21.7)
    assert a.post("unpin").status_code == 200
    assert predicted(a, 10) == pytest.approx(25.9)

    assert a.post("reset").json()["rows"] == 0
    assert a.delete(f"{web}/models/a").status_code == 204
    assert a.post("predict", json={"rows": [{"x": 1}]}).status_code == 404
    assert a.get(f"{web}/models").json() == []


def test_a_bad_row_costs_only_itself_and_is_counted_from_the_requests_start(a):
    rows = A * 2000  # two entries
    rows[9000] = {"x": "many", "y": 1}
    receipt = a.post("rows", json={"rows": rows}).json()
    assert receipt["sent"] == 10_000
    assert [(each["row"], each["field"]) for each in receipt["rejections"]] == [(9001, "x")]
    assert [each["value"] for each in a.get("rejections").json()] == ["many"]


def test_a_run_that_outlasts_its_request_goes_on_until_cancelled(a, client, monkeypatch):
    queued = a.post("train?wait=false", json=ENDLESS)
    assert queued.status_code == 202
    with monkeypatch.context() as patch:
        patch.setattr(learning, "_COMMAND_SECONDS", 0.1)
        late = a.post("train", json=ENDLESS)
    assert (late.status_code, "still" in late.json()["detail"]) == (504, True)
    results = client.model("a").watch()
    assert a.post("cancel").status_code == 200
    reply = next(result for result in results if result.kind == "reply")
    assert (reply.request, reply.status) == (queued.json()["request"], "cancelled")


def test_late_labels_survive_a_restart(api, web, redis_url, client):
    def with_a_new_worker(act):
        stop = threading.Event()
        thread = threading.Thread(target=Worker(redis_url).run, args=[stop])
        thread.start()
        try:
            act()
            return client.model("a").sync()
        finally:
            stop.set()
            thread.join()

    def predict():
        api.post("/models/a/rows", json={"rows": A})
        api.post("/models/a/predict", json={"rows": [{"x": 6}, {"x": 10}], "ids": ["p1", "p2"]})

    def label():
        answers = [
            api.post("/models/a/labels", json={"labels": {name: {"y": y}}})
            for name, y in [("p2", 0), ("p1", 14), ("p1", 99), ("p9", 1)]
        ]
        assert [answer.status_code for answer in answers] == [200, 200, 200, 422]
        assert "p9" in answers[-1].text

    assert with_a_new_worker(predict).rows == 5
    model = with_a_new_worker(label)
    assert (model.rows, model.rejected) == (7, 1)
    assert model.metrics.served_mae == pytest.approx(11.2)
    assert model.theta["y"] == pytest.approx([7.577128, -0.130319], abs=1e-6)


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("predict", '{"rows": [{"x": 1}, {"x": "many"}]}', 'row 2, column "x"'),
        ("predict", '{"rows": [{"z": 1}]}', '"x"'),
        ("predict", '{"rows": [{"x": 1, "x": 2}]}', '"x" is named twice'),
        ("predict", '{"row": [{"x": 1}]}', 'did you mean "rows"'),
        ("predict", '{"rows": [{"x": 1}], "interval": 95}', '"interval"'),
        ("predict", '{"rows": [{"x": 1}], "ids": ["p", "q"]}', "one id for each row"),
        ("rows", '{"rows": [{"x": 1}]}', '"y"'),
        ("rows", "{", "not valid JSON"),
        ("rows?wait=soon", '{"rows": [{"x": 1, "y": 1}]}', "wait"),
        ("train", '{"alpha": -1}', '"alpha"'),
        ("configure", '{"mode": "quick"}', '"mode"'),
        ("configure", '{"_command": "reset"}', '"_command"'),
        ("configure", '{"initial": [{"y": [0], "y": [1]}]}', '"initial" names "y" twice'),
        ("pin", "{}", '"version"'),
    ],
)
def test_a_bad_request_names_the_field(a, path, body, named):
    predicted(a, 1)  # with θ in memory, the quick path sees the request first
    answer = a.post(path, content=body)
    assert answer.status_code == 422
    assert named in answer.json()["detail"]


def test_results_arrive_as_events_and_resume_after_an_id(a, web):
    def first_event(stream):
        lines = (line for line in stream.iter_lines() if line and not line.startswith(":"))
        return next(lines).removeprefix("id: "), json.loads(next(lines).removeprefix("data: "))

    with a.stream("GET", "results") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for _ in range(2):
            a.post("rows", json={"rows": A})
        event_id, result = first_event(stream)
    assert (result["kind"], result["rows"]) == ("update", 10)
    with a.stream("GET", "results?after=0", headers={"last-event-id": event_id}) as stream:
        assert first_event(stream)[1]["rows"] == 15
    with a.stream("GET", "results?after=0") as stream:
        assert first_event(stream)[1]["rows"] == 5


def test_metrics(a, web):
    a.post("rows", json={"rows": [{"x": "many", "y": 1}]})
    found = {
        sample.name.removeprefix("thetastream_"): sample.value
        for family in text_string_to_metric_families(a.get(f"{web}/metrics").text)
        for sample in family.samples
        if sample.labels in ({}, {"model": "a"})
    }
    residuals = [row["y"] - A_THETA[0] - A_THETA[1] * row["x"] for row in A]
    J = sum(residual**2 for residual in residuals) / (2 * len(A))
    expected = {"rows_total": 5, "rejected_rows_total": 1, "backlog_entries": 0, "workers": 1}
    expected |= {"cost": J, "least_cost": J}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert min(found[n] for n in ("recent_rmse", "commit_seconds_count", "commit_seconds_sum")) > 0


def test_without_a_worker_rows_are_kept_for_the_next(api, request):
    assert (api.get("/healthz").status_code, api.get("/readyz").status_code) == (200, 503)
    assert api.post("/models/a/rows", json={"rows": A}).status_code == 202
    [listed] = api.get("/models").json()
    assert (listed["health"], listed["backlog"]) == ("waiting for a worker", 1)
    request.getfixturevalue("worker")
    assert api.get("/readyz").status_code == 200
    eventually(lambda: api.get("/models/a").json().get("rows") == len(A))
