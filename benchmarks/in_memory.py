"""Learning from arrays, with no Redis."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import Ridge, SGDRegressor

from benchmarks.harness import Comparison, best_time, check, linear_data, shape
from benchmarks.peer_loops import river_model
from thetastream import fit
from thetastream.core.examples import Array
from thetastream.ingest.frames import as_rows, gather
from thetastream.model.learning import new_learner
from thetastream.model.state import Model
from thetastream.schemas.options import Settings
from thetastream.sklearn import GradientDescentRegressor


def batch(rows: int, features: int) -> Comparison:
    X, y = linear_data(rows, features)
    ours, run = best_time(lambda: fit(X, y), 5)
    peer, ridge = best_time(lambda: Ridge(alpha=1e-9, solver="cholesky").fit(X, y), 5)
    assert run.status == "converged"
    assert np.allclose(run.theta["y"], [ridge.intercept_, *ridge.coef_], atol=1e-8)
    return Comparison(f"`fit` by batch, {shape(rows, features)}", ours, "`Ridge`", peer, 2)


def textbook_iterations() -> Comparison:
    X, y = linear_data(1_000_000, 10)

    def numpy_loop() -> Array:
        w, b = np.zeros(10), 0.0
        for _ in range(1000):
            error = X @ w + b - y
            w, b = w - 0.01 * (X.T @ error) / len(y), b - 0.01 * error.mean()
        return np.r_[b, w]

    ours, run = best_time(lambda: fit(X, y, alpha=0.01, iterations=1000), 5)
    peer, theta = best_time(numpy_loop, 1)
    assert np.allclose(run.theta["y"], theta, rtol=1e-9)
    return Comparison("`fit`, 1,000 textbook iterations, 1M × 10", ours, "NumPy loop", peer, 300)


def textbook_pass(rows: int, features: int) -> Iterator[Comparison]:
    """`partial_fit` is like for like. `fit` also summarises the rows, for J_min and statistics."""
    X, y = linear_data(rows, features)
    alpha, size = 0.01 / features, shape(rows, features)
    plain = {"penalty": None, "learning_rate": "constant", "eta0": alpha, "shuffle": False}
    peer, theirs = best_time(lambda: SGDRegressor(**plain).partial_fit(X, y), 7)
    theta = [*theirs.intercept_, *theirs.coef_]

    ours, model = best_time(
        lambda: GradientDescentRegressor(method="sgd", alpha=alpha).partial_fit(X, y), 7
    )
    assert np.allclose(np.r_[model.intercept_, model.coef_], theta, rtol=1e-9)
    yield Comparison(
        f"One textbook `sgd` pass by `partial_fit`, {size}", ours, "`SGDRegressor`", peer, 2, rows
    )
    ours, run = best_time(lambda: fit(X, y, method="sgd", alpha=alpha, epochs=1), 7)
    assert np.allclose(run.theta["y"], theta, rtol=1e-9)
    yield Comparison(f"The same by `fit`, {size}", ours, "`SGDRegressor`", peer, 2, rows)


def auto_sgd(rows: int = 1_000_000, features: int = 10, target: float = 50) -> Comparison:
    """What a worker does with rows in `sgd` mode: check, predict, score, learn and summarise."""
    X, y = linear_data(rows, features)
    records = [dict(enumerate(x)) for x in X[: 500_000 // features].tolist()]

    def river() -> None:
        model = river_model()
        for x, target in zip(records, y.tolist(), strict=False):
            model.learn_one(x, target)

    new = Model("m", new_learner(Settings(mode="sgd")))
    ours, (model, _) = best_time(lambda: new.learning(as_rows(gather(X, y))))
    check(model.learner.theta[0], X, y, 0.1)
    peer = best_time(river)[0] * rows / len(records)
    return Comparison(f"`sgd` on auto, {shape(rows, features)}", ours, "River", peer, target, rows)
