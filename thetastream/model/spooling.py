"""Gathering a run's rows: sparse where they are mostly zeros, and on disk where they are many."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from thetastream.core.blocks import Blocks, joined
from thetastream.core.examples import Examples
from thetastream.core.retention import faded
from thetastream.errors import InputError

_BLOCK_BYTES = 2 * 2**20
_FEWEST_SPARSE_FEATURES, _DENSEST = 16, 0.2


def spooled(parts: Iterable[Examples], half_life: float | None, held_bytes: float) -> Blocks | None:
    """Past `held_bytes`, they go to a temporary file, which has no name and ends with the run."""
    held: list[Examples] = []
    sizes, loaders, total, spool = [], [], 0, _Spool()
    for rows in map(_compact, parts):
        held.append(rows)
        total += _bytes_of(rows)
        if total > held_bytes:
            for block in _merged(held):
                sizes.append(len(block))
                loaders.append(spool.write(block))
            held = []
    if not loaders:
        return Blocks.of(faded(joined(held), half_life)) if held else None
    later = (sum(sizes) - end for end in accumulate(sizes))
    aged = [partial(_aged, *each, half_life) for each in zip(loaders, later, strict=True)]
    return Blocks(aged, sizes, rows.X.shape[1], rows.Y.shape[1], total / sum(sizes))


def _aged(load: Callable[[], Examples], later: int, half_life: float | None) -> Examples:
    return faded(load(), half_life, later)


def _compact(rows: Examples) -> Examples:
    X, sample = rows.X, rows.X[:: max(1, len(rows) // 64)]
    if X.shape[1] >= _FEWEST_SPARSE_FEATURES and np.count_nonzero(sample) < _DENSEST * sample.size:
        from scipy import sparse

        lit = np.flatnonzero(X != 0)
        starts = lit.searchsorted(np.arange(len(X) + 1) * X.shape[1]).astype(np.int32)
        X = sparse.csr_array((X.flat[lit], (lit % X.shape[1]).astype(np.int32), starts), X.shape)
    return Examples(X, np.ascontiguousarray(rows.Y), rows.weights)


def _merged(parts: list[Examples]) -> Iterator[Examples]:
    start = size = 0
    for end, part in enumerate(parts, 1):
        size += _bytes_of(part)
        if size >= _BLOCK_BYTES or end == len(parts):
            yield joined(parts[start:end])
            start, size = end, 0


def _arrays_of(rows: Examples) -> list[Any]:
    X: Any = rows.X
    own = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
    return [rows.Y, np.empty(0) if rows.weights is None else rows.weights, *own]


def _bytes_of(rows: Examples) -> int:
    return sum(array.nbytes for array in _arrays_of(rows))


class _Spool:
    _file: Any = None

    def write(self, rows: Examples) -> Callable[[], Examples]:
        """Returns a way to read them back."""
        try:
            if not self._file:
                self._file = tempfile.TemporaryFile(prefix="thetastream-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start, arrays = self._file.tell(), _arrays_of(rows)
            self._file.writelines(np.ascontiguousarray(array).data for array in arrays)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"this run needs a temporary file for its rows: {error}; make room, or set TMPDIR"
            ) from None
        return partial(self._read, start, [(a.shape, a.dtype) for a in arrays], rows.X.shape)

    def _read(self, start: int, forms: list[Any], shape: tuple[int, ...]) -> Examples:
        self._file.seek(start)
        Y, weights, *own = arrays = [np.empty(*form) for form in forms]
        for array in arrays:
            self._file.readinto(array)
        rows = Examples(own[0], Y, weights if len(weights) else None)
        if len(own) == 1:
            return rows
        from scipy import sparse

        return replace(rows, X=sparse.csr_array(tuple(own), shape))
