"""Ridge regression with a penalty for each block of features, and what the data says of them.

Read as a prior θ ~ N(0, σ²/λ), a penalty gives the targets a likelihood: the evidence. Here
features and targets are rows of their arrays, so that a block is one stretch of memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.triangles import cholesky, inverted

Floats = NDArray[np.floating[Any]]

# Added to a Gram matrix's diagonal, as a share of it, to outweigh its rounding. By a float's bytes.
_JITTER = {4: 1e-4, 8: 1e-10}
_LEAST_PENALTY, _MOST_PENALTY = 1e-10, 1e3  # over a block's mean square
TINY = 1e-200  # stands for a square of 0, so that it can be divided by


@dataclass(frozen=True, eq=False)
class Blocks:
    X: Floats
    gram: Array
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, X: Floats, sizes: Sequence[int]) -> "Blocks":
        gram = (X @ X.T).astype(float)
        squares = gram.diagonal()
        np.fill_diagonal(gram, np.where(squares > 0, squares * (1 + _JITTER[X.itemsize]), TINY))
        return cls(X, gram, np.array(sizes, np.intp))

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum().tolist()])]

    @cached_property
    def mean_squares(self) -> Array:
        return self.sums(self.gram.diagonal()) / self.sizes

    def sums(self, by_feature: Floats) -> Array:
        return np.add.reduceat(by_feature, self.sizes.cumsum() - self.sizes, dtype=float)

    def joined(self, other: "Blocks") -> "Blocks":
        cross = self.X @ other.X.T
        gram = np.block([[self.gram, cross], [cross.T, other.gram]])
        return Blocks(np.vstack([self.X, other.X]), gram, np.append(self.sizes, other.sizes))

    def only(self, kept: NDArray[np.bool_]) -> "Blocks":
        features = np.flatnonzero(kept.repeat(self.sizes))
        gram = self.gram.take(features, axis=0).take(features, axis=1)
        return Blocks(self.X.take(features, axis=0), gram, self.sizes[kept])


def inverse_root(matrix: Array) -> Array:
    """W, such that WᵀW is the inverse. What rounding has made indefinite is first mended."""
    if len(matrix) <= 1:
        return np.asarray(np.maximum(np.abs(matrix), 1e-300) ** -0.5)
    if (factor := cholesky(matrix)) is not None:
        return inverted(factor).T
    scales = np.maximum(np.abs(matrix.diagonal()), 1e-300) ** -0.5
    values, vectors = np.linalg.eigh(matrix * scales * scales[:, None])
    return np.asarray((vectors / np.sqrt(np.maximum(values, 1e-6))).T * scales)


@dataclass(frozen=True, eq=False)
class Ridge:
    """A block with a penalty of 0 is free."""

    blocks: Blocks
    Y: Floats
    penalties: Array

    @cached_property
    def root(self) -> Array:
        """Of θ's covariance, over σ²."""
        return inverse_root(self.blocks.gram + np.diag(self.penalties.repeat(self.blocks.sizes)))

    @cached_property
    def theta(self) -> Array:
        return np.asarray(self.root.T @ (self.root @ (self.blocks.X @ self.Y.T)))

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.Y - self.theta.T.astype(self.Y.dtype) @ self.blocks.X)

    @cached_property
    def freedom(self) -> Array:
        """For each block, how many of its weights the data decides, and not the penalty."""
        variances = self.blocks.sums(np.einsum("ij,ij->j", self.root, self.root))
        return np.maximum(self.blocks.sizes - self.penalties * variances, 1e-9)

    @cached_property
    def noise(self) -> Array:
        """σ² of each target. No fit is closer than the jitter lets it be."""
        errors, totals = (np.square(each, dtype=float).sum(1) for each in (self.residuals, self.Y))
        least = _JITTER[self.Y.itemsize] * totals + TINY
        spare = max(self.Y.shape[1] - 1 - self.freedom.sum(), 1)
        return np.asarray(np.maximum(errors, least) / spare)

    @property
    def score(self) -> float:
        """The logarithm of the squared error to expect on new rows, by cross-validation (GCV)."""
        spare = max(self.Y.shape[1] - 1 - self.freedom.sum(), 1e-9)
        return float(np.log(self.noise).mean() + np.log(self.Y.shape[1] / spare))

    def inflation(self, blocks: Blocks, run: int) -> Array:
        """How much noisier each block's Σxe is than independent errors of one size would make it.

        It is measured on runs of rows, so errors that persist do not pass for evidence.
        """
        errors = (self.residuals / np.sqrt(self.noise)[:, None]).astype(blocks.X.dtype)
        runs = errors.shape[1] // run
        X, errors = (z[:, : runs * run].reshape(len(z), runs, run) for z in (blocks.X, errors))
        spread = np.zeros(len(X))
        for each in errors:
            if run == 1:
                spread += np.einsum("jr,jr,r->j", X[..., 0], X[..., 0], each[:, 0] ** 2)
            else:
                spread += np.einsum("jri,ri->jr", X, each).var(axis=1) * runs
        expected = blocks.mean_squares * blocks.sizes * len(errors)
        return np.maximum(blocks.sums(spread) / expected, 1)

    def retuned(self, inflation: Array) -> "Ridge":
        """One step of MacKay's rule towards the greatest evidence: λ = σ² · freedom / ‖θ‖²."""
        scales, is_shrunk = self.blocks.mean_squares, self.penalties > 0
        size = scales * self.blocks.sums((self.theta**2 / self.noise).mean(axis=1)) / inflation
        # With nearly as many penalties as rows, they would overfit too, and so are drawn together.
        pooling = max(4 * is_shrunk.sum() / self.Y.shape[1] - 1, 0)
        freedom, size = (z + pooling * z[is_shrunk].mean() for z in (self.freedom, size))
        penalties = np.clip(freedom / (size + 1e-300), _LEAST_PENALTY, _MOST_PENALTY)
        return Ridge(self.blocks, self.Y, scales * penalties * is_shrunk)


def untuned(blocks: Blocks, Y: Floats, is_shrunk: Sequence[bool]) -> Ridge:
    """Each penalty starts at the weight of a few rows, or of one in a hundred if that is more."""
    share = max(0.01, 3 / Y.shape[1])
    return Ridge(blocks, Y, share * blocks.mean_squares * np.array(is_shrunk))


def tuned(ridge: Ridge, run: int, steps: int) -> Ridge:
    if ridge.penalties.any():
        for step in range(steps):
            if step in (0, 2):
                inflation = ridge.inflation(ridge.blocks, run)
            ridge = ridge.retuned(inflation)
    return ridge
