"""Passing over a wild row, so that descent on auto is not thrown by it.

A feature is wild far outside the range that it has had, and a target when its error is far above
any of late. Each wild row widens what is allowed, so values that keep coming are soon learned.
"""

import numpy as np

from thetastream.core.compiled import inlined
from thetastream.core.examples import Array, Examples

WARM_UP_ROWS = 30  # before this, there is nothing to judge a row by

_RANGES, _ERRORS = 2.0, 3.0  # how far is far
_WIDENING, _WIDENING_IN_A_RUN = 3.0, 10.0
_MEMORY_ROWS = 2000  # of an error, and of a widening
_STANDS_OUT = 5.0  # among the first rows: over this many times as far out as the third furthest

_SEEN, _ALLOWANCE, _IN_A_RUN, _PEAKS = range(4)


def new_screen(features: int, targets: int) -> tuple[Array, Array]:
    """Each feature's least and greatest value; and the counters, then each target's peak error."""
    return np.outer([np.inf, -np.inf], np.ones(features)), np.r_[0, 1.0, 0, np.zeros(targets)]


@inlined
def is_wild(X: Array, i: int, errors: Array, ranges: Array, screen: Array) -> bool:
    """Judge row i, and note what it shows."""
    wild, allowance = 0, screen[_ALLOWANCE]
    for j in range(X.shape[1]):
        room = _RANGES * allowance * (ranges[1, j] - ranges[0, j])
        wild += (room > 0) & ((X[i, j] < ranges[0, j] - room) | (X[i, j] > ranges[1, j] + room))
    for target in range(len(errors)):
        wild += errors[target] > _ERRORS * allowance * screen[_PEAKS + target] > 0
    screen[_SEEN] += 1
    if wild and screen[_SEEN] > WARM_UP_ROWS:
        screen[_ALLOWANCE] *= _WIDENING_IN_A_RUN if screen[_IN_A_RUN] else _WIDENING
        screen[_IN_A_RUN] = 1
        return True

    fading = 1 - max(4 / (screen[_SEEN] + WARM_UP_ROWS), 1 / _MEMORY_ROWS)
    widens = False
    for target in range(len(errors)):
        widens |= errors[target] > _ERRORS * screen[_PEAKS + target]
        screen[_PEAKS + target] = max(fading * screen[_PEAKS + target], errors[target])
    for j in range(X.shape[1]):
        room = _RANGES * (ranges[1, j] - ranges[0, j])
        widens |= (room > 0) & ((X[i, j] < ranges[0, j] - room) | (X[i, j] > ranges[1, j] + room))
        ranges[0, j], ranges[1, j] = min(ranges[0, j], X[i, j]), max(ranges[1, j], X[i, j])
    screen[_ALLOWANCE] = 1.0 if widens else max(1.0, allowance * (1 - 1 / _MEMORY_ROWS))
    screen[_IN_A_RUN] = 0
    return False


def stand_out(first: Examples) -> Array:
    """Which of the first rows are wild, now that there are enough to tell."""
    cells = np.concatenate([first.X, first.Y], axis=1)
    distances = np.abs(cells - np.median(cells, axis=0))
    usual = np.sort(distances, axis=0)[-3]
    wild: Array = ((distances > _STANDS_OUT * usual) & (usual > 0)).any(axis=1)
    return wild
