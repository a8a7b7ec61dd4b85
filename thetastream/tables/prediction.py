"""Predictions from a published model, with rows checked as they are for learning."""

from dataclasses import replace
from typing import Any

import numpy as np

from thetastream.core.examples import Array, predict
from thetastream.core.losses import LOGISTIC, SQUARED, response
from thetastream.errors import InputError, NoDataError
from thetastream.schemas.documents import Rejection, Snapshot
from thetastream.tables.frames import as_rows, gather
from thetastream.tables.layout import Checked, Layout
from thetastream.tables.table import WEIGHT, Rows, Table


class Predictor:
    def __init__(self, snapshot: Snapshot) -> None:
        if not snapshot.rows or not snapshot.theta:
            raise NoDataError(f'model "{snapshot.model}" has no data yet: push some rows first')
        self.targets = list(snapshot.theta)
        self.theta = np.array(list(snapshot.theta.values()))
        self._loss = LOGISTIC if snapshot.settings.loss == "logistic" else SQUARED
        self._features = snapshot.features
        self._layout = Layout([], snapshot.features, ignores_others=True)

    def predict(self, X: Any) -> Array:
        """One value for each row, or with several targets one row of values."""
        predictions = self.apply(self.features_of(X))
        return predictions[:, 0] if len(self.targets) == 1 else predictions

    def predict_rows(self, rows: Rows) -> tuple[Array, list[Rejection]]:
        """A row of predictions for each row given; those that were refused are NaN."""
        checked = self.check(rows)
        predictions = np.full((rows.count, len(self.targets)), np.nan)
        predictions[slice(None) if checked.places is None else checked.places] = self.apply(
            checked.examples.X
        )
        return predictions, checked.rejections

    def apply(self, features: Array) -> Array:
        return np.asarray(response(self._loss, predict(self.theta, features)))

    def features_of(self, X: Any) -> Array:
        """The user's data as the model's features. Any bad row fails."""
        checked = self.check(as_rows(gather(X, features=self._features)))
        if checked.rejections:
            raise InputError(str(checked.rejections[0]))
        return checked.examples.X

    def check(self, rows: Rows) -> Checked:
        parts = [(_unweighted(table), places) for table, places in rows.parts]
        return self._layout.check(replace(rows, parts=parts))


def _unweighted(table: Table) -> Table:
    """A weight says how much to learn from a row, and has no bearing on its prediction."""
    return replace(table, names=tuple("" if name == WEIGHT else name for name in table.names))
