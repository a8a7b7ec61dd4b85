"""Rows with a value so far out that it alone would decide a least-squares fit.

They count as any other row does. But each is kept beside the summary and not in it, so that it
can be taken out again exactly.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from thetastream.core.aging import Clock
from thetastream.core.examples import Array, Examples
from thetastream.core.retention import RunningSummary, Window
from thetastream.core.rule import varies
from thetastream.core.summary import Summary
from thetastream.core.timed_window import TimedWindow
from thetastream.model.dataset import Dataset, Suspect, count_in

_MOST_SUSPECTS = 20
_FEWEST_ROWS = 12  # to judge one by; so few still have the times that they came with
_SAMPLE_ROWS = 128
_FAR, _STILL_FAR = 20.0, 10.0  # in standard deviations
_SHARE, _STILL_A_SHARE = 1.5, 0.1  # its square, over the sum of the other rows'


def screened(dataset: Dataset, examples: Examples) -> Dataset:
    """The dataset with these rows."""
    after = dataset.add(examples)
    if not dataset.retained or after.covered < _FEWEST_ROWS:
        return after
    if 0 < dataset.rows < _FEWEST_ROWS:  # they are all at hand, and can now be judged too
        examples = Examples.join([dataset.retained.latest, examples])
        empty = Dataset.empty(dataset.design, dataset.aging, dataset.window_size)
        dataset = replace(dataset, retained=empty.retained, aging=empty.aging, rows=0)
    found = sorted(_far_out(dataset, after, examples).items())
    if not found:
        return after
    dataset, start, gaps = _making_room(dataset), 0, sum(dataset.traffic.gaps.values())
    for i, (column, variance) in found[: _MOST_SUSPECTS - len(dataset.suspects)]:
        dataset, row, start = dataset.add(examples[start:i]), examples[np.array([i])], i + 1
        fades = _fades_by_rows(dataset) and isinstance(dataset.retained, RunningSummary)
        older = dataset.retained.summary if dataset.retained and fades else None
        suspect = Suspect(replace(row, served=None), dataset.rows, column, variance, gaps, older)
        dataset = dataset.add(replace(row, weights=np.zeros(1)))  # so that the others still age
        dataset = replace(dataset, suspects=[*dataset.suspects, suspect])
    return dataset.add(examples[start:])


def still_wild(dataset: Dataset) -> Iterator[tuple[Suspect, float]]:
    """Each with its value. One ceases to be as it fades, or as others like it come."""
    for suspect in dataset.suspects:
        if dataset.retained and (j := dataset.design.places.get(suspect.column)) is not None:
            others, value = dataset.retained.outline, float(_cells(suspect.row, j)[0])
            square = (value - others.mean[j]) ** 2
            has_a_say = (
                square * dataset.say(suspect) > _STILL_A_SHARE * others.weight * suspect.variance
            )
            if has_a_say and square > _STILL_FAR**2 * others.variances[j]:
                yield suspect, value


def without(dataset: Dataset, gone: Suspect) -> Dataset:
    """As if the row had never come, so that by rows those before it are one younger."""

    def younger(summary: Summary, rows: int) -> Summary:
        if not (gone.older and gone.older.weight and (half_life := dataset.aging.half_life)):
            return summary
        gain = np.log2(np.expm1(np.log(2) / half_life))
        parts = summary, gone.older.faded((rows - gone.at) / half_life - gain)
        return Summary.pooled([part.widened(gone.row) for part in parts])

    def others(last: Examples) -> Examples:
        return last[np.flatnonzero(np.arange(dataset.rows - len(last), dataset.rows) != gone.at)]

    retained = dataset.retained
    if isinstance(retained, Window | TimedWindow):
        retained = retained.holding(others(retained.examples()))
    elif retained and isinstance(dataset.aging, Clock):
        retained = replace(retained, latest=others(retained.latest))
    elif retained:
        settled = younger(retained.summary, dataset.rows)
        retained = RunningSummary(settled, gone.row[:0], dataset.aging)
    suspects = [
        each
        if each.at < gone.at
        else replace(each, at=each.at - 1, older=each.older and younger(each.older, each.at))
        for each in dataset.suspects
        if each is not gone
    ]
    dataset = replace(dataset, retained=retained, in_window=count_in(retained))
    return replace(dataset, rows=dataset.rows - 1, suspects=suspects)


def _fades_by_rows(dataset: Dataset) -> bool:
    return bool(dataset.aging.half_life) and not isinstance(dataset.aging, Clock)


def _far_out(before: Dataset, after: Dataset, examples: Examples) -> dict[int, tuple[str, float]]:
    """By row, its column and that one's usual variance. A column is searched only if it leapt."""
    assert before.retained
    assert after.retained
    earlier, variances = before.retained.outline, after.retained.outline.variances
    usual = earlier.variances
    leapt = variances > (0.8 + _SHARE) * usual
    if len(examples) >= _FEWEST_ROWS and leapt.any():
        sample = examples[:: max(1, len(examples) // _SAMPLE_ROWS)]
        cells = np.sort(np.concatenate([sample.X, sample.Y], axis=1), axis=0)
        leapt &= variances > (0.8 + _SHARE) * cells[1:-1].var(axis=0)
    found: dict[int, tuple[str, float]] = {}
    span = min(after.window_size or np.inf, after.aging.span)
    count = min(before.rows, span)
    for column, j in after.design.places.items() if leapt.any() else ():
        if leapt[j]:
            values, is_many = _cells(examples, j), len(examples) >= _FEWEST_ROWS
            middle = len(values) // 2
            centre = np.partition(values, middle)[middle] if is_many else earlier.mean[j]
            squares = (values - centre) ** 2
            rest = np.sort(squares)[: -1 - len(values) // 200 if is_many else 0]
            variance = float(usual[j] * count + rest.sum()) / (count + len(rest) or 1)
            bar = max(_FAR**2, _SHARE * min(after.rows, span)) * variance
            for i in np.flatnonzero(squares > bar).tolist() if varies(centre, variance) else ():
                found.setdefault(i, (column, variance))
    return found


def _making_room(dataset: Dataset) -> Dataset:
    """Without the suspects that no longer count, or, if none fade, are no longer wild."""
    if dataset.window_size or dataset.aging.half_life or not dataset.retained:
        return replace(dataset, suspects=[each for each in dataset.suspects if dataset.say(each)])
    wild, retained = [suspect for suspect, _ in still_wild(dataset)], dataset.retained
    for suspect in (each for each in dataset.suspects if each not in wild):
        retained = retained.add(suspect.row)
    return replace(dataset, retained=retained, suspects=wild)


def _cells(examples: Examples, j: int) -> Array:
    d = examples.X.shape[1]
    return examples.X[:, j] if j < d else examples.Y[:, j - d]
