"""Predictions from a published model, through its design."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thetastream.core.examples import Array, predict
from thetastream.core.lazy import cached_property
from thetastream.core.losses import LOSSES
from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.frames import as_records, as_rows, gather
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Places, Table
from thetastream.schemas.documents import Rejection, Snapshot
from thetastream.serving.formula import Formula

if TYPE_CHECKING:  # SciPy is slow to load
    from thetastream.core.inference import Margins


@dataclass
class Features:
    X: Array  # of the rows that were not refused
    places: Places
    rejections: list[Rejection]
    notes: list[str]  # on levels that the model has not seen, and on a θ that is not fit to use


class Interval(NamedTuple):
    prediction: Array
    lower: Array
    upper: Array


class Predictor:
    def __init__(self, model: Snapshot, margins: "Margins | None" = None) -> None:
        if not model.theta:
            raise NoDataError(f'model "{model.model}" has no data yet: push some rows first')
        self.version, self.targets = model.served_version, list(model.theta)
        self.theta = np.array(list(model.theta.values()))
        self.model, self._loss, self._margins = model, LOSSES[model.settings.loss], margins
        self._cautions = [] if model.pinned else model.warnings_of("diverged", "untrained")
        design = Design.of(
            model.design, replace(RowSpec.of(model.settings), targets=[], features=None, bounds={})
        )
        self._design = replace(design, terms=[term for term in design.terms if term.parts])
        self._uses_every_column = (
            model.settings.features is None and design.terms == self._design.terms
        )

    @cached_property
    def formula(self) -> Formula:
        return Formula.of(
            self.model.model, self.version, self._design, self.model.theta, self._loss
        )

    def predict(self, X: Any) -> Array:
        """One value for each row, or with several targets one row of values."""
        predictions = self.apply(self.features_of(X))
        return predictions[:, 0] if len(self.targets) == 1 else predictions

    def predict_interval(self, X: Any, level: float) -> Interval:
        bounds = np.array(self.interval(self.features_of(X), level))
        return Interval(*(bounds[..., 0] if len(self.targets) == 1 else bounds))

    def predict_plain(self, record: Any) -> dict[str, float] | None:
        """The quick way for one row, or None if it needs `check`."""
        sums = None if self._cautions or self._design.spec.na else self.formula.sums(record)
        return sums and {target: float(self._loss.link(h)) for target, h in sums.items()}

    def by_target(self, predictions: Array) -> list[dict[str, float]]:
        rows = predictions.reshape(-1, len(self.targets)).tolist()
        return [dict(zip(self.targets, row, strict=True)) for row in rows]

    def apply(self, X: Array) -> Array:
        return np.asarray(self._loss.link(predict(self.theta, X)))

    def interval(self, X: Array, level: float) -> Interval:
        """Where a new row's targets fall with probability `level`; a row for each one given."""
        if not 0 < level < 1:
            raise InputError(f"an interval's level lies between 0 and 1, such as 0.95; got {level}")
        assert self._margins
        centre, margins = self.apply(X), self._margins(X, level)
        return Interval(centre, centre - margins, centre + margins)

    def features_of(self, X: Any) -> Array:
        """The user's data as the model's features. A bad row fails, and an unseen level warns."""
        features = self.check_all(as_rows(self._gather(X)))
        for note in features.notes:
            warnings.warn(note, stacklevel=4)
        return features.X

    def records_of(self, X: Any) -> list[dict[str, Any]]:
        """The user's data as a record for each row."""
        return as_records(self._gather(X))

    def check_all(self, rows: Rows) -> Features:
        """As `check`, but any bad row fails."""
        features = self.check(rows)
        if features.rejections:
            raise InputError(str(features.rejections[0]))
        return features

    def check(self, rows: Rows) -> Features:
        usable, refusals = self._design.check(rows)
        X, notes = self._design.encode(usable)
        return Features(X, usable.places, rows.origins.locate(refusals), self._cautions + notes)

    def _gather(self, X: Any) -> list[dict[str, Any]] | Table:
        return gather(X, features=self._design.columns, only_features=self._uses_every_column)
