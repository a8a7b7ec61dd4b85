"""Streams that gain fields, spike, stick or diverge."""

import json
import re

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A, least_squares, theta_of
from tests.support.offline import Offline
from tests.support.streams import block, json_array


def line(count, seed=0):
    """x, and y = 1 + 2x with a little noise."""
    random = np.random.default_rng(seed)
    x = random.normal(5, 2, (count, 1))
    return x, 1 + 2 * x[:, 0] + random.normal(0, 0.5, count)


def rows(x, y):
    return [
        {"x": each, "y": target} for (each,), target in zip(x.tolist(), y.tolist(), strict=True)
    ]


def learned(X, y, **settings):
    """A function that predicts as a model does, once it has had these rows."""
    names = json.dumps([*(f"x{j}" for j in range(X.shape[1])), "y"]).encode()
    entry = [(b"_columns", names), (b"_block", np.c_[X, y].tobytes())]
    (theta,) = theta_of(Offline(**settings).read([entry]))
    return lambda X: theta[0] + X @ theta[1:]


def test_an_added_field_is_named_until_it_is_used_or_stops(stream):
    stream.learn(block(rows(*line(1000))))
    noted = [row | {"note": n % 2} for n, row in enumerate(rows(*line(20, 1)))]
    model = stream.learn(*noted, {"xx": 1, "y": 2})
    assert (model.rows, model.rejected, model.features) == (1020, 1, ["x"])
    assert model.warning_codes == ["added_field"]
    assert '"note"' in model.warnings[0]
    assert '"xx"' in str(model.rejected_by_reason[0].example)

    used = stream.ask("configure", features=["x", "note"], missing="mean", apply=False)
    assert (used["features"], used["rows"]) == (["x", "note"], 1020)
    assert "added_field" not in used["warning_codes"]
    assert not stream.learn(block(rows(*line(1000, 2)))).warnings


@pytest.mark.parametrize("mode", ["batch", "sgd"])
def test_a_column_that_starts_empty_costs_no_rows(stream, mode):
    stream.send("configure", mode=mode)
    early = [row | {"town": ""} for row in rows(*line(1200))]
    assert stream.learn(json_array(early)).rows == 1200
    later = [row | {"town": "ab"[n % 2]} for n, row in enumerate(rows(*line(100, 1)))]
    model = stream.learn(json_array(later))
    assert (model.rows, model.rejected, model.inputs) == (1300, 0, ["x", "town"])


def test_an_odd_first_row_does_not_decide_the_columns(stream):
    stream.learn({"test": 1, "y": 0})
    model = stream.learn(*A)
    assert (model.rows, model.rejected, model.theta["y"]) == (5, 1, approx(A_THETA))


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize(("column", "value"), [("x", 1e9), ("x", -1e4), ("y", 1e12), ("y", -1e4)])
@pytest.mark.parametrize("at", [7, 1000])
def test_one_wild_value_is_shaken_off_within_200_rows(mode, loss, column, value, at):
    (x, y), (unseen, truth) = line(at + 201), line(2000, 1)

    def error():
        return np.abs(learned(x, y, mode=mode, loss=loss)(unseen) - truth).mean()

    clean = error()
    {"x": x, "y": y}[column][at] = value
    assert error() < 1.1 * clean


@pytest.mark.parametrize("factor", [10, 1e6])
def test_a_lasting_change_of_scale_is_followed(factor):
    (x, y), (unseen, truth) = line(3000), line(1000, 1)
    x[2000:] *= factor
    y[2000:] *= factor
    errors = learned(x, y, mode="sgd")(unseen * factor) / factor - truth
    assert np.abs(errors).mean() < 0.5  # the noise alone gives 0.4


@pytest.mark.parametrize("mode", ["batch", "sgd", "minibatch"])
@pytest.mark.parametrize("retention", [{"half_life": 50}, {"window": 200}])
@pytest.mark.parametrize("jitter", [0, 2e-16])
def test_a_feature_that_stands_still_leaves_predictions_bounded(mode, retention, jitter):
    (x, y), random = line(6000), np.random.default_rng(3)
    sensor = np.r_[random.normal(20, 1, 500), 20.3 * (1 + jitter * random.integers(0, 3, 5500))]
    predict = learned(np.c_[x, sensor], y, mode=mode, **retention)
    assert predict(np.array([[5, 19], [5, 22]])) == approx([11, 11], abs=1)


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("settings", [{}, {"keep": 1000}, {"keep": 1000, "half_life": 500}])
def test_batch_names_a_wild_row_and_the_command_that_removes_it(real_stream, column, settings):
    x, y = line(900)
    sent = rows(x, y)
    sent.insert(150, sent[0] | {column: 99_999.0})
    real_stream.send("configure", **settings)
    for start in range(0, len(sent), 100):
        model = real_stream.learn(block(sent[start : start + 100]))
    assert (real_stream.raw.xlen(real_stream.key("input")) < 5) == ("keep" in settings)

    def fitted(rows):
        ages = np.arange(len(rows))[::-1] / settings.get("half_life", np.inf)
        cells = np.array([[row["x"], row["y"]] for row in rows])
        return least_squares(cells[:, :1], cells[:, 1:], 0.5**ages)

    assert theta_of(model) == approx(fitted(sent), rel=1e-7)
    assert model.warning_codes[0] == "wild_value"
    assert f'row 51, column "{column}" has 99999' in model.warnings[0]
    command = re.search(r"forget m --from-id (\S+) --to-id (\S+) --row (\d+)$", model.warnings[0])
    reply = real_stream.ask("forget", from_id=command[1], to_id=command[2], row=command[3])
    assert (reply["removed"], reply["rows"], reply["warnings"]) == (1, 900, [])
    assert theta_of(real_stream.model.current()) == approx(fitted(rows(x, y)), rel=1e-9)


def test_a_heavy_tail_is_not_called_wild(stream):
    x = np.random.default_rng(0).lognormal(0, 1, (5000, 1))
    assert not stream.learn(block(rows(x, 3 * x[:, 0] + np.sin(x[:, 0] * 50)))).warnings


@pytest.mark.parametrize("settings", [{"mode": "sgd"}, {"mode": "minibatch", "batch_size": 2}])
def test_a_diverging_alpha_is_named_soon_and_the_last_sound_theta_serves(stream, settings):
    stream.send("configure", alpha=0.01, **settings)
    x, y = line(1500)
    sound = stream.learn(block(rows(x, y)))
    assert not sound.warnings
    steep = rows(10 * x, 10 * y)
    assert stream.learn(block(steep[:10])).warning_codes[0] == "diverged"
    model = stream.learn(block(steep[10:]))
    assert (model.warning_codes[0], model.drift) == ("diverged", None)
    assert model.theta["y"] == approx(sound.theta["y"], abs=0.3)
    assert "diverged" not in stream.ask("configure", alpha="auto")["warning_codes"]


def test_fills_are_counted_and_a_column_that_stops_is_a_warning(stream):
    stream.send("configure", missing="mean")
    whole = [row | {"z": n % 3} for n, row in enumerate(rows(*line(1100)))]
    model = stream.learn(json_array([whole[0] | {"x": None}, *whole]))
    assert (model.filled, model.warnings) == ({"x": 1}, [])
    model = stream.learn(json_array(rows(*line(60, 1))))
    assert (model.filled, model.warning_codes) == ({"x": 1, "z": 60}, ["stopped_column"])
    assert not stream.learn(whole[0]).warnings


def test_metrics_score_the_pinned_version_that_was_served(stream):
    x, y = line(4000)
    stream.learn(block(rows(x[:100], y[:100])))
    stream.send("save", name="old")
    stream.send("pin", version="old")
    model = stream.learn(block(rows(x[100:], y[100:] + 100)))
    assert model.metrics.recent_mae == approx(100, rel=0.01)


def test_metrics_score_the_prediction_that_was_served_before_a_late_label(stream):
    stream.send("configure", mode="sgd")
    sent = rows(*line(200))
    stream.add(*({"_id": n, "x": r["x"], "_served": '{"y": 0}'} for n, r in enumerate(sent)))
    model = stream.learn(*({"_label": n, "y": row["y"]} for n, row in enumerate(sent)))
    assert model.metrics.mae == approx(np.mean([abs(row["y"]) for row in sent]))


@pytest.mark.parametrize("seed", range(5))
def test_drift_does_not_fire_while_a_wide_model_warms_up(stream, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(1500, 60)) * random.lognormal(0, 2, 60)
    cells = np.c_[X, X @ random.normal(size=60) + random.normal(size=1500)]
    names = [*(f"x{j}" for j in range(60)), "y"]
    stream.send("configure", mode=["batch", "sgd"][seed % 2])
    stream.learn(block([dict(zip(names, row, strict=True)) for row in cells]))
    assert not stream.results("drift")
