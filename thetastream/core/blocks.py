"""The rows that a run passes over, in blocks, so that its memory does not grow with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Examples
from thetastream.core.lazy import cached_property
from thetastream.core.rule import Scaling
from thetastream.core.sparse import dense, is_sparse, joined

_DENSE_CELLS = 2**20
_GATHERED_BYTES = 12 * 2**20


@dataclass(frozen=True)
class Blocks:
    """A block may be sparse."""

    loaders: Sequence[Callable[[], Examples]]
    sizes: Sequence[int]
    d: int
    k: int
    row_bytes: float = 0.0
    scaling: Scaling | None = None  # still to be applied
    interrupt: Callable[[], None] = lambda: None  # called between blocks, and may raise

    @classmethod
    def of(cls, rows: Examples) -> "Blocks":
        return cls([lambda: rows], [len(rows)], rows.X.shape[1], rows.Y.shape[1])

    def __len__(self) -> int:
        return sum(self.sizes)

    def __iter__(self) -> Iterator[Examples]:
        return self.dense() if self.scaling else self._stored()

    @cached_property
    def whole(self) -> Examples | None:
        """All the rows, if they are at hand as one dense block."""
        rows = self.loaders[0]() if len(self.loaders) == 1 else None
        return rows if rows is not None and not is_sparse(rows) else None

    @cached_property
    def weight(self) -> float:
        return sum(float(rows.each_weight().sum()) for rows in self._stored())

    def scaled(self, scaling: Scaling) -> "Blocks":
        if self.whole is None:
            return replace(self, scaling=scaling)
        return Blocks.of(replace(self.whole, X=scaling.features(self.whole.X)))

    def dense(self, shuffler: np.random.Generator | None = None) -> Iterator[Examples]:
        for rows in self.pieces(shuffler):
            full = dense(rows, self.d)
            yield replace(full, X=self.scaling.features(full.X)) if self.scaling else full

    def pieces(self, shuffler: np.random.Generator | None = None) -> Iterator[Examples]:
        """As stored, and each small enough to be made dense."""
        size = len(self) if self.whole else max(256, _DENSE_CELLS // (self.d + 1))
        for rows in self._shuffled(shuffler) if shuffler else self._stored():
            for start in range(0, len(rows), size):
                if start:
                    self.interrupt()
                yield rows if size >= len(rows) else rows[start : start + size]

    def _stored(self) -> Iterator[Examples]:
        for number, load in enumerate(self.loaders):
            if number:
                self.interrupt()
            yield load()

    def _shuffled(self, shuffler: np.random.Generator) -> Iterator[Examples]:
        """In the order of `shuffler.permutation`, gathered a stretch of it at a time."""
        order = np.arange(len(self), dtype=np.uint32)
        shuffler.shuffle(order)
        if len(self.loaders) == 1:
            yield self.loaders[0]()[order]
            return
        size = max(1, int(_GATHERED_BYTES / self.row_bytes))
        for start in range(0, len(order), size):
            yield self._gathered(order[start : start + size])

    def _gathered(self, wanted: NDArray[np.uint32]) -> Examples:
        ranks, starts = wanted.argsort(), np.cumsum([0, *self.sizes])
        each = np.split(wanted[ranks], wanted[ranks].searchsorted(starts[1:-1]))
        found = zip(self._stored(), each, starts.tolist(), strict=False)
        return joined([rows[own - start] for rows, own, start in found], self.d)[ranks.argsort()]
