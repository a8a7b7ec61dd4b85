"""Least squares where some columns are blends of others, so that many fits are equally good."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.core.lapack import call, to_overwrite
from thetastream.core.triangles import (
    column_norms,
    inverted,
    rearranged,
    reciprocal_condition,
    solved,
)

TOLERANCE = 1e-12  # a direction this flat holds only the rounding of the data

_DOUBTFUL = 1e-7  # a column this near the earlier ones may be a blend of them
_A_SHARE = 1e-6  # in a blend
_FEW_COLUMNS = 50


class Fit(NamedTuple):
    slopes: Array
    rank: int
    shared: NDArray[np.bool_]  # the columns that have a share in some blend
    inverse: Callable[[], Array]  # times its transpose, the pseudo-inverse of RᵀR


def smallest_fit(R: Array, targets: Array, least_condition: float) -> Fit:
    """For a triangular R, whose columns' lengths are at most 1."""
    quick = _by_setting_aside(R, targets, least_condition) if len(R) > _FEW_COLUMNS else None
    return quick or _by_singular_values(R, targets)


def _by_singular_values(R: Array, targets: Array) -> Fit:
    """The sure way, at some 20·d³."""
    U, steepness, Vt = np.linalg.svd(R)
    rank = int((steepness > TOLERANCE).sum())
    inverse = Vt[:rank].T / steepness[:rank]
    shared = column_norms(Vt[rank:]) > _A_SHARE
    return Fit(inverse @ (U[:, :rank].T @ targets), rank, shared, lambda: inverse)


def _by_setting_aside(R: Array, targets: Array, least_condition: float) -> Fit | None:
    """At a few d² for each blend. None if the columns that remain are too near a blend as well."""
    order, rows = _independent_rows(R, targets)
    rank, d = len(rows), len(R)
    if not 0 < rank < d or reciprocal_condition(rows[:, :rank]) <= least_condition:
        return None
    blends = solved(rows[:, :rank], rows[:, rank:d])
    shares = np.r_[column_norms((blends / np.hypot(1, column_norms(blends))).T), np.ones(d - rank)]

    # The rows are [T 0]·Z, with Z orthogonal, so the smallest fit is Zᵀ·[T⁻¹t; 0].
    T, turns, places = to_overwrite(rows[:, :d]), np.empty(rank), order.argsort()
    call("dtzrzf", rank, d, T, rank, turns, *_workspace(d))

    def turned(top: Array) -> Array:
        whole, k = np.zeros((d, top.shape[1]), order="F"), top.shape[1]
        whole[:rank] = top
        call("dormrz", b"L", b"T", d, k, rank, d - rank, T, rank, turns, whole, d, *_workspace(k))
        return whole[places]

    slopes = turned(solved(T[:, :rank], rows[:, d:]))
    return Fit(slopes, rank, shares[places] > _A_SHARE, lambda: turned(inverted(T[:, :rank])))


def _independent_rows(R: Array, targets: Array) -> tuple[NDArray[np.intp], Array]:
    """An order with the blends last; and in it, as few rows as stand in for [R targets]."""
    d, width = len(R), len(R) + targets.shape[1]
    factor, doubtful = np.zeros((width, width), order="F"), np.zeros(width, bool)
    factor[:d, :d], factor[:d, d:], doubtful[:d] = R, targets, np.abs(R.diagonal()) < _DOUBTFUL
    factor[np.flatnonzero(column_norms(R.T) < TOLERANCE / d**0.5)] = 0.0
    order, sure = doubtful[:d].argsort(kind="stable"), d - int(doubtful.sum())
    factor = rearranged(factor, np.r_[order, d:width], doubtful)

    # A blend's rounding can hide a later column that is none, so the doubtful are sorted again.
    rest = factor[sure:d, sure:]
    rest = to_overwrite(rest[column_norms(rest[:, : d - sure].T) > TOLERANCE / d**0.5])
    if not (m := len(rest)):
        return order, factor[:sure]
    pivots: Any = np.zeros(d - sure, np.intc)
    turns, k = np.empty(m), width - d
    call("dgeqp3", m, d - sure, rest, m, pivots, turns, *_workspace(d))
    call("dormqr", b"L", b"T", m, k, m, rest, m, turns, rest[:, d - sure :], m, *_workspace(k))
    found, again = int((np.abs(rest.diagonal()) > 10 * TOLERANCE).sum()), sure + pivots - 1
    order[sure:], factor[:sure, sure:d] = order[again], factor[:sure, again]
    factor[sure : sure + found, sure:] = np.triu(rest[:found])
    return order, factor[: sure + found]


def _workspace(columns: int) -> tuple[Array, int]:
    return np.empty(size := 66 * (columns + 66)), size
