"""A pooled model must equal least squares on all its sources' rows together."""

import numpy as np
import pytest

from tests.support.streams import json_array
from thetastream import fit

LEVELS = ["north", "south", "east"]


def rows_of(seed, count=60, levels=LEVELS, weighted=False):
    random = np.random.default_rng(seed)
    rows = []
    for i in range(count):
        x, z, level = random.normal(seed, 2), random.normal(), levels[i % len(levels)]
        y = 1 + 2 * x - z + 3 * LEVELS.index(level) + random.normal()
        weight = {"_weight": random.uniform(0.1, 3)} if weighted else {}
        rows.append({"x": x, "z": z, "region": level, "y": y} | weight)
    return rows


def assert_fits(model, rows, l2=0.0):
    def feature(row, name):
        column, _, level = name.lower().partition("=")
        return row[column] == level if level else row[column]

    first = int(not model.settings.intercept)
    X = np.array([[1, *(feature(row, name) for name in model.features)] for row in rows])[:, first:]
    y, w = np.array([[row["y"], row.get("_weight", 1)] for row in rows]).T
    penalty = l2 * w.sum() * np.diag([0] + [1] * len(model.features))[first:, first:]
    theta = np.linalg.solve(X.T @ (X * w[:, None]) + penalty, X.T @ (w * y))
    assert model.rows == len(rows)
    assert len(theta) == 2 + len({row["region"] for row in rows})
    np.testing.assert_allclose(model.theta["y"][first:], theta, rtol=1e-8)
    if not l2:
        np.testing.assert_allclose(model.J, w @ (X @ theta - y) ** 2 / 2 / w.sum())


@pytest.fixture
def fleet(real_stream):
    """The pooled model, with `a` and `b` as sources, and their rows."""
    a, b = rows_of(1, levels=LEVELS[:2]), rows_of(2, 150, LEVELS[::-1], weighted=True)
    respelt = [
        {
            "Y": r["y"],
            "Region": r["region"].upper(),
            "Z": r["z"],
            "x": r["x"],
            "_weight": r["_weight"],
        }
        for r in b
    ]
    real_stream.sibling("a").learn(json_array(a))
    real_stream.sibling("b").learn(json_array(respelt))
    assert real_stream.ask("configure", sources=["a", "b"])["status"] == "ok"
    return real_stream, a, b


def test_it_follows_its_sources_and_its_own_rows_across_restarts(fleet):
    pooled, a, b = fleet
    assert_fits(pooled.drain(), a + b)
    own, more = rows_of(3, 9, ["east", "north"]), rows_of(4)
    assert_fits(pooled.learn(json_array(own)), a + b + own)
    pooled.sibling("a").learn(json_array(more))
    assert_fits(pooled.drain(), a + b + own + more)


@pytest.mark.parametrize("options", [{"l2": 0.3}, {"intercept": False}])
@pytest.mark.parametrize("own", [[], rows_of(3, 9, ["east"])])
def test_the_objective_is_the_pooled_models(fleet, options, own):
    pooled, a, b = fleet
    pooled.learn(json_array(own))
    assert pooled.ask("configure", **options)["status"] == "ok"
    assert_fits(pooled.drain(), a + b + own, options.get("l2", 0))


def test_train_and_intervals_cover_every_source(fleet):
    pooled, a, b = fleet
    assert pooled.ask("train", method="sgd")["status"] == "invalid"
    assert pooled.ask("train")["status"] == "converged"
    assert pooled.ask("train", method="exact")["rows_used"] == len(a + b)
    assert_fits(pooled.drain(), a + b)
    new = [{"x": 1, "z": 2, "region": "east"}]
    np.testing.assert_allclose(
        pooled.model.predict_interval(new), fit(a + b, method="exact").predict_interval(new)
    )


def test_a_deleted_source_drops_out_with_a_warning_until_it_is_back(fleet):
    pooled, a, b = fleet
    pooled.sibling("b").model.delete()
    assert_fits(pooled.drain(), a)
    assert pooled.drain().warnings == ["these sources do not exist, or are not read yet: b"]
    pooled.sibling("b").learn(json_array(b[:50]))
    assert_fits(pooled.drain(), a + b[:50])
    assert not pooled.drain().warnings
    for name in "ab":
        pooled.sibling(name).model.delete()
    assert (pooled.drain().rows, pooled.drain().theta) == (0, {})


def test_a_source_gives_only_its_window(fleet):
    pooled, _, b = fleet
    more = rows_of(5, 3000)
    pooled.sibling("a").send("configure", window=2500)
    pooled.sibling("a").learn(json_array(more))
    assert_fits(pooled.drain(), more[-2500:] + b)
    new = [{"x": 1, "z": 2, "region": "east"}]
    np.testing.assert_allclose(
        pooled.sibling("a").model.predict_interval(new),
        fit(more[-2500:], method="exact").predict_interval(new),
    )


def test_unfit_sources_are_refused_or_reported(fleet):
    pooled, a, b = fleet
    other = pooled.sibling("c")
    assert pooled.ask("configure", sources=["a", "b", "c"])["status"] == "ok"
    other.send("configure", targets=["price"])
    other.learn({"x": 1, "price": 2})
    assert 'source "c" predicts price' in pooled.drain().warnings[0]
    assert_fits(pooled.learn(json_array(rows_of(3, 5))), a + b)
    for sources in (["c"], ["m"], ["a", "a"]):
        assert pooled.ask("configure", sources=sources)["status"] == "invalid"
    assert "has sources itself" in other.ask("configure", sources=["m"])["message"]


def test_a_column_that_a_source_lacks_is_left_out(fleet):
    pooled, a, _ = fleet
    c = [{"q": 1, "y": 5}]
    pooled.sibling("c").learn(json_array(c))
    reply = pooled.ask("configure", sources=["a", "c"])
    assert set(reply["left_out"]) == {"x", "z", "region", "q"}
    assert reply["theta"]["y"] == pytest.approx([np.mean([row["y"] for row in a + c])])


@pytest.mark.parametrize(
    "options", [{}, {"mode": "sgd"}, {"mode": "manual"}, {"mode": "manual", "na": ["-"]}]
)
@pytest.mark.parametrize("own", [[], rows_of(3, 9, ["east"])])
def test_without_sources_it_has_only_its_own_rows_again(fleet, options, own):
    pooled, _, _ = fleet
    pooled.learn(json_array(own))
    reply = pooled.ask("configure", sources=[], **options)
    assert len(reply["theta"].get("y", [0])) == 1 + len(reply["features"])
    pooled.learn(json_array(more := rows_of(4)))
    pooled.ask("train", method="exact")
    assert_fits(pooled.drain(), own + more)


def test_rejections_name_their_source(fleet):
    pooled, _, _ = fleet
    (entry,) = pooled.sibling("a").add({"x": "big", "z": 1, "region": "north", "y": 1})
    pooled.drain()
    assert pooled.drain().rejected_by_reason[0].example.entry == f"a/{entry}"
    assert [each.entry for each in pooled.model.rejections()] == [f"a/{entry}"]
