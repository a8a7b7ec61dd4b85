"""Predictions from a published model, with rows checked as they are for learning."""

from dataclasses import replace
from typing import Any

import numpy as np

from thetastream.core.examples import Array, predict
from thetastream.errors import InputError, NoDataError
from thetastream.schemas.documents import Rejection, Snapshot
from thetastream.tables.frames import as_rows, gather
from thetastream.tables.layout import Layout
from thetastream.tables.table import WEIGHT, Rows, Table


class Predictor:
    def __init__(self, snapshot: Snapshot) -> None:
        if not snapshot.rows or not snapshot.theta:
            raise NoDataError(f'model "{snapshot.model}" has no data yet: push some rows first')
        self.targets = list(snapshot.theta)
        self._theta = np.array(list(snapshot.theta.values()))
        self._features = snapshot.features
        self._layout = Layout([], snapshot.features, ignores_others=True)

    def predict(self, X: Any) -> Array:
        """One value for each row, or with several targets one row of values. Any bad row fails."""
        predictions, rejections = self.predict_rows(as_rows(gather(X, features=self._features)))
        if rejections:
            raise InputError(str(rejections[0]))
        return predictions[:, 0] if len(self.targets) == 1 else predictions

    def predict_rows(self, rows: Rows) -> tuple[Array, list[Rejection]]:
        """A row of predictions for each row given; those that were refused are NaN."""
        parts = [(_unweighted(table), places) for table, places in rows.parts]
        checked = self._layout.check(replace(rows, parts=parts))
        predictions = np.full((rows.count, len(self.targets)), np.nan)
        places = slice(None) if checked.places is None else checked.places
        predictions[places] = predict(self._theta, checked.examples.X)
        return predictions, checked.rejections


def _unweighted(table: Table) -> Table:
    """A weight says how much to learn from a row, and has no bearing on its prediction."""
    return replace(table, names=tuple("" if name == WEIGHT else name for name in table.names))
