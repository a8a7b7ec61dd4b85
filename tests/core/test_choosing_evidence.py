"""The evidence, against the Gaussian density that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from thetastream.core.evidence import Blocks, Ridge, inverse_root, untuned
from thetastream.core.stepwise import step

ROWS = 150


def blocks_of(*parts):
    return Blocks.of(np.vstack(parts), [len(each) for each in parts])


def log_evidence(y, parts, penalties, noise):
    signal = sum(X.T @ X / penalty for X, penalty in zip(parts, penalties, strict=True))
    return multivariate_normal.logpdf(y, cov=noise * (np.eye(len(y)) + signal))


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    strong, weak, idle = random.normal(size=(3, 6, ROWS))
    y = random.normal(size=6) @ strong + random.normal(0, 0.3, 6) @ weak + random.normal(size=ROWS)
    return strong, weak, idle, y


def test_mackays_rule_finds_the_penalties_of_greatest_evidence(problem):
    *parts, _, y = problem
    ridge = untuned(blocks_of(*parts), y[None], [True, True])
    for _ in range(20):
        ridge = ridge.retuned(np.ones(2))
    best = minimize(lambda z: -log_evidence(y, parts, np.exp(z[:2]), np.exp(z[2])), np.zeros(3))
    assert_allclose([*ridge.penalties, *ridge.noise], np.exp(best.x), rtol=0.02)


def test_a_step_takes_what_explains_the_target_and_knows_its_gain(problem):
    strong, weak, idle, y = problem
    ridge = Ridge(blocks_of(strong), y[None], np.ones(1))
    done = step(ridge, blocks_of(idle, weak), np.array([-np.inf, 3, 3]), room=99, run=ROWS)
    assert done.kept.tolist() == [True, False, True]
    without = log_evidence(y, [strong], [1], ridge.noise[0])
    gain = log_evidence(y, [strong, weak], done.ridge.penalties, ridge.noise[0]) - without
    assert done.gains[2] == pytest.approx(gain)


def test_a_step_drops_a_stand_in_and_keeps_within_its_room(problem):
    strong, weak, idle, y = problem
    ridge = Ridge(blocks_of(strong + idle), y[None], np.ones(1))
    for room, kept in [(99, [False, True, True]), (6, [False, True, False])]:
        done = step(ridge, blocks_of(strong, weak), np.full(3, 3.0), room, run=1)
        assert done.kept.tolist() == kept


def test_errors_that_persist_inflate_only_the_features_that_persist_too():
    random = np.random.default_rng(0)
    slow, errors = random.normal(size=(2, 1, 2000)).repeat(10, axis=2)
    blocks = blocks_of(slow, random.normal(size=slow.shape))
    inflation = Ridge(blocks, errors, np.zeros(2)).inflation(blocks, run=50)
    assert_allclose(inflation, [10, 1], rtol=0.2)


def test_a_matrix_that_rounding_has_made_indefinite_still_has_a_root():
    assert np.isfinite(inverse_root(np.array([[1, 1 + 1e-9], [1 + 1e-9, 1]]))).all()
