"""A long body is read in pieces, and answered as a short one is."""

import json
import tracemalloc

import pytest

from tests.support.answers import A_THETA
from tests.support.large_inputs import listed
from thetastream.schemas.http import RowsRequest
from thetastream.service import bodies

COUNT = 25_000
ROWS = [{"x": i} for i in range(COUNT)]


def test_predictions_keep_their_order_across_pieces(a):
    answer = a.post("predict", json={"interval": 0.9, "rows": ROWS}).json()
    expected = [A_THETA[0] + A_THETA[1] * i for i in range(COUNT)]
    assert [each["y"] for each in answer["predictions"]] == pytest.approx(expected)
    last = a.post("predict", json={"interval": 0.9, "rows": ROWS[-1:]}).json()
    for bound in ("lower", "upper"):
        assert len(answer[bound]) == COUNT
        assert answer[bound][-1] == pytest.approx(last[bound][0])


def test_ids_and_labels_meet_their_rows_across_pieces(a, client, monkeypatch):
    monkeypatch.setattr(bodies, "_SHORT_BYTES", 0)
    monkeypatch.setattr("thetastream.ingest.long_json._PIECE_ITEMS", 3)
    a.post("predict", json={"ids": list("abcdefgh"), "rows": ROWS[:8]}).raise_for_status()
    labels = {name: {"y": A_THETA[0] + A_THETA[1] * i} for i, name in enumerate("abcdefg")}
    receipt = a.post("labels", json={"labels": labels | {"h": {"y": "many"}}}).json()
    assert (receipt["sent"], [each["row"] for each in receipt["rejections"]]) == (8, [8])
    model = client.model("a").current()
    assert (model.rows, model.metrics.served_mae) == (12, pytest.approx(0, abs=1e-9))


def test_a_flaw_at_the_end_refuses_all_of_it(a, raw):
    rows, ids = json.dumps(ROWS)[:-1], json.dumps(list(map(str, range(COUNT + 1))))
    labels = listed(b'"%d":{"y":1}', 400_000).decode()
    before = raw.xlen("theta:{a}:input")
    for path, body, named in [
        ("rows", f'{{"rows": {rows}, 1]}}', f"rows.{COUNT}"),
        ("rows", f'{{"rows": {rows},]}}', "not valid JSON"),
        ("rows", f'{{"rows": {rows}]', "not valid JSON"),
        ("rows", f'{{"rows": {rows}], "rows": [{{}}]}}', '"rows" is given twice'),
        ("rows", f'{{"rows": {rows}], "row": 1}}', 'did you mean "rows"'),
        ("predict", f'{{"ids": {ids}, "rows": {rows}, {{"x": "many"}}]}}', f"row {COUNT + 1}"),
        ("predict", f'{{"ids": {ids}, "rows": {rows}]}}', "one id for each row"),
        ("labels", f'{{"labels": {{{labels}, "0": {{}}}}}}', '"0" is named twice'),
        ("configure", json.dumps({"features": [[]] * 300_000}), "260,000 values"),
    ]:
        answer = a.post(path, content=body)
        assert (answer.status_code, named in answer.json()["detail"]) == (422, True), answer.text
    assert raw.xlen("theta:{a}:input") == before


def test_a_body_is_never_whole_as_objects():
    body = memoryview(b'{"rows":[%b]}' % listed(b'{"x":1.5}', 1_000_000))
    bodies.Listing(body, RowsRequest, "rows")  # loads the kernel
    tracemalloc.start()
    try:
        count = sum(map(len, bodies.Listing(body, RowsRequest, "rows").pieces("rows")))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 100_000
    assert peak < 8e6  # whole, it takes 40 MB
