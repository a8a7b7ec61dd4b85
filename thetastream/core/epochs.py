"""Passes of stochastic or mini-batch descent over a dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from thetastream.core.blocks import Blocks
from thetastream.core.compiled import FLOAT, IN_MATRIX, IN_VECTOR, INT, INTS, VECTOR, kernel
from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.objective import gradient, shrink
from thetastream.core.rule import StepRule
from thetastream.core.sparse import is_sparse
from thetastream.core.textbook import Textbook


@dataclass(frozen=True)
class Passes:
    rows: Blocks
    batch_size: int
    shuffler: np.random.Generator | None

    def textbook_steps(self, J: Cost, theta: Array, rule: StepRule) -> Iterator[Array]:
        start, m = Textbook.start(theta, J.thresholds), len(self.rows)
        descent = replace(start, units=J.units, shrinkage=J.shrinkage)
        objective = J.objective._replace(tracks_threshold=False)  # they are J's, and stay put
        rule = rule._replace(batch_size=self.batch_size)
        while True:
            descent = descent.learn_pass(self.rows.dense(self.shuffler), m, rule, objective)
            yield np.full_like(theta, np.inf) if descent.stopped else descent.latest

    def stable_rate(self, J: Cost, rule: StepRule) -> float:
        """An α below which no step can overshoot its own rows."""
        longest = max(_longest(rows, rows.X, J.objective.intercept) for rows in self.rows.dense())
        curvature = J.objective.loss.steepest * longest + J.ridge.max(initial=0)
        rows = min(self.batch_size, len(self.rows)) if rule.summed else 1
        return 2 * (1 - rule.momentum) / (curvature * rows or 1.0)

    def auto_steps(self, J: Cost, theta: Array) -> Iterator[Array]:
        """Variance-reduced steps (SVRG) on whitened features.

        Each step takes its rows' gradient, less what theirs was when the pass began, plus the
        whole gradient from then. The noise fades as θ settles, so the rate need not fall.
        """
        m, batch_size = len(self.rows), min(self.batch_size, len(self.rows))
        (quadratic, steepness), boost = J.at_minimum, m / self.rows.weight
        rotation, flattest = _whitening(J)
        to_raw = quadratic.standardising.to_raw(rotation.T).T
        l1 = J.objective.l1 * np.abs(to_raw[1:]).sum(axis=0)
        l2 = J.ridge @ to_raw[1:] ** 2

        @lru_cache(maxsize=1 if self.rows.whole else 0)
        def whitened(rows: Examples) -> Array:
            is_dense = not is_sparse(rows)  # or else centring would fill it
            X = quadratic.standardising.features(rows.X) if is_dense else rows.X
            Z: Array = X @ (rotation if is_dense else to_raw)[1:]
            Z += (rotation if is_dense else to_raw)[0]
            return Z

        longest = max(_longest(rows, whitened(rows), 0) for rows in self.rows.pieces())
        longest *= J.objective.loss.steepest * boost
        enough = 8 / (m * steepness * flattest)
        rate, gap = min(0.5 / (longest + batch_size * steepness), enough), J.gap(theta)
        while True:
            whole_gradient, seen = J.gradient(theta) @ to_raw, 0
            moves, gathered, starts = np.zeros((3, *whole_gradient.shape))
            if J.objective.l1:
                starts[:, 1:] = theta[:, 1:] / to_raw.diagonal()[1:]
            for rows, order in self._in_turn():
                Z, H, weights = whitened(rows), predict(theta, rows.X), rows.each_weight() * boost
                for j in range(len(theta)):
                    own = Z, H[:, j].copy(), rows.Y[:, j].copy(), weights, order
                    state = moves[j], gathered[j], whole_gradient[j], starts[j], l1, l2
                    loss = J.objective.loss_number, J.thresholds[j]
                    _reduced_pass(*own, *state, *loss, rate, batch_size, seen, m)
                seen += len(rows)
            moved = theta + moves @ to_raw.T
            if J.objective.l1:
                moved[np.abs(moved) <= 1e-15 * np.abs(theta)] = 0.0  # zero, but for rounding
            if (new_gap := J.gap(moved)) <= gap:
                rate = min(2 * rate, enough) if new_gap > gap / 2 else rate
                theta, gap = moved, new_gap
            else:
                rate /= 3
            yield theta

    def _in_turn(self) -> Iterator[tuple[Examples, NDArray[np.int64]]]:
        """Blocks, and an order for each. Rows that are all at hand need not be moved."""
        if (whole := self.rows.whole) and self.shuffler:
            return iter([(whole, self.shuffler.permutation(len(whole)))])
        return ((rows, np.arange(len(rows))) for rows in self.rows.pieces(self.shuffler))


def _longest(rows: Examples, X: Array, intercept: float) -> float:
    return float((rows.each_weight() * (np.einsum("ij,ij->i", X, X) + intercept)).max())


def _whitening(J: Cost) -> tuple[Array, float]:
    """Directions for standardised θ along which J curves alike, and the flattest one's curvature.

    The l1 penalty acts on each slope by itself, so with it the directions are only rescaled.
    """
    quadratic, _ = J.at_minimum
    d, spread = quadratic.d, quadratic.standardising.spread
    R = quadratic.ridged[:d, :d] / spread
    rank, flattest = quadratic.solution.rank, 1.0
    if J.objective.l1:
        lengths = np.maximum(np.linalg.norm(R, axis=0), 1.0)
        directions = np.diag(1 / lengths)
        flattest = float(np.linalg.svd(R / lengths, compute_uv=False)[:rank].min(initial=1)) ** 2
    else:
        _, lengths, Vt = np.linalg.svd(R)
        directions = Vt[:rank].T / lengths[:rank]
        if J.has_ridge:  # turned so that this penalty, too, acts on each direction by itself
            penalised = directions * (np.sqrt(J.ridge) / spread)[:, None]
            directions = directions @ np.linalg.svd(penalised)[2].T
    rotation = np.zeros((1 + d, 1 + directions.shape[1]))
    rotation[0, 0], rotation[1:, 1:] = J.objective.intercept, directions
    return rotation, flattest


@kernel(
    *(IN_MATRIX, IN_VECTOR, IN_VECTOR, IN_VECTOR, INTS, VECTOR, VECTOR),
    *(IN_VECTOR, IN_VECTOR, IN_VECTOR, IN_VECTOR, INT, FLOAT, FLOAT, INT, INT, INT),
)
def _reduced_pass(
    Z: Array,
    h: Array,
    y: Array,
    weights: Array,
    order: NDArray[np.int64],
    move: Array,
    gathered: Array,
    whole_gradient: Array,
    start: Array,
    l1: Array,
    l2: Array,
    loss: int,
    threshold: float,
    rate: float,
    batch_size: int,
    seen: int,
    m: int,
) -> None:
    """Part of a pass of m rows, for one target. `move` is the way from `start`, which gave h."""
    d, size = Z.shape[1], seen % batch_size
    for i in order:
        change = 0.0
        for j in range(d):
            change += move[j] * Z[i, j]
        error = gradient(loss, h[i] + change, y[i], threshold)
        error -= gradient(loss, h[i], y[i], threshold)
        for j in range(d):
            gathered[j] += weights[i] * error * Z[i, j]
        seen, size = seen + 1, size + 1
        if size < batch_size and seen < m:
            continue
        for j in range(d):
            move[j] -= rate * (gathered[j] + size * (whole_gradient[j] + l2[j] * move[j]))
            move[j] = shrink(start[j] + move[j], rate * size * l1[j]) - start[j]
            gathered[j] = 0.0
        size = 0
