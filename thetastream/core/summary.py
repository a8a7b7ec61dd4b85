"""All that squared loss needs to know of a dataset, in a size that does not depend on m."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.parallel import in_parallel
from thetastream.core.triangles import (
    absorb,
    cholesky,
    column_norms,
    reciprocal_condition,
    triangulate,
)

_BLOCK_ROWS, _BLOCK_CELLS = 4096, 2**16  # few enough to stay in the processor's cache
_ROUGHNESS = 1e-12  # of each sum of squares: enough to outweigh its rounding
_NARROW = 24  # fewer columns than this are quicker to copy a column at a time
_FEW_ROWS = (
    128  # up to here, or to the number of columns, orthogonal steps cost no more than moments
)


@dataclass(frozen=True, eq=False)
class Summary:
    """The triangular factor of the rows √weight · [1, x − origin, y − origin].

    Its first row holds the total weight and the means; the rest is the factor of the centred
    data. The origin follows the mean, so a feature the size of a timestamp keeps its digits.
    """

    origin: Array
    factor: Array

    @classmethod
    def empty(cls, columns: int) -> "Summary":
        return cls(np.zeros(columns), np.zeros((columns + 1, columns + 1), order="F"))

    @property
    def weight(self) -> float:
        return float(self.factor[0, 0] ** 2)

    @property
    def mean(self) -> Array:
        return self.origin + self.factor[0, 1:] / (self.factor[0, 0] or 1.0)

    @cached_property
    def variances(self) -> Array:
        return column_norms(self.factor[1:, 1:]) ** 2 / (self.weight or 1.0)

    def add(self, examples: Examples, is_rough: bool = False) -> "Summary":
        """The summary of these rows and the earlier ones.

        Where a penalty settles what the rows do not, a rough one will do, and is far quicker.
        """
        if not len(examples) or (examples.weights is not None and not examples.weights.any()):
            return self
        moved = self._seen_from(self._mean_with(examples))
        are_many = len(examples) > max(_FEW_ROWS, len(self.origin) // (1 + is_rough))
        factor = moved._add_by_moments(examples, is_rough) if are_many else None
        if factor is None:
            factor = moved.factor
            for block in _blocks(examples, moved.origin):
                factor = absorb(factor, block)
        return Summary(moved.origin, factor)

    def widened(self, like: Examples) -> "Summary":
        """With any of those rows' features that it lacks, which were 0 in all of its own."""
        had, d = len(self.origin) - like.Y.shape[1], like.X.shape[1]
        if had == d:
            return self
        wider = self.empty(d + like.Y.shape[1])
        wider.origin[:had], wider.origin[d:] = self.origin[:had], self.origin[had:]
        old, new = self.factor, wider.factor
        new[: 1 + had, : 1 + had] = old[: 1 + had, : 1 + had]
        new[np.r_[: 1 + had, 1 + d : len(new)], 1 + d :] = old[:, 1 + had :]
        return wider

    def following(self, change: FeatureMap, like: Examples) -> "Summary":
        """Given rows in the old features. New ones wait for `widened`, which costs d²."""
        d = like.X.shape[1]
        return self if change.only_widens(d) else self.widened(like).mapped(change, d)

    def mapped(self, change: FeatureMap, d: int, targets: list[int] | None = None) -> "Summary":
        """With its d features changed, and perhaps with only these targets, in their order."""
        later = range(d, len(self.origin)) if targets is None else [d + j for j in targets]
        change = FeatureMap([*change.copies, *later], change.blends)
        factor = np.column_stack([self.factor[:, 0], change.rows(self.factor[:, 1:], one=0.0)])
        kept = [j for j in change.copies if j >= 0]
        if kept == list(range(len(self.origin))) and not change.blends:  # it stays triangular
            return Summary(change.rows(self.origin), change.theta(factor.T).T)
        return Summary(change.rows(self.origin), triangulate(factor))

    @classmethod
    def pooled(cls, parts: list["Summary"]) -> "Summary":
        """Of all the parts' rows together."""
        origin = max(parts, key=lambda part: part.weight).origin
        factor = cls.empty(len(origin)).factor
        for part in parts:
            factor = absorb(factor, part._seen_from(origin).factor)
        return cls(origin, factor)

    def faded(self, half_lives: float) -> "Summary":
        return Summary(self.origin, self.factor * 0.5 ** (half_lives / 2)) if half_lives else self

    def _seen_from(self, origin: Array) -> "Summary":
        factor = self.factor.copy(order="F")
        factor[0, 1:] += factor[0, 0] * (self.origin - origin)
        return Summary(origin, factor)

    def _mean_with(self, examples: Examples) -> Array:
        """Roughly the new mean; exactly so for a constant column, which must centre to 0."""
        if (weights := examples.weights) is None:
            sample, weight = examples[:: max(1, len(examples) // 61)], float(len(examples))
            rows = np.concatenate([sample.X, sample.Y], axis=1)
            mean = rows[0] + (rows - rows[0]).sum(axis=0) / len(rows)
        else:
            heaviest, weight = weights.argmax(), float(weights.sum())
            anchor, shares = np.append(examples.X[heaviest], examples.Y[heaviest]), weights / weight
            mean = np.append(shares @ examples.X, shares @ examples.Y)
            mean = np.where(np.abs(mean - anchor) <= 1e-10 * np.abs(anchor), anchor, mean)
        blended: Array = mean + (self.mean - mean) * (self.weight / (self.weight + weight))
        return blended

    def _add_by_moments(self, examples: Examples, is_rough: bool) -> Array | None:
        """The quick way to the factor, or None where it would cost digits.

        Sums of products square the condition number, so they serve only while the features are
        far from collinear and the fit is not all but perfect.
        """
        parts = in_parallel(lambda rows: _moments(rows, self.origin), examples)
        moments = sum(parts, self.factor.T @ self.factor)
        norms = np.sqrt(moments.diagonal())
        divisors = np.where(norms > 0, norms, 1.0)
        correlations = moments / divisors / divisors[:, None]
        np.fill_diagonal(correlations, 1.0 + _ROUGHNESS * is_rough)
        factor = cholesky(correlations)
        inputs = 1 + examples.X.shape[1]
        if factor is None or not (
            is_rough
            or min(reciprocal_condition(factor[:inputs, :inputs]), *factor.diagonal()) >= 1e-3
        ):
            return None
        scaled: Array = factor * norms
        return scaled


def _moments(examples: Examples, origin: Array) -> Array:
    return sum((block.T @ block for block in _blocks(examples, origin)), np.zeros((1, 1)))


def _blocks(examples: Examples, origin: Array) -> Iterator[Array]:
    """The rows √weight · [1, x − origin, y − origin], a block at a time, in one reused buffer."""
    d, width = examples.X.shape[1], 1 + len(origin)
    size = min(len(examples), max(_BLOCK_ROWS, _BLOCK_CELLS // width))
    buffer = np.empty((size, width), order="F" if width < _NARROW else "C")
    for start in range(0, len(examples), size):
        part = examples[start : start + size]
        block = buffer[: len(part)]
        block[:, 0] = 1.0
        # Transposed, so that NumPy's inner loop runs along whichever way the buffer lies.
        np.subtract(
            part.X.T,
            origin[:d, None],
            out=block.T[1 : 1 + d],
            order="C" if width < _NARROW else "F",
        )
        np.subtract(part.Y, origin[d:], out=block[:, 1 + d :])
        if part.weights is not None:
            block *= np.sqrt(part.weights)[:, None]
        yield block
