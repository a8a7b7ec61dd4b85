"""Which columns a model reads, and the checks that turn rows into examples or rejections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.errors import suggestion
from thetastream.schemas.documents import Rejection
from thetastream.schemas.limits import MAX_FEATURES, MAX_MAGNITUDE, MAX_NAME_LENGTH
from thetastream.tables.table import UNREADABLE, WEIGHT, Places, Rows, Table, rejection

_YES_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


@dataclass
class Checked:
    examples: Examples
    places: Places | None  # where each example stood among the rows; None if all are there
    rejections: list[Rejection]


@dataclass
class Layout:
    targets: list[str]
    features: list[str] | None  # None until the first complete, valid row fixes them
    ignores_others: bool = False
    yes_no: bool = False  # the targets are probabilities

    def check(self, rows: Rows) -> Checked:
        """Sort rows into examples and rejections, both in the order of arrival."""
        if self.features is None:
            self.features = self._first_valid_features(rows)
        parts = [self._check_table(table, places) for table, places in rows.parts]
        rejections = rows.refused + [refusal for part in parts for refusal in part.rejections]
        rejections.sort(key=lambda refusal: refusal.row)
        parts = [part for part in parts if len(part.examples)]
        if not parts:
            nothing = Examples(
                np.empty((0, len(self.features or ()))), np.empty((0, len(self.targets)))
            )
            return Checked(nothing, np.arange(0), rejections)
        if len(parts) == 1:
            return Checked(parts[0].examples, parts[0].places, rejections)
        places = np.concatenate([part.places for part in parts])
        order = places.argsort(kind="stable")
        examples = Examples.join([part.examples for part in parts])
        return Checked(examples[order], places[order], rejections)

    def _first_valid_features(self, rows: Rows) -> list[str] | None:
        firsts = []
        for table, places in rows.parts:
            valid = self._check_table(table, None)
            if len(valid.examples):
                row = 0 if valid.places is None else int(valid.places[0])
                names = map(str, table.order_of(row)) if table.order_of else table.names
                firsts.append(
                    (row if places is None else places[row], self._features_among(list(names)))
                )
        return min(firsts)[1] if firsts else None

    def _features_among(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.targets and not name.startswith("_")]

    def _check_table(self, table: Table, places: Places | None) -> Checked:
        features = self._features_among(table.names) if self.features is None else self.features
        if fault := self._fault_in_names(table.names, features):
            every = range(len(table)) if places is None else places.tolist()
            nothing = Examples(np.empty((0, 0)), np.empty((0, 0)))
            return Checked(nothing, None, [rejection(place, *fault) for place in every])
        where = {name: column for column, name in enumerate(table.names)}
        faults: dict[int, tuple[str, str, object]] = {}
        if self.yes_no:
            table = _with_yes_no(table, [where[name] for name in self.targets], faults)
        X, Y, weights = (
            _checked_numbers(table, [where[name] for name in names], faults)
            for names in (features, self.targets, [WEIGHT] if WEIGHT in where else [])
        )
        examples = Examples(X, Y, weights[:, 0] if weights.size else None)
        for row in np.flatnonzero(weights < 0).tolist():
            faults.setdefault(row, ("a weight cannot be negative", WEIGHT, weights[row, 0]))
        if not faults and weights.all():
            return Checked(examples, places, [])
        places = np.arange(len(table)) if places is None else places
        kept = (weights != 0).all(axis=1)
        kept[list(faults)] = False
        rejections = [rejection(places[row], *fault) for row, fault in faults.items()]
        return Checked(examples[kept], places[kept], rejections)

    def _fault_in_names(self, names: Sequence[str], features: list[str]) -> tuple[str, str] | None:
        """Why no row with these columns can be learned, and the column at fault."""
        given, expected = set(names), {*features, *self.targets, WEIGHT}
        if len(given) < len(names):
            return "the field is named twice", next(n for n in names if names.count(n) > 1)
        unknown = [name for name in names if name not in expected]
        absent = [name for name in (*features, *self.targets) if name not in given]
        for name in unknown:
            if name.startswith("_"):
                return 'names that start with "_" are reserved' + suggestion(name, [WEIGHT]), name
            if not self.ignores_others:
                return "the model has no such column" + suggestion(name, absent or features), name
        for name in absent:
            others = unknown if self.features is not None else features
            return "the row lacks this column" + suggestion(name, others), name
        if self.features is None:
            if not 1 <= len(features) <= MAX_FEATURES:
                return f"a row needs 1 to {MAX_FEATURES} features, and has {len(features)}", ""
            for name in features:
                if not 1 <= len(name) <= MAX_NAME_LENGTH:
                    return f"a column's name has 1 to {MAX_NAME_LENGTH} characters", name
        return None


def _with_yes_no(
    table: Table, columns: list[int], faults: dict[int, tuple[str, str, object]]
) -> Table:
    numbers = np.hstack(table.blocks)
    for j in columns:
        if text := table.texts.get(j):
            meanings = [_YES_NO.get(label.strip().casefold(), np.nan) for label in text.labels]
            numbers[text.codes >= 0, j] = np.array(meanings)[text.codes[text.codes >= 0]]
        for row in np.flatnonzero((numbers[:, j] < 0) | (numbers[:, j] > 1)).tolist():
            faults.setdefault(row, ("expected yes, no, or 0 to 1", table.names[j], numbers[row, j]))
    return Table(table.names, [numbers], table.texts)


def _checked_numbers(
    table: Table, columns: list[int], faults: dict[int, tuple[str, str, object]]
) -> Array:
    """These columns, with the first fault of each row that has one noted in `faults`."""
    numbers = table.numbers(columns)
    flat = numbers.ravel(order="K")
    with np.errstate(all="ignore"):
        if flat @ flat <= MAX_MAGNITUDE**2:  # one quick pass, which any NaN or huge value fails
            return numbers
    bad = ~(np.abs(numbers) <= MAX_MAGNITUDE)
    for row in np.flatnonzero(bad.any(axis=1)).tolist():
        j = int(bad[row].argmax())
        faults.setdefault(row, _explain(table, row, columns[j], float(numbers[row, j])))
    return numbers


def _explain(table: Table, row: int, column: int, number: float) -> tuple[str, str, object]:
    name, text = table.names[column], table.texts.get(column)
    if text and text.codes[row] >= 0:
        return "expected a number", name, text.labels[text.codes[row]]
    if text and text.codes[row] == UNREADABLE:
        return "expected a number, not a list, an object or bytes that are not UTF-8", name, ""
    if np.isnan(number):
        return "the value is missing or NaN", name, ""
    return f"expected a finite number within ±{MAX_MAGNITUDE:g}", name, number
