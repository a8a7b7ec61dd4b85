"""Finding the cells that cost a row its place, and saying why."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.schemas.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH
from thetastream.tables.alignment import Aligned
from thetastream.tables.rules import Rules
from thetastream.tables.spelling import YES_NO, plain
from thetastream.tables.table import NOT_TEXT, UNREADABLE, WEIGHT, Text

Faults = dict[int, tuple[str, str, object]]  # by row: the reason, the column and the value
Mask = NDArray[np.bool_]


def find_faults(rows: Aligned, names: Sequence[str], kinds: Sequence[str], rules: Rules) -> Faults:
    """The first fault of each row that has one. `names` and `kinds` are those of the inputs."""
    weights = np.empty((len(rows), 0)) if rows.weights is None else rows.weights[:, None]
    faults: Faults = {}
    first = 0
    for numbers, labels in (
        (rows.inputs, names),
        (rows.targets, rules.targets),
        (weights, [WEIGHT]),
    ):
        bad = _not_numbers(numbers)
        if bad is not None:
            if numbers is rows.inputs:
                _excuse(bad, rows, kinds, rules.fills)
            at_fault = np.flatnonzero(bad.any(axis=1))
            for row, j in zip(
                at_fault.tolist(), bad[at_fault].argmax(axis=1).tolist(), strict=True
            ):
                is_text = numbers is rows.inputs and kinds[j] != "number"
                reason, value = _explain(
                    rows.texts.get(first + j), row, float(numbers[row, j]), is_text
                )
                if numbers is rows.targets and plain(str(value)) in YES_NO:
                    reason += " (yes and no need loss=logistic)"
                faults.setdefault(row, (reason, labels[j], value))
        first += numbers.shape[1]
    for row in np.flatnonzero(weights < 0).tolist():
        faults.setdefault(row, ("a weight cannot be negative", WEIGHT, weights[row, 0]))
    for row in np.flatnonzero((weights > 0) & (weights < 1 / MAX_MAGNITUDE)).tolist():
        reason = f"a weight is 0, or at least {1 / MAX_MAGNITUDE:g}"  # or sums of them underflow
        faults.setdefault(row, (reason, WEIGHT, weights[row, 0]))
    if rules.yes_no:
        for row, j in np.argwhere((rows.targets < 0) | (rows.targets > 1)).tolist():
            faults.setdefault(
                row, ("expected yes, no, or 0 to 1", rules.targets[j], rows.targets[row, j])
            )
    return faults


def are_numbers(values: Array) -> bool:
    """One quick pass, which any NaN or huge value fails."""
    with np.errstate(all="ignore"):
        if values.flags.forc:
            return bool(np.dot(flat := values.ravel(order="K"), flat) <= MAX_MAGNITUDE**2)
        return bool(np.einsum("ij,ij", values, values) <= MAX_MAGNITUDE**2)


def _not_numbers(numbers: Array) -> Mask | None:
    return None if are_numbers(numbers) else ~(np.abs(numbers) <= MAX_MAGNITUDE)


def _excuse(bad: Mask, rows: Aligned, kinds: Sequence[str], gaps_allowed: bool) -> None:
    """Clear the cells that need not be numbers."""
    if gaps_allowed:
        bad &= ~np.isnan(rows.inputs)
    for j, text in rows.texts.items():
        if j < len(kinds) and kinds[j] == "number":
            bad[:, j] |= text.codes != NOT_TEXT
        elif j < len(kinds):
            too_long = np.array([len(label) > MAX_NAME_LENGTH for label in text.labels] + [False])
            too_long &= kinds[j] != "on trial"
            unusable = (text.codes == UNREADABLE) | too_long[np.maximum(text.codes, -1)]
            bad[:, j] = np.where(text.codes == NOT_TEXT, bad[:, j], unusable)
    bad[:, [kind == "left out" for kind in kinds]] = False


def _explain(text: Text | None, row: int, number: float, is_text: bool) -> tuple[str, object]:
    if text and text.codes[row] >= 0:
        too_long = f"a level has at most {MAX_NAME_LENGTH} characters"
        return too_long if is_text else "expected a number", text.labels[text.codes[row]]
    if text and text.codes[row] == UNREADABLE:
        return "expected a number or text, not a list, an object or bytes that are not UTF-8", ""
    if np.isnan(number):
        return "the value is missing or NaN", ""
    return f"expected a finite number within ±{MAX_MAGNITUDE:g}", number
