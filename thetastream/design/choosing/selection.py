"""The formula of `auto`: a simple start, what a search adds, and a check that it was worth it."""

from dataclasses import replace

import numpy as np

from thetastream.design.choosing.history import calendar_of, offered_by_time, usual_products
from thetastream.design.choosing.sample import Sample
from thetastream.design.choosing.search import Search
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.factors import Column, Last
from thetastream.design.formula.products import Product
from thetastream.schemas.limits import OUT_OF_ORDER

_FEWEST_ROWS = 16
_ROWS_PER_FREE_WEIGHT = 2
_ROWS_PER_COLUMN_IN_TIME = 10
_MOST_FREE_LEVELS = 32
_WIDEST_START = 1000
_SERIES_ROOM, _TABLE_ROOM = 400, 600  # features, besides those of the start
_SERIES_ROUNDS, _TABLE_ROUNDS = 2, 3
_LEAST_IMPROVEMENT = 0.005  # in the squared error
_EXACT = 1e-9  # of a target's variance


def selected(sample: Sample) -> list[Product]:
    line = [Product((each,)) for each in sample.columns]
    last = [Product((Last(Column(name), 1),)) for name in sample.targets if sample.has_time]
    if len(sample.Y) < _FEWEST_ROWS:
        return last or line
    # Rows of one time have no past, and shuffled ones would seldom find theirs.
    is_in_order = np.mean(np.diff(sample.instants) < 0) <= OUT_OF_ORDER
    is_series = sample.has_time and sample.spacing.step > 0 and is_in_order
    calendar = (
        calendar_of(sample) if sample.spacing.step and sample.has_time and not is_series else []
    )
    line += (Product((each,), is_marked=True) for each in calendar)
    plain = last if is_series else line
    factors = [*sample.columns, *calendar]
    if is_series:
        factors = [*(each.factors[0] for each in last), *factors, *offered_by_time(sample)]
    trial = Trial.of(sample, plain, also=factors)
    if trial.size < _FEWEST_ROWS or not plain:
        return plain

    is_wide = not is_series and _ROWS_PER_FREE_WEIGHT * _width(plain, trial) > trial.size
    start = [
        replace(
            each, is_marked=each.is_marked or is_wide or _width([each], trial) > _MOST_FREE_LEVELS
        )
        for each in plain
    ]
    if _width(start, trial) > _WIDEST_START:
        return start
    is_open = (trial.left_by(start) ** 2).sum(axis=1) > _EXACT * (trial.Y**2).sum(axis=1)
    if not is_open.any():
        return plain

    trial = replace(trial, Y=trial.Y[is_open])
    search = Search(trial, start, factors, _SERIES_ROOM if is_series else _TABLE_ROOM)
    if is_series:
        search.try_singles()
        search.try_these(usual_products(sample, search.candidates.counts))
    if not is_wide:
        search.try_curves()
        search.try_products(_SERIES_ROUNDS if is_series else _TABLE_ROUNDS)
    return _best(search, [last, line, last + line] if is_series and line else [plain], trial)


def _best(search: Search, simple: list[list[Product]], trial: Trial) -> list[Product]:
    """What the search found must beat the simple formulas by more than luck could."""
    scores = [(search.score + max(_LEAST_IMPROVEMENT, search.luck), search.terms)]
    for each in simple:
        # A series' columns soon leave the few values that a wide line was fitted to.
        most = trial.size // _ROWS_PER_COLUMN_IN_TIME if len(simple) > 1 else trial.size - 2
        if _width(each, trial) < min(max(most, 2), _WIDEST_START):
            scores.append((trial.ridge(each).score, each))
    return min(scores, key=lambda each: each[0])[1]


def _width(products: list[Product], trial: Trial) -> int:
    return sum(map(trial.features.width, products))
