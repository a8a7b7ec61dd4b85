"""A bad row goes to the rejected stream with its reason, and costs nothing else."""

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from tests.support.streams import block, json_array


def test_each_kind_of_bad_entry_is_rejected_with_its_reason(real_stream):
    stream, cut_off = real_stream, block(A)["_block"][:-3]
    bad = [
        (["x", "NaN", "y", 1], "x", "NaN"),
        (["x", "inf", "y", 1], "x", "finite"),
        (["x", 1, "y", "1e999"], "y", "finite"),
        (["x", 1, "y", "null"], "y", "missing"),
        (["_json", '{"x": true, "y": 1}'], "x", "number"),
        (["_json", '{"x": 1, "y"'], "_json", "not valid JSON"),
        (["x", b"\xff\xfe", "y", 1], "x", "UTF-8"),
        (["x", 1, "x", 2, "y", 1], "x", "twice"),
        (["_columns", '["x", "y"]', "_block", cut_off], "_block", "cut off"),
    ]
    stream.add(*A[:3])
    ids = [stream.raw.execute_command("XADD", stream.key("input"), "*", *f) for f, _, _ in bad]
    model = stream.learn(*A[3:])

    assert (model.rows, model.rejected, model.theta["y"]) == (5, 9, approx(A_THETA))
    for refusal, entry, (_, field, reason) in zip(stream.model.rejections(), ids, bad, strict=True):
        assert (refusal.entry, refusal.field) == (entry.decode(), field)
        assert reason in refusal.reason


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"y": 1}, "x"),
        ({"xx": 1, "y": 1}, "x"),
        ({"x": "tall", "y": 1}, "x"),
        ({"x": 1, "y": 1, "_weight": -1}, "_weight"),
        ({"x": 1, "y": 1, "_wieght": 2}, "_wieght"),
        ({"x": 1, "y": 1, "_seq": 2}, "_seq"),
    ],
)
def test_a_row_is_rejected_by_the_name_of_its_bad_field(stream, row, field):
    assert stream.learn(*A, row).theta["y"] == approx(A_THETA)
    assert [refusal.field for refusal in stream.model.rejections()] == [field]


@pytest.mark.parametrize(
    "first", [{"x": "NA", "y": 1}, {"x": "NA", "w": 1, "y": 1}, {"w": 1}, {"x": 1e200, "y": 1}]
)
def test_a_bad_first_row_decides_nothing(stream, first):
    model = stream.learn(first, *A)
    assert (model.features, model.rejected, model.theta["y"]) == (["x"], 1, approx(A_THETA))


@pytest.mark.parametrize("form", [block, json_array])
def test_one_bad_row_among_many_costs_that_row_alone(stream, form):
    _, entry = stream.add(A[0], form([*A[1:3], {"x": 1e200, "y": 1}, *A[3:]]))
    assert stream.drain().theta["y"] == approx(A_THETA)
    assert [(refusal.entry, refusal.row) for refusal in stream.model.rejections()] == [(entry, 3)]
