"""Predictions from a published model, with rows read as they are for learning."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from thetastream.core.examples import Array, predict
from thetastream.core.losses import LOGISTIC, SQUARED, response
from thetastream.errors import InputError, NoDataError
from thetastream.schemas.documents import DIVERGED, UNTRAINED, Rejection, Snapshot
from thetastream.schemas.limits import MAX_MAGNITUDE
from thetastream.tables.columns import Column
from thetastream.tables.frames import as_rows, gather
from thetastream.tables.layout import Layout
from thetastream.tables.rules import Rules
from thetastream.tables.table import Places, Rows, Table, excerpt

_UNSEEN_NAMED = 5
_PLAIN_NUMBERS = frozenset({float, int})


@dataclass
class Features:
    X: Array  # of the rows that were not refused
    places: Places
    rejections: list[Rejection]
    notes: list[str]  # on levels that the model has not seen, and on a θ that is not fit to use


class Predictor:
    def __init__(self, snapshot: Snapshot) -> None:
        if not snapshot.theta:
            raise NoDataError(f'model "{snapshot.model}" has no data yet: push some rows first')
        self.version = snapshot.served_version
        suspect = () if snapshot.pinned else (DIVERGED, UNTRAINED)
        self._cautions = [each for each in snapshot.warnings if each.startswith(suspect)]
        self.targets = list(snapshot.theta)
        self.theta = np.array(list(snapshot.theta.values()))
        self._loss = LOGISTIC if snapshot.settings.loss == "logistic" else SQUARED
        self._layout = _layout_of(snapshot)
        self._uses_every_column = snapshot.settings.features is None and not snapshot.left_out
        numbers = [name for name in snapshot.inputs if name not in snapshot.levels]
        self._means = np.array([snapshot.means.get(name, np.nan) for name in numbers])

    def predict(self, X: Any) -> Array:
        """One value for each row, or with several targets one row of values."""
        predictions = self.apply(self.features_of(X))
        return predictions[:, 0] if len(self.targets) == 1 else predictions

    def predict_plain(self, record: Any) -> dict[str, float] | None:
        """The quick way for one row of numbers and known levels, spelt as the model has them.

        None for any other row, which then needs `check`.
        """
        numbers, indicators, thetas = self._plain
        try:
            x = [record[name] for name in numbers]
            lit = [slots[record[name]] for name, slots in indicators]
            is_plain = _PLAIN_NUMBERS.issuperset(map(type, x)) and sum(map(abs, x)) <= MAX_MAGNITUDE
        except (KeyError, TypeError, OverflowError):
            return None
        if not is_plain or type(record) is not dict or self._layout.rules.na or self._cautions:
            return None
        return {
            target: float(
                response(
                    self._loss, sum(map(mul, x, slopes), b) + sum([slopes[slot] for slot in lit])
                )
            )
            for target, b, slopes in thetas
        }

    @cached_property
    def _plain(
        self,
    ) -> tuple[list[str], list[tuple[str, dict[str, int]]], list[tuple[str, float, list[float]]]]:
        """The number columns; each text column's slot by level; and θ, with a last slope of 0."""
        columns = self._layout.columns
        slots = {slot: place for place, slot in enumerate(self._layout.slots)}
        indicators = [
            (column.name, {level: slots.get((j, n), -1) for n, level in enumerate(column.levels)})
            for j, column in enumerate(columns)
            if column.levels
        ]
        thetas = [
            (target, b, [*slopes, 0.0])
            for target, (b, *slopes) in zip(self.targets, self.theta.tolist(), strict=True)
        ]
        return [column.name for column in columns if not column.levels], indicators, thetas

    def by_target(self, predictions: Array) -> list[dict[str, float]]:
        rows = predictions.reshape(-1, len(self.targets)).tolist()
        return [dict(zip(self.targets, row, strict=True)) for row in rows]

    def apply(self, X: Array) -> Array:
        return np.asarray(response(self._loss, predict(self.theta, X)))

    def features_of(self, X: Any) -> Array:
        """The user's data as the model's features. A bad row fails, and an unseen level warns."""
        features = self.check_all(as_rows(self._gather(X)))
        for note in features.notes:
            warnings.warn(note, stacklevel=4)
        return features.X

    def records_of(self, X: Any) -> list[dict[str, Any]]:
        """The user's data as a record for each row."""
        data = self._gather(X)
        return data if isinstance(data, list) else data.records()

    def check_all(self, rows: Rows) -> Features:
        """As `check`, but any bad row fails."""
        features = self.check(rows)
        if features.rejections:
            raise InputError(str(features.rejections[0]))
        return features

    def check(self, rows: Rows) -> Features:
        layout = self._layout
        aligned, rejections = layout.check(rows)
        numbers, levels = layout.number_columns(aligned), layout.levels(aligned)
        if layout.rules.fills:
            numbers = np.where(np.isnan(numbers), self._means, numbers)
        X = layout.expand(numbers, {j: found.of_cells for j, found in levels.items()})
        notes = [
            _unseen(layout, j, [name for _, name in found.new])
            for j, found in levels.items()
            if found.new
        ]
        return Features(X, aligned.each_place(), rejections, self._cautions + notes)

    def _gather(self, X: Any) -> list[dict[str, Any]] | Table:
        return gather(X, features=self._layout.wanted.inputs, only_features=self._uses_every_column)


def _layout_of(snapshot: Snapshot) -> Layout:
    rules = replace(
        Rules.of(snapshot.settings, snapshot.settings), targets=[], features=snapshot.inputs
    )
    columns = [
        Column(name, "text", levels=snapshot.levels[name])
        if name in snapshot.levels
        else Column(name, early_mean=snapshot.means.get(name))
        for name in snapshot.inputs
    ]
    layout = Layout.of(rules, columns)
    indicators = {
        f"{column.name}={level}": (j, number)
        for j, column in enumerate(columns)
        for number, level in enumerate(column.levels)
    }
    layout.slots += [indicators[name] for name in snapshot.features[len(layout.slots) :]]
    return layout


def _unseen(layout: Layout, j: int, names: list[str]) -> str:
    column = layout.columns[j]
    shown = ", ".join(f'"{excerpt(name)}"' for name in names[:_UNSEEN_NAMED])
    more = f" and {len(names) - _UNSEEN_NAMED} more" if len(names) > _UNSEEN_NAMED else ""
    stand_in = "none of its levels" if (j, 0) in layout.slots else f'"{column.levels[0]}"'
    return f'column "{column.name}" has not seen {shown}{more}: predicted as for {stand_in}'
