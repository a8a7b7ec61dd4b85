"""Penalties, Huber loss and logistic loss, against scikit-learn, SciPy and plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013
from scipy import optimize, special
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from tests.support.answers import A, design
from thetastream import fit

METHODS = ["batch", "sgd", "minibatch"]
PENALTIES = [(0, 0.3), (0.1, 0), (0.05, 0.2)]

random = np.random.default_rng(0)
X = random.normal([0, 3, -1, 0], [1, 4, 0.5, 1], (200, 4))
SIGNAL = 1 + X @ [2, -0.5, 1, 0]
NOISY = SIGNAL + random.normal(size=200)
WILD = NOISY + 50 * (random.random(200) < 0.1)
YES = (random.random(200) < special.expit(SIGNAL)).astype(float)
WEIGHTS = random.uniform(0.5, 2, 200)


def assert_agrees(run, expected):
    assert run.status == "converged", run.message
    assert_allclose(run.theta["y"], expected, rtol=1e-5, atol=1e-5)


def huber_minimum(delta, l1=0, l2=0):
    """With θ split into positive and negative parts, the l1 penalty is smooth."""
    Z, shares, slopes = design(X), WEIGHTS / WEIGHTS.sum(), np.r_[0, np.ones(4)]

    def J(parts):
        theta = parts[:5] - parts[5:]
        errors = Z @ theta - WILD
        value = shares @ special.huber(delta, errors) + l2 * slopes @ theta**2 / 2
        gradient = Z.T @ (shares * errors.clip(-delta, delta)) + l2 * slopes * theta
        pull = l1 * np.tile(slopes, 2)
        return value + pull @ parts, np.r_[gradient, -gradient] + pull

    found = optimize.minimize(J, np.zeros(10), jac=True, bounds=[(0, None)] * 10, tol=1e-16)
    return found.x[:5] - found.x[5:], found.fun


@pytest.mark.parametrize(
    ("penalty", "theta", "J"), [("l2", [2.8, 1.4], 1.66), ("l1", [2.2, 1.6], 2.04)]
)
def test_a_penalty_spares_the_intercept_and_counts_in_J(penalty, theta, J):
    run = fit(A, **{penalty: 1})
    assert [*run.theta["y"], run.J] == approx([*theta, J])


@pytest.mark.parametrize("method", [*METHODS, "exact"])
@pytest.mark.parametrize(("l1", "l2"), PENALTIES)
def test_penalised_squares_agree_with_scikit_learn(method, l1, l2):
    peer = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-14) if l1 else None
    peer = (peer or Ridge(l2 * WEIGHTS.sum())).fit(X, NOISY, WEIGHTS)
    run = fit(X, NOISY, WEIGHTS, method=method, l1=l1, l2=l2)
    assert_agrees(run, np.r_[peer.intercept_, peer.coef_])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), *PENALTIES])
def test_huber_agrees_with_scipy(method, l1, l2):
    theta, J = huber_minimum(1.5, l1, l2)
    run = fit(X, WILD, WEIGHTS, method=method, loss="huber", huber_delta=1.5, l1=l1, l2=l2)
    assert_agrees(run, theta)
    assert approx(J) == run.J


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), *PENALTIES])
def test_logistic_agrees_with_scikit_learn(method, l1, l2):
    C, ratio = (1 / (WEIGHTS.sum() * (l1 + l2)), l1 / (l1 + l2)) if l1 + l2 else (np.inf, 0)
    solver = "saga" if l1 else "newton-cholesky"
    peer = LogisticRegression(C=C, l1_ratio=ratio, solver=solver, tol=1e-12, max_iter=10**5)
    peer.fit(X, YES, WEIGHTS)
    run = fit(X, YES, WEIGHTS, method=method, loss="logistic", l1=l1, l2=l2)
    assert_agrees(run, np.r_[peer.intercept_, peer.coef_[0]])
    assert_allclose(run.predict(X), peer.predict_proba(X)[:, 1], atol=1e-4)


def test_the_automatic_threshold_is_set_by_the_residuals_in_any_units():
    run, scaled = fit(X, WILD, loss="huber"), fit(X, 1e6 * WILD, loss="huber")
    spread = np.median(np.abs(run.predict(X) - WILD)) / 0.6745
    assert run.huber_delta["y"] == approx(1.345 * spread, rel=1e-4)
    assert_allclose(scaled.theta["y"], 1e6 * np.array(run.theta["y"]), rtol=1e-4)
    assert run.statistics == {}


@pytest.mark.parametrize("words", [("no", "yes"), ("false", "true"), (False, True)])
def test_logistic_targets_may_be_words(words):
    rows = [{"x": x, "y": words[int(y)]} for x, y in zip(X[:, 0].tolist(), YES, strict=True)]
    run = fit([*rows, {"x": 0, "y": 2}], loss="logistic")
    assert run.theta["y"] == approx(fit(X[:, :1], YES, loss="logistic").theta["y"])
    assert [refusal.row for refusal in run.rejections] == [201]


@pytest.mark.parametrize(("method", "size"), [("batch", 200), ("sgd", 1), ("minibatch", 32)])
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0.05, 0.2)])
@pytest.mark.parametrize(
    ("loss", "y", "pull"),
    [
        ("squared", NOISY, lambda h, y: h - y),
        ("huber", WILD, lambda h, y: (h - y).clip(-1.5, 1.5)),
        ("logistic", YES, lambda h, y: special.expit(h) - y),
    ],
    ids=["squared", "huber", "logistic"],
)
def test_a_number_for_alpha_takes_the_textbook_steps(method, size, l1, l2, loss, y, pull):
    alpha, Z, theta, slopes = 0.005, design(X), np.zeros(5), np.r_[0, np.ones(4)]
    for rows in 3 * np.split(np.arange(200), range(size, 200, size)):
        gradient = pull(Z[rows] @ theta, y[rows]) @ Z[rows] / len(rows)
        theta = theta - alpha * (gradient + l2 * slopes * theta)
        theta = np.sign(theta) * np.maximum(np.abs(theta) - alpha * l1 * slopes, 0)
    run = fit(X, y, method=method, alpha=alpha, epochs=3, loss=loss, huber_delta=1.5, l1=l1, l2=l2)
    assert_allclose(run.theta["y"], theta, rtol=1e-9, atol=1e-12)
