"""Rows that are ready to be predicted, and the forms that answers take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from thetastream.core.examples import Array
from thetastream.ingest.table import Places
from thetastream.schemas.documents import Rejection


@dataclass
class Features:
    X: Array  # of the rows that were not refused
    places: Places
    rejections: list[Rejection]
    notes: list[str]  # on unseen levels, on steps, and on a θ that is not fit to use
    margins: Callable[[Array, float], Array] | None = None  # from recent errors, if those pass on


class Interval(NamedTuple):
    prediction: Array
    lower: Array
    upper: Array


class Forecast(NamedTuple):
    times: list[str]
    prediction: Array
    lower: Array | None
    upper: Array | None


class Explanation(NamedTuple):
    """h, as a sum. Under logistic loss that is the log of the odds."""

    base: Array  # the intercept; or with `terms`, the mean over the rows learned
    terms: dict[str, Array]  # what each adds to it, shaped as the predictions
