"""Checked rows, ready to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Examples:
    """m rows: features X (m × d), targets Y (m × k), and positive weights (None when all are 1)."""

    X: Array
    Y: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.X[rows], self.Y[rows], weights)

    def selected(self, sources: Sequence[int]) -> "Examples":
        return Examples(select(self.X, sources, axis=1), self.Y, self.weights)

    def each_weight(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        weighted = any(part.weights is not None for part in parts)
        return cls(
            np.concatenate([part.X for part in parts]),
            np.concatenate([part.Y for part in parts]),
            np.concatenate([part.each_weight() for part in parts]) if weighted else None,
        )

    def contiguous(self) -> tuple[Array, Array, Array]:
        """X, Y and the weights, laid out as the compiled kernels need them."""
        X, Y, weights = (
            np.require(a, requirements=["C", "A"]) for a in (self.X, self.Y, self.each_weight())
        )
        return X, Y, weights


def select(array: Array, sources: Sequence[int], axis: int) -> Array:
    """The slices at these places along an axis; -1 stands for a new one, of zeros."""
    zeros = np.zeros([1 if each == axis else size for each, size in enumerate(array.shape)])
    return np.concatenate([array, zeros], axis).take(np.array(sources, int), axis)


def select_slopes(theta: Array, sources: Sequence[int]) -> Array:
    """`select` for anything shaped like θ."""
    return select(theta, [0, *(source + (source >= 0) for source in sources)], axis=theta.ndim - 1)


def predict(theta: Array, X: Array) -> Array:
    """h = XW + b"""
    return X @ theta[:, 1:].T + theta[:, 0]
