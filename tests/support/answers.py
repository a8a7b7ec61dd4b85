"""Small datasets with known answers, and the textbook's methods as plain NumPy loops."""

import numpy as np
from hypothesis import strategies as st


def rows_of(pairs):
    return [{"x": x, "y": y} for x, y in pairs]


A = rows_of([(1, 3), (2, 4), (3, 8), (4, 9), (5, 11)])
A_THETA = [0.7, 2.1]
ENDLESS = {"alpha": 1e-15, "iterations": 10**15}  # a train that only `cancel` can end


def theta_of(document):
    """One row for each target."""
    return np.array(list(document.theta.values()))


@st.composite
def problems(draw, fewest_rows=8):
    """X, Y and weights, with 1 to 4 features of modest size and 1 to 3 noisy targets."""
    m, d, k = draw(st.integers(fewest_rows, 40)), draw(st.integers(1, 4)), draw(st.integers(1, 3))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = random.normal(random.uniform(-1, 1, d), random.uniform(0.5, 1.5, d), (m, d))
    Y = 2 + X @ random.normal(size=(d, k)) + random.normal(0, 0.5, (m, k))
    return X, Y, random.uniform(0.5, 2, m) if draw(st.booleans()) else np.ones(m)


def design(X, intercept=True):
    return np.column_stack([np.full(len(X), float(intercept)), X])


def cost(X, Y, weights, theta):
    return weights @ ((design(X) @ theta.T - Y) ** 2).sum(axis=1) / (2 * weights.sum())


def least_squares(X, Y, weights, intercept=True):
    root, units = np.sqrt(weights)[:, None], np.r_[1, np.abs(X).max(axis=0)]
    return np.linalg.lstsq(root * design(X, intercept) / units, root * Y)[0].T / units


def textbook(
    X,
    Y,
    weights,
    *,
    method,
    alpha,
    iterations=1,
    batch_size=32,
    momentum=0.0,
    schedule="constant",
    reduction="mean",
    scale=False,
    initial=None,
    intercept=True,
    shuffle=False,
    seed=0,
):
    """θ after these passes. A mean is over the total weight in `batch`, and else over the rows."""
    m, d = X.shape
    centre, spread = np.zeros(d), np.ones(d)
    if scale:
        centre = np.average(X, axis=0, weights=weights) * intercept
        spread = np.sqrt(np.average((X - centre) ** 2, axis=0, weights=weights))
    Z = design((X - centre) / spread, intercept)
    start = np.array(initial or [0.0] * (1 + d))
    start = np.r_[start[0] * intercept + start[1:] @ centre, start[1:] * spread]

    theta, velocity, t = np.tile(start, (Y.shape[1], 1)), 0.0, 0
    size = {"batch": m, "sgd": 1, "minibatch": batch_size}[method]
    random = np.random.default_rng(seed)
    for _ in range(iterations):
        order = random.permutation(m) if shuffle else np.arange(m)
        for rows in np.split(order, range(size, m, size)):
            t += 1
            gradient = (weights[rows, None] * (Z[rows] @ theta.T - Y[rows])).T @ Z[rows]
            if reduction == "mean":
                gradient /= weights.sum() if method == "batch" else len(rows)
            rate = alpha / {"constant": 1, "1/t": t, "1/sqrt(t)": t**0.5}[schedule]
            velocity = momentum * velocity - rate * gradient
            theta = theta + velocity
    slopes = theta[:, 1:] / spread
    return np.column_stack([theta[:, 0] - slopes @ centre, slopes])


RULES = st.fixed_dictionaries(
    {
        "alpha": st.floats(1e-4, 2e-3),
        "batch_size": st.integers(1, 9),
        "momentum": st.sampled_from([0.0, 0.5]),
        "schedule": st.sampled_from(["constant", "1/t", "1/sqrt(t)"]),
        "reduction": st.sampled_from(["mean", "sum"]),
        "intercept": st.booleans(),
    }
)
