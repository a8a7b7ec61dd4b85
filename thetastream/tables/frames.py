"""Python's ways of holding data: arrays, data frames, dicts and lists of dicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.tables.cells import parse_column
from thetastream.tables.records import rows_of
from thetastream.tables.table import WEIGHT, Rows, Table, Text


def as_rows(data: list[dict[str, Any]] | Table) -> Rows:
    return Rows.of(data) if isinstance(data, Table) else rows_of(data)


def target_names(y: Any) -> list[str] | None:
    """The targets that `y` brings its own names for, or needs names for."""
    if isinstance(y, Mapping) or hasattr(y, "columns"):
        return [str(name) for name in (y if isinstance(y, Mapping) else y.columns)]
    shape = _array(y).shape
    return [f"y{j + 1}" for j in range(shape[1])] if len(shape) == 2 and shape[1] > 1 else None


def gather(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    features: Sequence[str] | None = None,
    targets: Sequence[str] = ("y",),
) -> list[dict[str, Any]] | Table:
    """The user's data as records, if that is how it came, or else as a table.

    The columns of a bare array are `features`, by default x1 … xd.
    """
    extras = [
        _table(data, names)
        for data, names in ((y, targets), (weights, [WEIGHT]))
        if data is not None
    ]
    if isinstance(X, Mapping) and not any(np.ndim(value) for value in X.values()):
        X = [X]
    if isinstance(X, list | tuple) and any(isinstance(row, Mapping) for row in X[:1]):
        records = [dict(row) if isinstance(row, Mapping) else row for row in X]
        return _with_columns(records, extras)
    return _side_by_side([_table(X, features), *extras])


def _with_columns(records: list[Any], extras: list[Table]) -> list[dict[str, Any]]:
    for table in extras:
        _check_lengths(len(records), len(table))
        for record, row in zip(records, np.hstack(table.blocks).tolist(), strict=True):
            if isinstance(record, dict):
                record.update(zip(table.names, row, strict=True))
    return records


def _table(data: Any, names: Sequence[str] | None) -> Table:
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        own = list(data if isinstance(data, Mapping) else data.columns)
        if own != list(range(len(own))):  # pandas numbers the columns of a bare array
            if len(set(own)) < len(own):
                raise InputError("the data frame names a column twice")
            return _side_by_side([_table(data[name], [str(name)]) for name in own])
    array = _array(data)
    if array.ndim < 2:
        array = array.reshape(-1, 1) if names is None or len(names) == 1 else array.reshape(1, -1)
    if array.ndim > 2:
        raise InputError(f"expected rows of values, got an array of shape {array.shape}")
    names = [f"x{j + 1}" for j in range(array.shape[1])] if names is None else names
    if len(names) != array.shape[1]:
        raise InputError(f"got {array.shape[1]} columns for {len(names)}: {', '.join(names[:20])}")
    if array.dtype.kind in "fiu" or not array.size:
        return Table(tuple(names), [array.astype(float, copy=False)])
    cells = array.astype(str) if array.dtype.kind in "mM" else array
    parsed = [parse_column(column) for column in cells.T.tolist()]
    texts = {j: text for j, (_, text) in enumerate(parsed) if text}
    return Table(tuple(names), [numbers[:, None] for numbers, _ in parsed], texts)


def _array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        return np.asarray(data)
    except ValueError:
        raise InputError("the rows are not all of one length") from None


def _side_by_side(tables: list[Table]) -> Table:
    names: list[str] = []
    texts: dict[int, Text] = {}
    for table in tables:
        _check_lengths(len(tables[0]), len(table))
        texts.update({len(names) + j: text for j, text in table.texts.items()})
        names += table.names
    return Table(tuple(names), [block for table in tables for block in table.blocks], texts)


def _check_lengths(expected: int, got: int) -> None:
    if got != expected:
        raise InputError(f"the columns differ in length: {expected} rows beside {got}")
