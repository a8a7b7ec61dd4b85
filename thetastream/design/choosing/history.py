"""What a series' past and its calendar offer to `auto`."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from thetastream.design.choosing.sample import Sample
from thetastream.design.formula.calendar import (
    Hour,
    Month,
    Trend,
    Weekday,
    Weekend,
    Yearly,
)
from thetastream.design.formula.factors import Change, Column, Factor, Last
from thetastream.design.formula.history import Freshness
from thetastream.design.formula.products import Product
from thetastream.design.times.clocks import DAY, HOUR, WEEK, YEAR
from thetastream.schemas.limits import MAX_RECENT_ROWS

_NEAR_ROWS = (2, 3, 4, 6, 12)
_MOST_TARGETS, _MOST_COLUMNS = 4, 40  # that have their pasts looked into
_CYCLES = 3  # that must have been seen, for a cycle to be offered


def offered_by_time(sample: Sample) -> list[Factor]:
    """The past is offered as changes, so that shrinking them leaves the last value."""
    span, factors = _span(sample), calendar_of(sample)
    for place, name in enumerate(sample.targets[:_MOST_TARGETS]):
        near = (back for back in _NEAR_ROWS if _CYCLES * back <= len(sample.Y))
        factors += (_move(Column(name), back) for back in near)
        factors += _by_duration(Column(name), sample, span)
        factors += _by_rows(Column(name), sample, _cycle(sample, place))
    if (np.diff(np.sort(sample.instants)) > 1.5 * sample.spacing.step).any():
        factors.append(_freshness(sample))
    numbers = [each for each in sample.columns if isinstance(each, Column)]
    factors += (Change(each, Last(each, 1)) for each in numbers[:_MOST_COLUMNS])
    return list(dict.fromkeys(factors))


def calendar_of(sample: Sample) -> list[Factor]:
    return list(_calendar(sample.spacing.step, _span(sample)))


def usual_products(sample: Sample, factors: Collection[Factor]) -> list[Product]:
    """How the hour and a gap change what the past says. They are tried before any curve.

    Screening would overlook them, as they are so like the terms that they improve on.
    """
    hour, weekend, fresh = Hour(), Weekend(), _freshness(sample)
    products: list[tuple[Factor, ...]] = [(hour, weekend), (fresh, hour, weekend)]
    for y in map(Column, sample.targets[:_MOST_TARGETS]):
        last, moves = Last(y, 1), [_move(y, 2), _move(y, 3)]
        products += ((hour, each) for each in (last, *moves))
        products += [(hour, weekend, last), (fresh, last), (fresh, moves[0]), (fresh, hour, last)]
        seasonal = (each for each in factors if isinstance(each, Change) and each.start == last)
        products += ((fresh, f) for f in seasonal if isinstance(f.to, Last) and f.to.seconds)
    return [Product(each, True) for each in products if all(f in factors for f in each)]


def _span(sample: Sample) -> float:
    return float(np.subtract(*np.quantile(sample.instants, [0.99, 0.01])))


def _freshness(sample: Sample) -> Factor:
    return Freshness(Column(sample.targets[0]), _duration(_ahead(sample)))


def _ahead(sample: Sample) -> float:
    """The seconds back to the last known value, when there is no gap."""
    seconds = sample.spacing.step * sample.spacing.rows_in(sample.spacing.horizon)
    return min(max(seconds, 1e-3), 1e10)  # as any duration must be


def _calendar(step: float, span: float) -> Iterator[Factor]:
    if step < DAY and span >= 2 * DAY:
        yield Hour()
    if step < WEEK and span >= WEEK:
        yield from (Weekend(), Weekday())
    if step < YEAR / 2 and span >= 1.5 * YEAR:
        yield from (Yearly(), Month())
    if step >= DAY or span >= 1.5 * YEAR:
        yield Trend()


def _move(y: Column, back: int) -> Factor:
    return Change(Last(y, back), Last(y, back - 1 if back < 4 else 1))


def _by_duration(y: Column, sample: Sample, span: float) -> Iterator[Factor]:
    """A day or a week ago: how the target stood, and how it moved over the horizon up to then."""
    step, ahead = sample.spacing.step, _ahead(sample)
    for cycle in (HOUR, DAY, WEEK):
        if not 2 * step <= cycle <= step * MAX_RECENT_ROWS / 10 or (cycle == HOUR and step > 300):
            continue
        nearest = math.ceil(ahead / cycle) * cycle
        for back in (nearest, nearest + cycle):
            if _CYCLES * back <= span:
                then = Last(y, _duration(back))
                yield Change(then, Last(y, _duration(back + ahead)))
                if back > ahead:
                    yield Change(then, Last(y, 1))
                if back == nearest and back - step > ahead:
                    yield Change(Last(y, _duration(back - step)), then)


def _by_rows(y: Column, sample: Sample, cycle: int) -> Iterator[Factor]:
    """The same for a cycle of so many rows, which `last` counts back from the horizon."""
    ahead = sample.spacing.rows_in(sample.spacing.horizon)
    if not cycle or ahead > len(sample.Y):
        return
    nearest = -ahead % cycle + 1
    for back in (nearest, nearest + cycle)[: 1 + (2 * _CYCLES * cycle <= len(sample.Y))]:
        yield Change(Last(y, back), Last(y, back + ahead))
        if back > 1:
            yield Change(Last(y, back), Last(y, 1))


def _cycle(sample: Sample, target: int) -> int:
    """The rows in a year, if few; or else those after which changes repeat, if no calendar's."""
    step, changes = sample.spacing.step, np.diff(sample.Y[:, target])
    if WEEK <= step <= YEAR / 2:
        return round(YEAR / step) if len(changes) >= 2 * YEAR / step else 0
    if len(changes) < 30:
        return 0
    changes = np.sign(changes)  # or two wild values would pass for a cycle
    power = np.abs(np.fft.rfft(changes - changes.mean(), 2 * len(changes))) ** 2
    likeness = np.fft.irfft(power)[: len(changes) // _CYCLES]
    rows = 5 + int(likeness[5:].argmax())
    is_clear = likeness[rows] > likeness[0] * max(0.1, 5 / len(changes) ** 0.5)
    return rows if is_clear and (rows * step) % (DAY if step < DAY else WEEK) else 0


def _duration(seconds: float) -> str:
    units = {"d": DAY, "h": HOUR, "min": 60, "s": 1, "ms": 0.001}
    whole = round(seconds * 1000)
    unit = next(name for name, size in units.items() if whole % round(size * 1000) == 0)
    return f"{whole // round(units[unit] * 1000)}{unit}"
