"""Checked rows, ready to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
EntryIds = NDArray[np.uint64]  # for each row, the two halves of its stream entry's id


@dataclass(frozen=True, eq=False)
class Examples:
    """m rows: features X (m × d), targets Y (m × k), and positive weights (None when all are 1)."""

    X: Array
    Y: Array
    weights: Array | None = None
    entries: EntryIds | None = None
    times: Array | None = None  # in seconds since 1970

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Examples":
        columns: list[Any] = [each if each is None else each[rows] for each in vars(self).values()]
        return Examples(*columns)

    def each_weight(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        """Where only some parts have them, the others' weights are 1, and ids and times 0."""

        def joined(name: str, default: int) -> Any:
            columns = [getattr(part, name) for part in parts]
            if (like := next((each for each in columns if each is not None), None)) is None:
                return None
            return np.concatenate(
                [
                    np.full_like(like, default, shape=(len(part), *like.shape[1:]))
                    if each is None
                    else each
                    for part, each in zip(parts, columns, strict=True)
                ]
            )

        if len(parts) == 1:
            return parts[0]
        return cls(*(joined(name, name == "weights") for name in vars(parts[0])))

    def contiguous(self) -> tuple[Array, Array, Array]:
        """X, Y and the weights, laid out as the compiled kernels need them."""
        X, Y, weights = (
            np.require(a, requirements=["C", "A"]) for a in (self.X, self.Y, self.each_weight())
        )
        return X, Y, weights


def predict(theta: Array, X: Array) -> Array:
    """h = XW + b"""
    return X @ theta[:, 1:].T + theta[:, 0]
