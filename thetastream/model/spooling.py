"""Gathering a run's rows: sparse where they are mostly zeros, and on disk where they are many."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from thetastream.core.aging import Aging, Clock, times_of
from thetastream.core.blocks import Blocks
from thetastream.core.examples import Array, Examples
from thetastream.core.sparse import arrays_of, compact, joined, matrix
from thetastream.errors import InputError

HELD_BYTES = 32 * 2**20  # of a run's rows, unless they are in memory already

_BLOCK_BYTES = 2 * 2**20


def spooled(parts: Iterable[Examples], aging: Aging, held_bytes: float) -> Blocks | None:
    """Past `held_bytes`, they go to a temporary file, which has no name and ends with the run."""
    held: list[Examples] = []
    sizes, loaders, total, spool = [], [], 0, _Spool()
    times: list[Array] = []
    for part in parts:
        times += [times_of(part)] if isinstance(aging, Clock) else []
        held.append(rows := compact(Examples(part.X, np.ascontiguousarray(part.Y), part.weights)))
        total += _bytes_of(rows)
        if total > held_bytes:
            for block in _merged(held):
                sizes.append(len(block))
                loaders.append(spool.write(block))
            held = []
    if not (held or loaders):
        return None
    dates = aging.dates(np.concatenate(times)) if isinstance(aging, Clock) else None

    def aged(load: Callable[[], Examples], later: int) -> Examples:
        block = load()
        if dates is not None:
            block = replace(block, times=dates[: len(dates) - later][-len(block) :])
        return aging.faded(block, later)

    if not loaders:
        return Blocks.of(aged(lambda: joined(held, rows.X.shape[1]), 0))
    later = (sum(sizes) - end for end in accumulate(sizes))
    loaders = [partial(aged, *each) for each in zip(loaders, later, strict=True)]
    return Blocks(loaders, sizes, rows.X.shape[1], rows.Y.shape[1], total / sum(sizes))


def _merged(parts: list[Examples]) -> Iterator[Examples]:
    start = size = 0
    for end, part in enumerate(parts, 1):
        size += _bytes_of(part)
        if size >= _BLOCK_BYTES or end == len(parts):
            yield joined(parts[start:end], part.X.shape[1])
            start, size = end, 0


def _arrays_of(rows: Examples) -> list[Any]:
    return [rows.Y, np.empty(0) if rows.weights is None else rows.weights, *arrays_of(rows.X)]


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
        X = own[0] if len(own) == 1 else matrix(tuple(own), shape)
        return Examples(X, Y, weights if len(weights) else None)
