"""The slopes that minimise ½‖Rw − t‖² + Σ penalty·|w|, exactly.

Given which slopes are not zero, and their signs, the minimum solves a linear system. So slopes join
and leave that active set one at a time, each for d², and a good guess leaves few to move.
"""

import numpy as np
from numpy.typing import NDArray

from thetastream.core.compiled import INT, INTS, MATRIX, VECTOR, inlined, kernel
from thetastream.core.examples import Array
from thetastream.core.least_squares import LEAST_SPREAD
from thetastream.core.triangles import column_norms, rearranged

_FLATTEST = 1e-13  # keeps the system solvable while a blend of the active columns is among them
_LEAST_PULL = 1e-14


def lasso(factor: Array, penalties: Array, guess: Array) -> Array:
    """R is the first d columns of `factor`. A guess's nonzero slopes have no blend among them."""
    d = len(penalties)
    norms = column_norms(factor[:d])
    varies = norms > LEAST_SPREAD
    norms[~varies] = 1.0
    slopes = np.zeros((d, len(factor) - d))
    for j in np.flatnonzero(varies[d:]).tolist() if d else ():
        units = norms[:d] / norms[d + j]
        w, idle = guess[:, j] * units * varies[:d], np.zeros(len(factor), bool)
        idle[:d], active = w == 0, np.count_nonzero(w)
        order = idle[:d].argsort(kind="stable")
        columns = np.r_[order, d + j]
        rows = rearranged(factor, np.r_[order, d : len(factor)], idle) if active else factor
        rows = rows[:d, np.r_[:d, d + j]] * (varies / norms)[columns]
        limits = np.minimum(penalties / norms[:d] / norms[d + j], 2.0)  # no pull exceeds 1
        _settle(np.ascontiguousarray(rows), limits, w, order, int(active))
        slopes[:, j] = w / units
    return slopes


@inlined
def _swap(rows: Array, order: NDArray[np.int64], i: int, j: int) -> None:
    order[i], order[j] = order[j], order[i]
    for row in range(len(rows)):
        rows[row, i], rows[row, j] = rows[row, j], rows[row, i]


@inlined
def _clear(rows: Array, top: int, below: int) -> None:
    """Rotate two rows, so that the lower has a zero in the upper's own column."""
    if rows[below, top]:
        length = np.hypot(rows[top, top], rows[below, top])
        cos, sin = rows[top, top] / length, rows[below, top] / length
        upper, lower = rows[top, top:], rows[below, top:]
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        lower[0] = 0.0


@kernel(MATRIX, VECTOR, VECTOR, INTS, INT)
def _settle(rows: Array, limits: Array, w: Array, order: NDArray[np.int64], active: int) -> None:
    """`rows` is [R t] with its columns in `order`, and triangular in the first `active`."""
    d, signs, joined = len(w), np.sign(w), -1
    errors, aims, pulls = np.empty(d), np.empty(d), np.empty(d)
    for _ in range(100 * d):
        errors[:active], errors[active:] = (limits * signs)[order[:active]], rows[active:, d]
        for i in range(active):
            rows[i, i] = rows[i, i] if abs(rows[i, i]) > _FLATTEST else _FLATTEST
            errors[i] /= rows[i, i]
            for j in range(i + 1, active):
                errors[j] -= errors[i] * rows[i, j]
        share, leaving = 1.0, -1
        for i in range(active - 1, -1, -1):
            rest = rows[i, d] - errors[i]
            for j in range(i + 1, active):
                rest -= rows[i, j] * aims[j]
            aims[i], now = rest / rows[i, i], w[order[i]]
            if aims[i] * signs[order[i]] < 0 and now / (now - aims[i]) <= share:
                share, leaving = now / (now - aims[i]), i
        for i in range(active):
            w[order[i]] += share * (aims[i] - w[order[i]])

        if leaving >= 0:  # it has reached zero on the way
            if order[leaving] == joined and not share:
                return  # only rounding made it join
            w[order[leaving]], active = 0.0, active - 1
            for i in range(leaving, active):
                _swap(rows[: i + 2], order, i, i + 1)
                _clear(rows, i, i + 1)
            continue

        pulls[:] = 0.0
        for i in range(d):
            for j in range(active, d):
                pulls[j] += errors[i] * rows[i, j]
        excess = np.abs(pulls[active:]) - limits[order[active:]]
        if active == d or excess.max() <= _LEAST_PULL:
            return
        strongest = active + int(excess.argmax())
        joined = order[strongest]
        signs[joined] = np.sign(pulls[strongest])
        _swap(rows, order, active, strongest)
        for below in range(active + 1, d):
            _clear(rows, active, below)
        active += 1
