"""A model's columns, and how rows under them become examples or rejections."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.schemas.documents import Rejection
from thetastream.schemas.limits import MAX_CATEGORICAL_LEVELS, MAX_FEATURES, MAX_LEVELS
from thetastream.tables.alignment import Aligned, align
from thetastream.tables.columns import Column, Levels
from thetastream.tables.faults import Faults, find_faults
from thetastream.tables.header import Wanted
from thetastream.tables.rules import Rules
from thetastream.tables.table import Places, Rows, rejection

Slot = tuple[int, int]  # a feature: its column, and its level or NUMBER
NUMBER = -1

_EXPANDED_CELLS = 2**21  # indicators are made for this many cells at a time


@dataclass
class Layout:
    """The features are the number columns, and then an indicator for each level as it arrives.

    A text column's first level has no indicator: the intercept stands for it.
    """

    rules: Rules
    columns: list[Column]
    slots: list[Slot] = field(default_factory=list)

    @classmethod
    def of(cls, rules: Rules, columns: list[Column]) -> "Layout":
        slots = [(j, NUMBER) for j, column in enumerate(columns) if column.kind == "number"]
        return cls(rules, columns, slots)

    @property
    def features(self) -> list[str]:
        return [
            column.name if level == NUMBER else f"{column.name}={column.levels[level]}"
            for j, level in self.slots
            for column in [self.columns[j]]
        ]

    @property
    def has_levels(self) -> bool:
        return any(column.levels for column in self.columns)

    @cached_property
    def wanted(self) -> Wanted:
        rules, names = self.rules, tuple(column.name for column in self.columns)
        optional = (c.name for c in self.columns if rules.fills or c.kind == "left out")
        return Wanted(names, tuple(rules.targets), frozenset(optional), rules.features is not None)

    def check(self, rows: Rows) -> tuple[Aligned, list[Rejection]]:
        """The usable rows and the rejections, both in the order of arrival."""
        aligned, rejections = align(rows, self.wanted)
        aligned = self.rules.interpret(aligned)
        kinds = [column.kind for column in self.columns]
        faults = find_faults(aligned, self.wanted.inputs, kinds, self.rules)
        aligned = _without(aligned, faults, rejections)
        if self.rules.fills:
            aligned = _without(aligned, self._gaps_with_no_mean(aligned), rejections)
        for j in range(len(self.columns)) if self.rules.categorical else ():
            aligned = _without(aligned, self._levels_past_limit(aligned, j), rejections)
        rejections.sort(key=lambda refusal: refusal.row)
        return aligned, list(map(rows.locate, rejections))

    def examples(self, rows: Aligned, stepwise: bool = False) -> Iterator[Examples]:
        """Checked rows as features, learning their levels and means. `slots` fits each piece.

        If `stepwise`, a feature exists from the row that brings it, however the rows were read.
        """
        numbers, levels = self._numbers(rows), self.levels(rows)
        arrivals = sorted((row, j, name) for j, found in levels.items() for row, name in found.new)
        for j, found in () if stepwise else levels.items():
            if len(self.columns[j].levels) + len(found.new) > self._level_limit(j):
                self._crowd_out(j)
        start = 0
        for row, j, name in arrivals:
            if stepwise and self.columns[j].kind == "text":
                yield from self._pieces(rows, numbers, levels, start, row)
                start = row
            self.add_level(j, name)
        yield from self._pieces(rows, numbers, levels, start, len(rows))
        for j, found in levels.items():
            self.columns[j].note_spellings(found.spellings)

    def keep_columns(self, names: list[str]) -> list[int]:
        """Drop the other columns. Returns the former place of each feature that is left."""
        kept = [j for j, column in enumerate(self.columns) if column.name in names]
        renumbered = {j: place for place, j in enumerate(kept)}
        sources = [place for place, (j, _) in enumerate(self.slots) if j in renumbered]
        self.slots = [(renumbered[j], level) for j, level in self.slots if j in renumbered]
        self.columns = [self.columns[j] for j in kept]
        self.rules = replace(self.rules, features=names)
        self.__dict__.pop("wanted", None)
        return sources

    def features_of(self, rows: Aligned) -> Array:
        """Checked rows as the features that there are now."""
        cells = {j: found.of_cells for j, found in self.levels(rows).items()}
        return self.expand(self._numbers(rows), cells)

    def levels(self, rows: Aligned) -> dict[int, Levels]:
        return {
            j: column.number_levels(rows.inputs[:, j], rows.texts.get(j))
            for j, column in enumerate(self.columns)
            if column.kind == "text"
        }

    def number_columns(self, rows: Aligned) -> Array:
        chosen = [j for j, level in self.slots if level == NUMBER]
        return rows.inputs if len(chosen) == len(self.columns) else rows.inputs[:, chosen]

    def expand(self, numbers: Array, levels: dict[int, Places]) -> Array:
        """The numbers, then the indicators. A level that has no slot sets none."""
        if numbers.shape[1] == len(self.slots):
            return numbers
        X = np.zeros((len(numbers), len(self.slots)))
        X[:, : numbers.shape[1]] = numbers
        owners, slot_levels = np.array(self.slots).T
        for j, cells in levels.items():
            slot_of = np.full(max(len(self.columns[j].levels), int(cells.max(initial=0)) + 1), -1)
            slot_of[slot_levels[owners == j]] = np.flatnonzero(owners == j)
            chosen = slot_of[cells]
            X[chosen >= 0, chosen[chosen >= 0]] = 1.0
        return X

    def _numbers(self, rows: Aligned) -> Array:
        if not self.rules.fills:
            return self.number_columns(rows)
        filled = [
            c.filled(rows.inputs[:, j]) for j, c in enumerate(self.columns) if c.kind == "number"
        ]
        return np.array(filled).reshape(len(filled), len(rows)).T

    def _pieces(
        self, rows: Aligned, numbers: Array, levels: dict[int, Levels], start: int, end: int
    ) -> Iterator[Examples]:
        size = max(1000, _EXPANDED_CELLS // (len(self.slots) + 1)) if levels else end - start
        for first in range(start, end, max(1, size)):
            piece = slice(first, min(first + size, end))
            cells = {j: found.of_cells[piece] for j, found in levels.items()}
            weights = None if rows.weights is None else rows.weights[piece]
            yield Examples(self.expand(numbers[piece], cells), rows.targets[piece], weights)

    def add_level(self, j: int, name: str) -> None:
        column = self.columns[j]
        if column.kind != "text":
            return
        if len(column.levels) >= self._level_limit(j) or len(self.slots) >= MAX_FEATURES:
            self._crowd_out(j)
            return
        # With no intercept to stand for it, one first level needs an indicator.
        if column.levels or not (self.rules.intercept or self.has_levels):
            self.slots.append((j, len(column.levels)))
        column.levels.append(name)

    def _level_limit(self, j: int) -> int:
        declared = self.rules.is_categorical(self.columns[j].name)
        return MAX_CATEGORICAL_LEVELS if declared else MAX_LEVELS

    def _crowd_out(self, j: int) -> None:
        note = f"too many levels (over {MAX_LEVELS}, or {MAX_FEATURES} features in all)"
        self.columns[j] = Column(self.columns[j].name, "crowded", note)
        self.slots = [slot for slot in self.slots if slot[0] != j]

    def _gaps_with_no_mean(self, rows: Aligned) -> Faults:
        """A refused row gives no column a mean, so the first to pass has all that lack one."""
        lacking = [j for j, c in enumerate(self.columns) if c.kind == "number" and c.mean is None]
        gaps, reason = np.isnan(rows.inputs[:, lacking]), "the value is missing, with no mean yet"
        return {
            row: (reason, self.columns[lacking[gaps[row].argmax()]].name, "")
            for row in np.flatnonzero(gaps.any(axis=1).cumprod()).tolist()
        }

    def _levels_past_limit(self, rows: Aligned, j: int) -> Faults:
        column, rules = self.columns[j], self.rules
        if not (column.kind == "text" and rules.is_categorical(column.name) and rules.targets):
            return {}
        cells = column.number_levels(rows.inputs[:, j], rows.texts.get(j)).of_cells
        fault = f"a categorical column has at most {MAX_CATEGORICAL_LEVELS} levels", column.name, ""
        return dict.fromkeys(np.flatnonzero(cells >= MAX_CATEGORICAL_LEVELS).tolist(), fault)


def _without(rows: Aligned, faults: Faults, rejections: list[Rejection]) -> Aligned:
    """Leave out the rows at fault, adding their rejections, and those of no weight."""
    if not faults and (rows.weights is None or rows.weights.all()):
        return rows
    kept = np.ones(len(rows), bool) if rows.weights is None else rows.weights != 0
    kept[list(faults)] = False
    places = rows.each_place()
    rejections += (rejection(places[row], *fault) for row, fault in faults.items())
    return rows.only(kept)
