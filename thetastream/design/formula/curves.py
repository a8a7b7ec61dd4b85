"""A curve: straight pieces between knots at quantiles, and flat beyond them.

Its first part is a straight line. The next is a tent over all the knots, then come one over each
half, one over each quarter, and so on. The narrower a tent, the more it is penalised, and so the
curve bends only as sharply as the data insists.

If x drifts, as in a sorted file, later rows will lie beyond those knots. There are then outer knots
too, with a ramp between each two. A ramp is no feature until a row reaches it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Basis, Factor, Inputs, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.ingest.table import Places
from thetastream.schemas.limits import MAX_CURVE_PIECES

_FURTHEST = 32  # times the first rows' range, that a drifting curve can grow to


@dataclass(frozen=True)
class Curve(Factor, usage="curve(x) or curve(x, 8)"):
    """Export relies on every part being straight between the knots, and beyond each end."""

    of: Scalar
    pieces: int = 24
    is_dense, is_always_shrunk = False, True

    def __post_init__(self) -> None:
        if self.pieces > MAX_CURVE_PIECES:
            raise ValueError(f"a curve has at most {MAX_CURVE_PIECES} pieces")

    @property
    def size(self) -> int:
        return self.pieces + 2 * len(_reaches(self.pieces))

    def knots(self, values: Array) -> list[float]:
        """From the first rows' values, in their order."""
        knots, counts = np.unique(values, return_counts=True)
        if len(knots) > self.pieces + 1:
            shares = counts.astype(float)
            for _ in range(8):  # a common value, such as 0 for rain, takes only one knot
                shares = np.minimum(shares, shares.sum() / self.pieces)
            ranks = shares.cumsum() - shares / 2
            wanted = np.linspace(ranks[0], ranks[-1], self.pieces + 1)
            places = np.interp(wanted, ranks, np.arange(len(ranks))).round().astype(int)
            knots = knots[np.unique(places)]
        if _drifts(values):
            reaches = _reaches(self.pieces) * (knots[-1] - knots[0])
            wider = np.concatenate([knots[0] - reaches[::-1], knots, knots[-1] + reaches])
            knots = wider if np.diff(wider).all() else knots
        return list(knots.tolist())

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        (knots, ramps), x = self._pieces(plan), self.of.values(inputs)
        pieces = max(len(knots) - 1, 0)
        starts, rises = ramps.T
        ends = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
        reached = np.flatnonzero(np.where(rises < 0, ends[0] < starts, ends[1] > starts))
        values = np.empty((pieces + len(reached), len(x)))
        if pieces:
            lower, middle, upper = knots[np.arange(1, 4) * len(knots) // 4]
            # Like a tent, the line rises by about 1 over most rows, whatever the outliers.
            scale = 2 * max(upper - lower, (knots[-1] - knots[0]) / 5)
            values[0] = (x.clip(knots[0], knots[-1]) - middle) / scale
            for tent, (left, peak, right) in zip(values[1:], knots[_tents(pieces)], strict=False):
                np.minimum((x - left) / (peak - left), (right - x) / (right - peak), out=tent)
                np.maximum(tent, 0.0, out=tent)
            values[pieces:] = ((x - ramps[reached, :1]) / ramps[reached, 1:]).clip(0, 1)
        return Basis(np.append(np.arange(pieces), pieces + reached)[None], values.T)

    def stiffness(self, parts: Places, plan: Plan) -> Array:
        """The line's is 1, and a ramp's is that of one step in a random walk of the same size."""
        pieces = max(len(self._pieces(plan)[0]) - 1, 1)
        left, _, right = _tents(pieces).T
        tents = (pieces / (right - left)) ** 2
        return np.concatenate([[1.0], tents, [pieces]]).take(parts, mode="clip")

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.id}[{part + 1}]"

    def _pieces(self, plan: Plan) -> tuple[Array, Array]:
        """The knots among the first rows; and where each ramp starts, with its signed width."""
        knots, outer = np.array(plan.knots.get(self.id, [])), len(_reaches(self.pieces))
        if len(knots) <= max(self.pieces, 2 * outer) + 1:
            return knots, np.empty((0, 2))
        sides = knots[-outer - 1 :], knots[outer::-1]
        ramps = [np.column_stack([side[:-1], np.diff(side)]) for side in sides]
        return knots[outer:-outer], np.vstack(ramps)


def _drifts(values: Array) -> bool:
    """Whether most of the latest lie beyond all of the first half."""
    if not (quarter := len(values) // 4):
        return False
    early, late = values[: 2 * quarter], values[-quarter:]
    return bool(np.mean((late < early.min()) | (late > early.max())) > 0.5)


@cache
def _reaches(pieces: int) -> Array:
    """How far the outer knots lie beyond the first rows' range, in lengths of it."""
    growth = 1 + 1.5 / pieces
    return np.asarray(growth ** np.arange(1, np.log(_FURTHEST) / np.log(growth) + 1) - 1)


@cache
def _tents(pieces: int) -> Places:
    """The knots at which each starts, peaks and ends, widest first."""
    spans, tents = [(0, pieces)], []
    for left, right in spans:
        if right - left > 1:
            tents.append((left, peak := (left + right) // 2, right))
            spans += [(left, peak), (peak, right)]
    return np.array(tents, np.int64).reshape(-1, 3)
