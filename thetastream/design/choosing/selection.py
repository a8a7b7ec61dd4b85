"""The formula of `auto`: a simple start, what a search adds, and a check that it was worth it."""

from dataclasses import replace

from thetastream.design.choosing.history import offered_by_time, usual_products
from thetastream.design.choosing.sample import Sample
from thetastream.design.choosing.search import Search
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.factors import Column, Last
from thetastream.design.formula.products import Product

_FEWEST_ROWS = 16
_ROWS_PER_FREE_WEIGHT = 2
_MOST_FREE_LEVELS = 32
_WIDEST_START = 1000
_SERIES_ROOM, _TABLE_ROOM = 400, 600  # features, besides those of the start
_SERIES_ROUNDS, _TABLE_ROUNDS = 2, 3
_LEAST_IMPROVEMENT = 0.005  # in the squared error
_EXACT = 1e-9  # of a target's variance


def selected(sample: Sample) -> list[Product]:
    line = [Product((each,)) for each in sample.columns]
    last = [Product((Last(Column(name), 1),)) for name in sample.targets if sample.has_time]
    if len(sample.Y) < _FEWEST_ROWS or not line + last:
        return last or line
    factors = [each.factors[0] for each in last + line] + (offered_by_time(sample) if last else [])
    trial = Trial.of(sample, last or line, also=factors)
    if trial.size < _FEWEST_ROWS:
        return last or line
    widths = [trial.features.width(each) for each in line]
    is_wide = not last and _ROWS_PER_FREE_WEIGHT * sum(widths) > trial.size
    start = last or [
        replace(each, is_marked=is_wide or width > _MOST_FREE_LEVELS)
        for each, width in zip(line, widths, strict=True)
    ]
    if sum(map(trial.features.width, start)) > _WIDEST_START:
        return start
    is_open = (trial.left_by(start) ** 2).sum(axis=1) > _EXACT * (trial.Y**2).sum(axis=1)
    if not is_open.any():
        return last or line

    trial = replace(trial, Y=trial.Y[is_open])
    search = Search(trial, start, factors, _SERIES_ROOM if last else _TABLE_ROOM)
    if last:
        search.try_singles()
        search.try_these(usual_products(sample, search.candidates.counts))
    if not is_wide:
        search.try_curves()
        search.try_products(_SERIES_ROUNDS if last else _TABLE_ROUNDS)

    scores = [(search.score + max(_LEAST_IMPROVEMENT, search.luck), search.terms)]
    for simple in (last, line):
        if simple and sum(map(trial.features.width, simple)) < min(trial.size - 2, _WIDEST_START):
            scores.append((trial.ridge(simple).score, simple))
    return min(scores, key=lambda each: each[0])[1]
