"""What arriving rows do to θ. However the log is written or read, the model is the same."""

import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, RULES, A, problems, rows_of, textbook, theta_of
from tests.support.streams import block, json_array, strict_json

FORMS = {
    "fields": lambda rows: rows,
    "reordered": lambda rows: [
        dict(reversed(r.items())) if i % 2 else r for i, r in enumerate(rows)
    ],
    "objects": lambda rows: [{"_json": json.dumps(row)} for row in rows],
    "array": lambda rows: [json_array(rows)],
    "block": lambda rows: [block(rows)],
}
# Each example empties the server for itself.
on_one_server = settings(
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def start_afresh(stream, problem, **options):
    """Empty the server and configure the model for the problem. Returns its rows."""
    X, Y, _ = problem
    features, targets = [f"x{j}" for j in range(X.shape[1])], [f"y{j}" for j in range(Y.shape[1])]
    stream.raw.flushall()
    stream.send("configure", targets=targets, **options)
    names = [*features, *targets, "_weight"]
    return [dict(zip(names, row, strict=True)) for row in np.column_stack(problem).tolist()]


@pytest.mark.parametrize("form", FORMS)
def test_every_entry_form_takes_the_same_steps(stream, form):
    plain = stream.sibling("plain")
    for each in (stream, plain):
        each.send("configure", mode="sgd", alpha=0.01)
    theta = stream.learn(*FORMS[form](A)).theta["y"]
    assert theta == plain.learn(*A).theta["y"] == approx([0.2962152399, 1.0165573895], abs=1e-10)


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
@on_one_server
@given(problem=problems(fewest_rows=9), rule=RULES)
def test_online_steps_are_the_textbook_rule_and_a_part_batch_waits(stream, mode, problem, rule):
    rows = start_afresh(stream, problem, mode=mode, **rule)
    stepped = len(rows) - (len(rows) % rule["batch_size"] if mode == "minibatch" else 0)
    expected = textbook(*(part[:stepped] for part in problem), method=mode, **rule)
    assert_allclose(theta_of(stream.learn(block(rows))), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": mode, "batch_size": 3, **rule}
        for mode in ("sgd", "minibatch")
        for rule in ({}, {"alpha": 0.01, "momentum": 0.5, "schedule": "1/t", "scale": True})
    ]
    + [{"mode": "sgd", "alpha": 0.01}, {"mode": "batch"}],
    ids=str,
)
@on_one_server
@given(problem=problems(), data=st.data())
def test_no_chunking_entry_form_or_restart_changes_theta(stream, options, problem, data):
    rows = start_afresh(stream, problem, **options)
    expected = theta_of(stream.learn(block(rows)))

    start_afresh(stream, problem, **options)
    cuts = data.draw(st.sets(st.integers(1, len(rows) - 1), min_size=1, max_size=4))
    for start, end in pairwise([0, *sorted(cuts), len(rows)]):
        stream.add(*FORMS[data.draw(st.sampled_from(list(FORMS)))](rows[start:end]))
        if data.draw(st.booleans(), label="restart"):
            stream.drain()
    rounding = 1e-9 if options["mode"] == "batch" else 0
    assert_allclose(theta_of(stream.drain()), expected, rtol=rounding)


def test_in_manual_mode_only_train_moves_theta(stream):
    stream.send("configure", mode="manual")
    model = stream.learn(*A)
    assert (model.theta["y"], model.J, model.J_min) == ([0, 0], approx(29.1), approx(0.19))
    stream.send("train")
    assert stream.learn({"x": 9, "y": 0}).theta["y"] == approx(A_THETA)


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
def test_unscaled_prices_stay_bounded_online(stream, mode):
    sizes = [800, 1200, 1600, 2000, 2400]
    stream.send("configure", mode=mode, batch_size=2)
    stream.learn(*rows_of((size, 10000 + 200 * size) for size in sizes))
    assert all(0 < price < 1e6 for price in stream.model.predict(sizes))


@pytest.mark.parametrize("mode", ["batch", "sgd", "minibatch"])
@pytest.mark.parametrize("rule", [{}, {"alpha": 0.1, "scale": True}])
def test_the_published_theta_applies_to_raw_features(stream, mode, rule):
    x = np.array([1, 2, 3, 4, 101, 102, 103, 104])
    stream.send("configure", mode=mode, batch_size=2, **rule)
    stream.learn(*rows_of((value, 5 + 2 * value) for value in x.tolist()))
    published = strict_json(stream.raw.get(stream.key("model")))
    intercept, slope = published["theta"]["y"]
    assert stream.model.predict(x) == approx(intercept + slope * x)
    assert published["J"] == approx(np.mean((intercept + slope * x - 5 - 2 * x) ** 2) / 2)


def test_online_divergence_is_reported_in_strict_json_and_can_be_undone(stream):
    stream.send("configure", mode="sgd", alpha=1e6)
    stream.learn(block(A * 100))
    for document in strict_json(stream.raw.get(stream.key("model"))), stream.results("update")[-1]:
        assert "diverged" in document["warnings"][0]
    stream.send("configure", alpha="auto")
    model = stream.learn(block(A * 100))
    assert model.warnings == []
    assert model.J < 1


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_spread_too_small_for_any_slope_counts_as_none(stream, loss):
    stream.send("configure", l1=1e-300, loss=loss, mode="batch")
    model = stream.learn({"x": 0, "y": 0}, {"x": 1e-300, "y": 1e50})
    assert (model.theta["y"], model.collinear) == (approx([5e49, 0]), ["x"])
