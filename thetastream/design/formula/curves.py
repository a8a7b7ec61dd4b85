"""A curve: straight pieces between knots at quantiles, and flat beyond them.

Its first part is a straight line. The next is a tent over all the knots, then come one over each
half, one over each quarter, and so on. The narrower a tent, the more it is penalised, and so the
curve bends only as sharply as the data insists.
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

_STIFFENING = 2.0  # a tent's penalty grows as this power of its narrowness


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
        return self.pieces

    def knots(self, values: Array) -> list[float]:
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) > self.pieces + 1:
            shares = counts.astype(float)
            for _ in range(8):  # a common value, such as 0 for rain, takes only one knot
                shares = np.minimum(shares, shares.sum() / self.pieces)
            ranks = shares.cumsum() - shares / 2
            wanted = np.linspace(ranks[0], ranks[-1], self.pieces + 1)
            places = np.interp(wanted, ranks, np.arange(len(ranks))).round().astype(int)
            distinct = distinct[np.unique(places)]
        return list(distinct.tolist())

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        knots, x = np.array(plan.knots.get(self.id, [])), self.of.values(inputs)
        pieces = max(len(knots) - 1, 0)
        values = np.empty((pieces, len(x)))
        if pieces:
            lower, middle, upper = knots[np.arange(1, 4) * len(knots) // 4]
            # Like a tent, the line rises by about 1 over most rows, whatever the outliers.
            scale = 2 * max(upper - lower, (knots[-1] - knots[0]) / 5)
            values[0] = (x.clip(knots[0], knots[-1]) - middle) / scale
            for tent, (left, peak, right) in zip(values[1:], knots[_tents(pieces)], strict=True):
                np.minimum((x - left) / (peak - left), (right - x) / (right - peak), out=tent)
                np.maximum(tent, 0.0, out=tent)
        return Basis(np.arange(pieces)[None], values.T)

    def stiffness(self, parts: Places, plan: Plan) -> Array:
        pieces = max(len(plan.knots.get(self.id, [])) - 1, 1)
        left, _, right = _tents(pieces).T
        return np.append(1.0, (pieces / (right - left)) ** _STIFFENING).take(parts, mode="clip")

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.id}[{part + 1}]"


@cache
def _tents(pieces: int) -> Places:
    """The knots at which each starts, peaks and ends, widest first."""
    spans, tents = [(0, pieces)], []
    for left, right in spans:
        if right - left > 1:
            tents.append((left, peak := (left + right) // 2, right))
            spans += [(left, peak), (peak, right)]
    return np.array(tents, np.int64).reshape(-1, 3)
