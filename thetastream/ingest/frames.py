"""Python's ways of holding data: arrays, data frames, dicts and lists of dicts."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.cells import parse_column, text_of
from thetastream.ingest.names import find_columns
from thetastream.ingest.records import rows_of
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import WEIGHT, Table, Text


def as_rows(data: list[dict[str, Any]] | Table) -> Rows:
    return Rows.of(data) if isinstance(data, Table) else rows_of(data)


def as_records(data: list[dict[str, Any]] | Table) -> list[dict[str, Any]]:
    return data if isinstance(data, list) else data.records()


def as_frame(data: Any) -> Any:
    """An Arrow table's `columns` are not its names."""
    if not (hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__")):
        return data
    import polars  # slow to load

    return polars.DataFrame(data)


def target_names(y: Any, X: Any = None) -> list[str] | None:
    """The targets that `y` brings its own names for, or needs names for."""
    if isinstance(y, Mapping) or hasattr(y, "columns"):
        return [str(name) for name in (y if isinstance(y, Mapping) else y.columns)]
    if y is not None and _has_names(X) and "y" in _names_in(X) and np.ndim(y) == 1:
        return ["target"]
    shape = _array(y).shape
    return [f"y{j + 1}" for j in range(shape[1])] if len(shape) == 2 and shape[1] > 1 else None


def coded_columns(X: Any) -> list[str]:
    """The columns that a frame marks as categorical, and that hold numbers or numerals."""
    is_frame = not hasattr(X, "collect") and hasattr(X, "columns") and hasattr(X, "dtypes")
    return [
        str(name)
        for name, dtype in (zip(X.columns, X.dtypes, strict=True) if is_frame else ())
        if str(dtype).startswith(("category", "Categorical", "Enum"))
        and not np.isnan(parse_column(np.asarray(X[name].unique()).tolist())[0]).all()
    ]


def gather(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    features: Sequence[str] = (),
    targets: Sequence[str] = ("y",),
    only_features: bool = False,
) -> list[dict[str, Any]] | Table:
    """The user's data as records, if that is how it came, or else as a table.

    The columns of a bare array are `features`, where a model has named them, or else x1 … xd.
    With `only_features`, it can have no others.
    """
    if X is None or isinstance(X, str | PathLike | Iterator) or hasattr(X, "collect"):
        raise InputError(
            f"expected an array, a data frame, a dict or a list of dicts, got {type(X).__name__}"
        )
    X, y = as_frame(X), _by_label(y) if set(_labels(y)) == set(targets) else y
    beside = (y, targets), (weights, [WEIGHT])
    extras = [_table(data, names) for data, names in beside if data is not None]
    if _is_a_row(X, features, extras):
        X = _by_label(X)
    _check_indexes([*(X.values() if isinstance(X, Mapping) else [X]), y, weights])
    if isinstance(X, Mapping) and not any(np.ndim(value) for value in X.values()):
        X = [X]
    if isinstance(X, list | tuple) and any(isinstance(row, Mapping) for row in X[:1]):
        _check_apart(X[0], extras)
        return _with_columns([dict(row) if isinstance(row, Mapping) else row for row in X], extras)
    if _has_names(X):
        table = _table(X, ())
    else:
        array = _array(X)
        is_one_row = len(extras[0]) == 1 if extras else len(features) > 1
        width = array.shape[1] if array.ndim > 1 else array.size if is_one_row else 1
        table = _matrix(X, array, features if only_features else _names_for(width, features), width)
    _check_apart(table.names, extras)
    alike = {str(getattr(y, "name", "y")), "y"}.intersection(table.names)
    for name in alike if y is not None else ():
        if np.array_equal(table.numbers([table.names.index(name)]), extras[0].blocks[0], True):
            _check_apart([name], [replace(extras[0], names=(name,))])
    return _side_by_side([table, *extras])


def _names_for(columns: int, features: Sequence[str]) -> Sequence[str]:
    numbered = [f"x{j + 1}" for j in range(columns)]
    return numbered if set(features) <= set(numbered) else features


def _check_apart(names: Container[str], extras: list[Table]) -> None:
    """A target among the features would predict itself."""
    for name in (name for table in extras for name in table.names if name in names):
        raise InputError(f'column "{name}" is in X, and is also given beside it: drop one')


def _labels(data: Any) -> list[str]:
    """Those of a pandas Series, if they are text."""
    is_series = hasattr(data, "iloc") and data.ndim == 1
    return list(data.index) if is_series and data.index.inferred_type == "string" else []


def _by_label(row: Any) -> dict[str, Any]:
    if not row.index.is_unique:
        raise InputError("the row names a column twice")
    return dict(row.items())


def _is_a_row(X: Any, features: Sequence[str], extras: list[Table]) -> bool:
    """As `frame.iloc[0]` is, and unlike a column whose rows have names."""
    if not (labels := _labels(X)) or extras:
        return bool(labels) and len(extras[0]) == 1
    takes_any = len(features) == 1 or (
        features and features is not _names_for(len(features), features)
    )
    return not takes_any or set(find_columns(labels, features)) != {None}


def _check_indexes(parts: list[Any]) -> None:
    indexes = [part.index for part in parts if hasattr(part, "iloc")]
    if any(len(each) == len(indexes[0]) and not each.equals(indexes[0]) for each in indexes[1:]):
        raise InputError(
            "the indexes differ, so it is unclear which rows go together: align them, as with "
            "y.loc[X.index], or give y.to_numpy() to match by position"
        )


def _with_columns(records: list[Any], extras: list[Table]) -> list[dict[str, Any]]:
    for table in extras:
        _check_lengths(len(records), len(table))
        for record, more in zip(records, table.records(), strict=True):
            if isinstance(record, dict):
                record.update(more)
    return records


def _has_names(data: Any) -> bool:
    """pandas numbers the columns of a bare array, and that names nothing."""
    if hasattr(data, "collect") or not (isinstance(data, Mapping) or hasattr(data, "columns")):
        return False
    return not (own := _names_in(data)) or own != list(range(len(own)))


def _names_in(data: Any) -> list[Any]:
    return list(data if isinstance(data, Mapping) else data.columns)


def _table(data: Any, names: Sequence[str]) -> Table:
    if _has_names(data):
        own = _names_in(data)
        if len(set(own)) < len(own) or not own:
            raise InputError("the data frame names a column twice" if own else "X has no columns")
        return _side_by_side([_table(data[name], [str(name)]) for name in own])
    array = _array(data)
    return _matrix(data, array, names, 1 if len(names) == 1 else array.size)


def _matrix(data: Any, array: np.ndarray, names: Sequence[str], flat_width: int) -> Table:
    if array.ndim < 2:
        array = array.reshape(-1, 1) if flat_width == 1 else array.reshape(1, -1)
    if array.ndim > 2:
        raise InputError(f"expected rows of values, got an array of shape {array.shape}")
    if len(names) != array.shape[1]:
        raise InputError(f"got {array.shape[1]} columns for {len(names)}: {', '.join(names[:20])}")

    def as_written(j: int) -> Text | None:
        column = array[:, j]
        if column.dtype.kind == "f" and column.itemsize < 8:  # widened, 1.1 is 1.100000023841858
            return text_of(np.where(np.isnan(column), None, column.astype(str)).tolist())  # type: ignore[call-overload]
        if column.dtype.kind not in "fiu":
            return text_of(cells[:, j].tolist())
        if not (np.abs(column) >= 2**53).any():  # so float64 holds it all
            return None
        exact = data.to_list() if hasattr(data, "to_list") else data
        return text_of(np.asarray(exact, object).reshape(array.shape)[:, j].tolist())

    if array.dtype.kind in "fiu" or not array.size:
        return Table(tuple(names), [array.astype(float, copy=False)], {}, as_written)
    cells = array.astype(str) if array.dtype.kind == "M" else array
    parsed = [parse_column(column) for column in cells.T.tolist()]
    texts = {j: text for j, (_, text) in enumerate(parsed) if text}
    return Table(tuple(names), [numbers[:, None] for numbers, _ in parsed], texts, as_written)


def _array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    if hasattr(data, "dt") and str(data.dtype).startswith("period"):
        data = data.dt.start_time
    if getattr(getattr(data, "dtype", None), "time_zone", None):  # Polars gives NumPy bare UTC
        data = data.dt.to_string("iso")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows are not all of one length") from None
    if array.dtype.kind == "c":
        raise InputError("complex numbers cannot be learned: give each part its own column")
    return array / np.timedelta64(1, "s") if array.dtype.kind == "m" else array


def _side_by_side(tables: list[Table]) -> Table:
    for table in tables:
        _check_lengths(len(tables[0]), len(table))
    homes = [(table, j) for table in tables for j in range(len(table.names))]
    return Table(
        tuple(table.names[j] for table, j in homes),
        [block for table in tables for block in table.blocks],
        {place: table.texts[j] for place, (table, j) in enumerate(homes) if j in table.texts},
        lambda place: homes[place][0].as_written(homes[place][1]),
    )


def _check_lengths(expected: int, got: int) -> None:
    if got != expected:
        raise InputError(f"the columns differ in length: {expected} rows beside {got}")
