"""A curve: straight pieces between knots at quantiles, and flat beyond them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Basis, Factor, Inputs, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.schemas.limits import MAX_CURVE_PIECES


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
        return list(np.unique(np.quantile(values, np.linspace(0, 1, self.pieces + 1))).tolist())

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        knots, x = np.array(plan.knots.get(self.id, [])), self.of.values(inputs)
        ramps = np.clip((x[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        return Basis(np.arange(ramps.shape[1])[None], ramps)

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.id}[{part + 1}]"
