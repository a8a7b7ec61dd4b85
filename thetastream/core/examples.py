"""Checked rows, ready to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
EntryIds = NDArray[np.uint64]  # for each row, its entry's id, and its number there or 0 if alone


@dataclass(frozen=True, eq=False)
class Examples:
    """m rows: features X (m × d), targets Y (m × k), and positive weights (None when all are 1)."""

    X: Array
    Y: Array
    weights: Array | None = None
    entries: EntryIds | None = None
    times: Array | None = None  # in seconds since 1970
    served: Array | None = None  # what was predicted for each, or NaN if this model's θ served

    def __len__(self) -> int:
        return len(self.Y)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Examples":
        columns: list[Any] = [each if each is None else each[rows] for each in vars(self).values()]
        return Examples(*columns)

    def each_weight(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        sizes, defaults = list(map(len, parts)), (0, 0, 1, 0, 0, np.nan)
        return cls(*map(stacked, columns, repeat(sizes), defaults))

    def contiguous(self) -> tuple[Array, Array, Array]:
        """X, Y and the weights, laid out as the compiled kernels need them."""
        X, Y, weights = (
            np.require(a, requirements=["C", "A"]) for a in (self.X, self.Y, self.each_weight())
        )
        return X, Y, weights


def stacked(parts: Sequence[Any], sizes: Sequence[int], default: float) -> Any:
    """One below another, with the default for any that are None; or None if all are."""
    if (like := next((part for part in parts if part is not None), None)) is None:
        return None
    return np.concatenate(
        [
            np.full_like(like, default, shape=(size, *like.shape[1:])) if part is None else part
            for part, size in zip(parts, sizes, strict=True)
        ]
    )


def predict(theta: Array, X: Array) -> Array:
    """h = XW + b"""
    return X @ theta[:, 1:].T + theta[:, 0]
