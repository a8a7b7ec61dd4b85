"""Rows that are mostly zeros, as levels make them, kept small. X is then SciPy's `csr_array`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from thetastream.core.examples import Examples

_FEWEST_FEATURES, _DENSEST = 16, 0.2


def is_sparse(rows: Examples) -> bool:
    return not isinstance(rows.X, np.ndarray)


def matrix(cells: Any, shape: Sequence[int] | None = None) -> Any:
    from scipy.sparse import csr_array  # slow to load, and seldom needed

    return csr_array(cells, shape)


def compact(rows: Examples) -> Examples:
    X, sample = rows.X, rows.X[:: max(1, len(rows) // 64)]
    if X.shape[1] < _FEWEST_FEATURES or np.count_nonzero(sample) >= _DENSEST * sample.size:
        return rows
    lit = np.flatnonzero(X != 0)
    starts = lit.searchsorted(np.arange(len(X) + 1) * X.shape[1]).astype(np.int32)
    columns = (lit % X.shape[1]).astype(np.int32)
    return replace(rows, X=matrix((X.flat[lit], columns, starts), X.shape))


def arrays_of(X: Any) -> tuple[Any, ...]:
    return (X,) if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr)


def dense(rows: Examples, d: int) -> Examples:
    """With zeros for any of d features that they lack."""
    X: Any = rows.X
    X = X.toarray() if is_sparse(rows) else X
    X = np.pad(X, [(0, 0), (0, d - X.shape[1])]) if X.shape[1] < d else X
    return rows if X is rows.X else replace(rows, X=X)


def joined(parts: Sequence[Examples], d: int) -> Examples:
    """As `Examples.join`, in d features; sparse if any of them is."""
    if not any(map(is_sparse, parts)):
        return Examples.join([dense(part, d) for part in parts])
    from scipy.sparse import vstack

    X = vstack([matrix(arrays_of(matrix(part.X)), (len(part), d)) for part in parts], "csr")
    return replace(Examples.join([replace(part, X=part.Y[:, :0]) for part in parts]), X=X)
