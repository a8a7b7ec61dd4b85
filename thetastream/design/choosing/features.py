"""The features of any product on a sample's rows, each divided by the root of its stiffness."""

import math
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from thetastream.core.evidence import Floats
from thetastream.design.formula.curves import Curve
from thetastream.design.formula.factors import Categorical, Factor, Inputs, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.products import Product
from thetastream.ingest.table import Places
from thetastream.schemas.limits import MAX_FEATURES

_USUAL_SHARE = 0.9


def crossed(left: Floats, right: Floats) -> Floats:
    """Every feature of one times every feature of the other."""
    left = left[: MAX_FEATURES // len(right) + 1]
    return np.asarray(left[:, None] * right).reshape(-1, left.shape[1])


@dataclass(frozen=True, eq=False)
class Features:
    """Features are rows here. Knots and centres are settled as the factors come up."""

    everything: Inputs  # which settles them
    inputs: Inputs  # the rows that features are made for
    dtype: type[np.floating[Any]]
    knots: dict[str, list[float]] = field(default_factory=dict)
    centres: dict[str, float] = field(default_factory=dict)
    _parts: dict[tuple[str, bool], Floats] = field(default_factory=dict)
    _cells: dict[tuple[Factor, ...], Places] = field(default_factory=dict)

    def settle(self, factor: Factor) -> None:
        if isinstance(factor, Scalar) and factor.id not in self.centres:
            x = factor.values(self.everything)
            x = x[np.isfinite(x)]
            self.centres[factor.id] = _centre(x) if len(x) else 0.0
        if isinstance(factor, Curve) and factor.id not in self.knots:
            x = factor.of.values(self.everything)
            self.knots[factor.id] = factor.knots(x[np.isfinite(x)])

    def width(self, product: Product) -> int:
        """At most."""
        levels, others = _split(product)
        widths = [len(self._numbers(each, product.is_shrunk)) for each in others]
        return math.prod(widths) * (int(self._cell_of(levels).max()) + 1 if levels else 1)

    def of(self, product: Product) -> Floats:
        """There is always one, if only of zeros. It must not be written to."""
        (levels, others), rows = _split(product), self.inputs.size
        parts = [self._numbers(each, product.is_shrunk) for each in others]
        X = reduce(crossed, parts) if parts else np.ones((1, rows), self.dtype)
        if levels:
            cells = np.minimum(self._cell_of(levels), MAX_FEATURES // len(X))
            spread = np.zeros((cells.max() + 1, len(X), rows), self.dtype)
            spread[cells, :, np.arange(rows)] = X.T
            X = spread.reshape(-1, rows)
        if len(product.factors) > 1 and not (is_used := X.any(axis=1)).all():
            return X[is_used] if is_used.any() else X[:1]
        return X

    def _numbers(self, factor: Factor, is_shrunk: bool) -> Floats:
        if (key := (factor.id, is_shrunk)) not in self._parts:
            for each in factor.walk():
                self.settle(each)
            plan = Plan(knots=self.knots, centres=self.centres)
            parts, values = factor.basis(self.inputs, plan, is_shrunk)
            X = values.T / np.sqrt(factor.stiffness(parts[0], plan))[:, None]
            X = X if len(X) else np.zeros((1, self.inputs.size))
            if self.dtype is np.float32 and isinstance(factor, Scalar):
                # Penalties found in single precision are not kept, and its range is narrow.
                X = X - _centre(X[0])
                X /= np.abs(X).max() or 1.0
            self._parts[key] = np.ascontiguousarray(X, self.dtype)
        return self._parts[key]

    def _cell_of(self, levels: tuple[Categorical, ...]) -> Places:
        """For each row, the number of its combination of levels among those that occur."""
        if levels not in self._cells:
            codes = [each.codes(self.inputs) for each in levels]
            cells = np.ravel_multi_index(codes, [each.size for each in levels], mode="clip")
            self._cells[levels] = np.unique(cells, return_inverse=True)[1]
        return self._cells[levels]


def _centre(x: Floats) -> float:
    """A rare flag is exactly 0 in its usual state.

    Were it a little off, its product with a term could stand in for that term, by a vast weight
    that the next rare row would set off.
    """
    usual = np.partition(x, len(x) // 2)[len(x) // 2]
    return float(usual if np.mean(x == usual) > _USUAL_SHARE else usual + (x - usual).mean())


def _split(product: Product) -> tuple[tuple[Categorical, ...], list[Factor]]:
    levels = tuple(each for each in product.factors if isinstance(each, Categorical))
    return levels, [each for each in product.factors if not isinstance(each, Categorical)]
