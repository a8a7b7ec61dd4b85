"""Learning from arrays, with no Redis."""

import numpy as np
from sklearn.linear_model import Ridge, SGDRegressor

from benchmarks.harness import Comparison, best_time, check, linear_data, shape
from benchmarks.peer_loops import river_model
from thetastream import fit
from thetastream.core.examples import Array
from thetastream.learning.learner import Learner
from thetastream.learning.replay import take
from thetastream.schemas.options import Settings
from thetastream.tables.frames import as_rows, gather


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


def textbook_pass(rows: int, features: int) -> Comparison:
    X, y = linear_data(rows, features)
    alpha = 0.01 / features

    def peer_pass() -> SGDRegressor:
        return SGDRegressor(
            penalty=None, learning_rate="constant", eta0=alpha, shuffle=False
        ).partial_fit(X, y)

    ours, run = best_time(lambda: fit(X, y, method="sgd", alpha=alpha, epochs=1), 5)
    peer, model = best_time(peer_pass, 5)
    assert np.allclose(run.theta["y"], [*model.intercept_, *model.coef_], rtol=1e-9)
    return Comparison(
        f"`fit`, one textbook `sgd` pass, {shape(rows, features)}",
        ours,
        "`partial_fit`",
        peer,
        2,
        rows,
    )


def auto_sgd(rows: int = 1_000_000, features: int = 10) -> Comparison:
    """What a worker does with rows in `sgd` mode: check, predict, score, learn and summarise."""
    X, y = linear_data(rows, features)
    records = [dict(enumerate(x)) for x in X[: 500_000 // features].tolist()]

    def river() -> None:
        model = river_model()
        for x, target in zip(records, y.tolist(), strict=False):
            model.learn_one(x, target)

    ours, (learner, _) = best_time(
        lambda: take(Learner.new(Settings(mode="sgd")), as_rows(gather(X, y)), lambda: iter(()))
    )
    check(learner.theta[0], X, y, 0.1)
    peer = best_time(river)[0] * rows / len(records)
    return Comparison(
        f"`sgd` on auto, {shape(rows, features)}", ours, "River", peer, 50, rows
    )
