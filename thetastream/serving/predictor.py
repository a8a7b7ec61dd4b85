"""Predictions from a published model, through its design."""

import math
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from thetastream.core.examples import Array, predict
from thetastream.core.lazy import cached_property
from thetastream.core.losses import LOSSES
from thetastream.core.recent_errors import KEPT, RecentErrors, margins_among, rank_at
from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.frames import as_records, as_rows, gather
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Table
from thetastream.schemas.documents import Snapshot
from thetastream.serving.features import Explanation, Features, Forecast, Interval
from thetastream.serving.formula import Formula

if TYPE_CHECKING:  # SciPy is slow to load
    from thetastream.core.inference import Margins
    from thetastream.serving.forecasting import Forecaster

_CELLS_AT_ONCE = 2**22  # a formula makes far more features than there are columns


class Predictor:
    def __init__(self, model: Snapshot, margins: "Margins | RecentErrors | None" = None) -> None:
        if not model.theta:
            raise NoDataError(f'model "{model.model}" has no data yet: push some rows first')
        self.version, self.targets = model.served_version, list(model.theta)
        self.theta = np.array(list(model.theta.values()))
        self.model, self._loss, self._margins = model, LOSSES[model.settings.loss], margins
        spec = RowSpec.of(model.settings)
        self._cautions = [] if model.pinned else model.warnings_of("diverged", "untrained")
        design = Design.of(model.design, replace(spec, targets=[], features=None, bounds={}))
        self._design = design.for_predicting
        self.has_lags = design.has_lags
        self._uses_every_column = spec.wants_every_column and design.columns == self._design.columns

    @cached_property
    def formula(self) -> Formula:
        return Formula.of(
            self.model.model, self.version, self._design, self.model.theta, self._loss
        )

    def predict(self, X: Any) -> Array:
        """One value for each row, or with several targets one row of values."""
        rows, size = as_rows(self._gather(X)), _CELLS_AT_ONCE // self.theta.shape[1]
        is_bulky = self._forecaster and not self.has_lags and len(rows) > size
        pieces = rows.slices(size) if is_bulky else [rows]
        return self._shaped(np.concatenate([self.apply(self._noted(each).X) for each in pieces]))

    def predict_interval(self, X: Any, level: float) -> Interval:
        return Interval(*map(self._shaped, self.interval(self.features_of(X), level)))

    def forecast(self, steps: int, level: float | None = None) -> Forecast:
        """The series' next times. It has bounds if a level is given."""
        if not (self._forecaster and (self.model.settings.time or self.has_lags)):
            raise InputError("a forecast needs terms and time: configure time, and terms=auto")
        times, features = self._forecaster.next_features(steps)
        if level is None:
            return Forecast(times, self._shaped(self.apply(features.X)), None, None)
        return Forecast(times, *map(self._shaped, self.interval(features, level)))

    def explain(self, X: Any) -> Explanation:
        base, terms = self.parts(self.features_of(X).X)
        return Explanation(self._shaped(base), {k: self._shaped(v) for k, v in terms.items()})

    def parts(self, X: Array) -> Explanation:
        """With a column for each target."""
        base, terms = np.tile(self.theta[:, 0], (len(X), 1)), {}
        effects = [self.model.effects.get(target, {}) for target in self.targets]
        for name, places in self._design.groups.items():
            usual = np.array([each[name].mean if name in each else 0.0 for each in effects])
            base, terms[name] = base + usual, X[:, places] @ self.theta[:, 1 + places].T - usual
        return Explanation(base, terms)

    def predict_plain(self, record: Any) -> dict[str, float] | None:
        """The quick way for one row, or None if it needs `check`."""
        is_plain = not (self._cautions or self._design.spec.na or self._forecaster)
        sums = self.formula.sums(record) if is_plain else None
        return sums and {target: float(self._loss.link(h)) for target, h in sums.items()}

    def by_target(self, predictions: Array) -> list[dict[str, float]]:
        rows = predictions.reshape(-1, len(self.targets)).tolist()
        return [dict(zip(self.targets, row, strict=True)) for row in rows]

    def apply(self, X: Array) -> Array:
        return np.asarray(self._loss.link(predict(self.theta, X)))

    def interval(self, features: Features, level: float) -> Interval:
        """Where a new row's targets fall with probability `level`; a row for each one given."""
        if not 0 < level < 1:
            raise InputError(f"an interval's level lies between 0 and 1, such as 0.95; got {level}")
        centre, margins = self.apply(features.X), self._margins_for(features, level)
        return Interval(centre, centre - margins, centre + margins)

    def features_of(self, X: Any) -> Features:
        """The user's data as the model's features. A bad row fails, and an unseen level warns."""
        return self._noted(as_rows(self._gather(X)))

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
        if self._forecaster and self.has_lags:
            features, unlagged = self._forecaster.features(usable)
        else:
            X, notes = self._design.encode(usable)
            features, unlagged = Features(X, usable.places, [], notes), []
        features.rejections = rows.origins.locate(refusals + unlagged)
        features.notes = self._cautions + features.notes
        return features

    @cached_property
    def _forecaster(self) -> "Forecaster | None":
        if self._design.formula is None:
            return None
        from thetastream.serving.forecasting import Forecaster  # plain models do without it

        return Forecaster(cast(Any, self._design), self.apply)

    def _margins_for(self, features: Features, level: float) -> Array:
        assert self._margins
        if not isinstance(self._margins, RecentErrors):
            return self._margins(features.X, level)
        if rank_at(level, count := len(errors := self._margins.latest)) >= count:
            needed = f"needs the errors of {math.ceil(level / (1 - level) - 1e-9):,} rows"
            raise InputError(
                f"a {100 * level:g}% interval {needed}, each predicted before it was learned; "
                f"the model has {count}, and keeps {KEPT}"
            )
        return (features.margins or margins_among)(errors, level)

    def _noted(self, rows: Rows) -> Features:
        features = self.check_all(rows)
        for note in features.notes:
            warnings.warn(note, stacklevel=5)
        return features

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if len(self.targets) == 1 else values

    def _gather(self, X: Any) -> list[dict[str, Any]] | Table:
        return gather(X, features=self._design.columns, only_features=self._uses_every_column)
