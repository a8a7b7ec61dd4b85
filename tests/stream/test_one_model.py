"""Live learning, a replay and `fit` give one model, however the log is read and trimmed."""

import random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.streams import Stream, json_array
from thetastream import fit

pytestmark = pytest.mark.thorough

FACTS = ("rows", "rejected", "features", "levels", "left_out")
HARMLESS = [
    {"_command": "save"},
    {"_command": "train", "apply": "false"},
    {"_command": "configure", "id_lifetime": 10**6},
    {"_command": "configure", "alhpa": 1},
]
STEERING = [
    {"_command": "configure", "mode": "sgd", "alpha": 0.002},
    {"_command": "configure", "mode": "minibatch", "alpha": "auto", "batch_size": 3},
    {"_command": "configure", "intercept": "false"},
    {"_command": "train", "alpha": 0.001, "iterations": 2},
]


def story(dice, count, commands):
    """Entries, and the rows that they come to. Two columns change their look part of the way."""
    entries, rows, waiting, turn = [], [], [], dice.randrange(count)
    for i in range(count):
        x, is_text = dice.uniform(-3, 3), dice.random() < (0.2 if i < turn else 0.8)
        row = {
            "x": "NA" if dice.random() < 0.05 else x,
            "c": dice.choice(["a", "B", "b"] if is_text else ["1", "01", "2.0"]),
            "late": dice.choice(["1", "2.5", "4"]) if i > 1200 else "",
            "y": "" if dice.random() < 0.03 else 2 * x + is_text + dice.gauss(0, 1),
        }
        match dice.randrange(12):
            case 0:
                waiting.append((i, row))
                entries.append({"_id": i} | {name: row[name] for name in ("x", "c", "late")})
                continue
            case 1:
                entries += [json_array([row]) | {"_producer": "p", "_seq": i}] * 2
            case _:
                entries.append(row)
        rows.append(row)
        if waiting and dice.random() < 0.1:
            row_id, row = waiting.pop(dice.randrange(len(waiting)))
            entries.append({"_label": row_id, "y": row["y"]})
            rows.append(row)
        if dice.random() < 4 / count:
            entries.append(dice.choice(commands))
    return entries, rows


def live(stream, entries, dice, trims):
    cuts = sorted(dice.sample(range(len(entries)), 4))
    for start, end in zip([0, *cuts], [*cuts, len(entries)], strict=True):
        with stream.raw.pipeline() as pipeline:
            for entry in entries[start:end]:
                pipeline.xadd(stream.key("input"), entry)
            pipeline.execute()
        model = stream.drain()
        if trims:
            stream.raw.xtrim(stream.key("input"), dice.randrange(1, 9), approximate=False)
    return model


def assert_same(model, other, rtol):
    assert [getattr(model, fact) for fact in FACTS] == [getattr(other, fact) for fact in FACTS]
    np.testing.assert_allclose(model.theta["y"], other.theta["y"], rtol=rtol, atol=rtol)


def some_stories(test):
    sizes, missing = st.sampled_from([40, 40, 1400]), st.sampled_from(["reject", "mean"])
    test = given(dice=st.integers(0, 10**6).map(random.Random), count=sizes, missing=missing)(test)
    return settings(max_examples=8, suppress_health_check=list(HealthCheck))(test)


@pytest.mark.parametrize("mode", ["batch", "sgd"])
@some_stories
def test_live_learning_a_replay_and_fit_agree(raw, redis_url, mode, dice, count, missing):
    raw.flushall()
    trimmed, replayed = Stream(raw, redis_url, "trimmed"), Stream(raw, redis_url, "replayed")
    entries, rows = story(dice, count, HARMLESS)
    trimmed.send("configure", mode=mode, alpha=0.002, missing=missing)
    model = live(trimmed, entries, dice, trims=True)

    replayed.send("configure", mode=mode, alpha=0.002, missing=missing, half_life=50)
    live(replayed, entries, dice, trims=False)
    assert replayed.ask("configure", half_life=None)["status"] == "ok"
    assert_same(model, replayed.model.current(), 1e-8 if mode == "batch" else 0)

    steps = {"method": "sgd", "alpha": 0.002, "epochs": 1} if mode == "sgd" else {}
    fitted = fit(rows, missing=missing, **steps)
    if mode == "batch" or count < 1000:  # a late column joins a descent when it comes
        assert_same(model, fitted, 1e-7)
    trained = replayed.ask("train", **steps)
    assert trained["theta"]["y"] == pytest.approx(fitted.theta["y"], rel=1e-7, abs=1e-7)


@some_stories
def test_commands_that_move_theta_do_so_however_the_log_is_read(
    raw, redis_url, dice, count, missing
):
    raw.flushall()
    entries, _ = story(dice, count, STEERING)
    models = []
    for name in ("trimmed", "whole"):
        stream = Stream(raw, redis_url, name)
        stream.send("configure", mode="sgd", missing=missing)
        models.append(live(stream, entries, dice, trims=name == "trimmed"))
    assert_same(*models, 1e-7)
