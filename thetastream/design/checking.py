"""Finding the cells that cost a row its place, and saying why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.alignment import Aligned
from thetastream.design.classes import Classes
from thetastream.design.spec import RowSpec
from thetastream.design.spelling import YES_NO
from thetastream.design.terms import Term, Time, Undecided
from thetastream.design.times import read_times
from thetastream.design.times.text import ORDERS
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.rows import Refusal
from thetastream.ingest.table import UNREADABLE, WEIGHT, Mask, Text
from thetastream.schemas.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH

MISSING, NOT_A_NUMBER = "the value is missing or NaN", "expected a number"

_DATE_ORDERS = {"dmy": "day first", "mdy": "month first"}


def usable(
    rows: Aligned, terms: Sequence[Term], spec: RowSpec, classes: Sequence[Classes]
) -> tuple[Aligned, list[Refusal]]:
    """The rows that can be learned and have some weight, and the first reason against any other."""
    rows, strays = _as_classes(rows, spec.targets, classes) if classes else (rows, [])
    refusals: dict[int, Refusal] = {}
    for each in chain(strays, _refusals(rows, terms, spec)):
        refusals.setdefault(each.place, each._replace(place=rows.places[each.place]))
    if not refusals and (not rows.weights.size or rows.weights.all()):
        return rows, []
    kept = rows.weights.prod(axis=1) != 0
    kept[list(refusals)] = False
    return rows.only(kept), list(refusals.values())


def timed(rows: Aligned, terms: Sequence[Term], spec: RowSpec) -> tuple[Aligned, list[Refusal]]:
    """With their times, if these terms include the columns that give them."""
    found = find_columns([term.column for term in terms], spec.time) if spec.time else []
    places = [j for j in found if j is not None and isinstance(terms[j], Time | Undecided)]
    if not 0 < len(places) == len(found):
        return rows, []
    if (spelling := getattr(terms[places[0]], "spelling", "")) in ("", *ORDERS):
        spelling = _DATE_ORDERS.get(spec.date_order or "", spelling)
    cells = [(rows.inputs[:, j], rows.texts.get(j)) for j in places]
    times, faults = read_times(cells, [terms[j].column for j in places], spelling, spec.timezone)
    refusals = [each._replace(place=rows.places[each.place]) for each in faults]
    return replace(rows, times=times).without(refusals), refusals


def are_numbers(values: Array) -> bool:
    """One quick pass, which any NaN or huge value fails."""
    with np.errstate(all="ignore"):
        if values.flags.forc:
            return bool(np.dot(flat := values.ravel(order="K"), flat) <= MAX_MAGNITUDE**2)
        return bool(np.einsum("ij,ij", values, values) <= MAX_MAGNITUDE**2)


def _as_classes(
    rows: Aligned, targets: list[str], classes: Sequence[Classes]
) -> tuple[Aligned, list[Refusal]]:
    """With targets from 0 to 1, and the refusals of values that are neither class."""
    Y, strays = np.empty(rows.targets.shape), []
    for j, (target, each) in enumerate(zip(targets, classes, strict=True)):
        numbers, text = rows.targets[:, j], rows.texts.get(rows.inputs.shape[1] + j)
        Y[:, j] = each.read(numbers, text)
        for row in np.flatnonzero(np.isnan(Y[:, j])).tolist():
            if (value := _explain(text, row, numbers[row])[1]) != "":
                strays.append(Refusal(row, each.expected, target, value))
    return replace(rows, targets=Y), strays


def _refusals(rows: Aligned, terms: Sequence[Term], spec: RowSpec) -> Iterator[Refusal]:
    """By row, and not yet by place. The targets come first, as they depend on no column's kind."""
    d, weights = len(terms), rows.weights
    for numbers, names, first in (
        (rows.targets, spec.targets, d),
        (weights, [WEIGHT], d + len(spec.targets)),
    ):
        for row, j in _first_of_each_row(_not_numbers(numbers)):
            reason, value = _explain(rows.texts.get(first + j), row, numbers[row, j])
            if numbers is rows.targets and plain(str(value)) in YES_NO:
                reason += " (yes and no need loss=logistic)"
            yield Refusal(row, reason, names[j], value)
    too_light = (weights != 0) & (weights < 1 / MAX_MAGNITUDE) if weights.size else ()
    for row in np.flatnonzero(too_light).tolist():
        least = f"a weight is 0, or at least {1 / MAX_MAGNITUDE:g}"  # or sums of them underflow
        reason = least if weights[row, 0] > 0 else "a weight cannot be negative"
        yield Refusal(row, reason, WEIGHT, weights[row, 0])

    bad = _not_numbers(rows.inputs)
    if bad is None and rows.texts:
        bad = np.zeros(rows.inputs.shape, bool)
    for j, term in enumerate(terms if bad is not None else ()):
        if bad is not None and not term.is_direct:
            bad[:, j] = term.unusable(rows.inputs[:, j], rows.texts.get(j))
    for row, j in _first_of_each_row(bad):
        reason, value = _explain(rows.texts.get(j), row, rows.inputs[row, j], terms[j].reads_text)
        yield Refusal(row, reason, terms[j].column, value)


def _not_numbers(numbers: Array) -> Mask | None:
    return None if not numbers.size or are_numbers(numbers) else ~(np.abs(numbers) <= MAX_MAGNITUDE)


def _first_of_each_row(bad: Mask | None) -> Iterator[tuple[int, int]]:
    if bad is not None and len(rows := np.flatnonzero(bad.any(axis=1))):
        yield from zip(rows.tolist(), bad[rows].argmax(axis=1).tolist(), strict=True)


def _explain(
    text: Text | None, row: int, number: float, is_text: bool = False
) -> tuple[str, object]:
    if text and text.codes[row] >= 0 and (is_text or number != number):
        too_long = f"a level has at most {MAX_NAME_LENGTH} characters"
        return too_long if is_text else NOT_A_NUMBER, text.strings[text.codes[row]]
    if text and text.codes[row] == UNREADABLE:
        return "expected a number or text, not a list, an object or bytes that are not UTF-8", ""
    if number != number:
        return MISSING, ""
    return f"expected a finite number within ±{MAX_MAGNITUDE:g}", number
