"""Prediction intervals: they need the model's summary as well as its θ."""

from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array
from thetastream.errors import InputError
from thetastream.learning.dataset import Dataset
from thetastream.learning.report import inference
from thetastream.learning.rules import goal_of
from thetastream.schemas.documents import Snapshot
from thetastream.tables.prediction import Predictor


class Interval(NamedTuple):
    prediction: Array
    lower: Array
    upper: Array


class IntervalPredictor(Predictor):
    def __init__(self, snapshot: Snapshot, dataset: Dataset) -> None:
        super().__init__(snapshot)
        if snapshot.pinned:
            raise InputError("intervals need the latest θ, and a version is pinned")
        squared = snapshot.settings.loss == "squared"
        J = dataset.squared_cost(goal_of(snapshot.settings)) if squared else None
        self._theory = inference(dataset, self.theta, J)

    def interval(self, features: Array, level: float) -> Interval:
        """Where a new row's targets fall with probability `level`; a row for each one given."""
        if not 0 < level < 1:
            raise InputError(f"an interval's level lies between 0 and 1, such as 0.95; got {level}")
        centre, margins = self.apply(features), self._theory.margins(features, level)
        return Interval(centre, centre - margins, centre + margins)

    def predict_interval(self, X: object, level: float) -> Interval:
        bounds = np.array(self.interval(self.features_of(X), level))
        return Interval(*(bounds[..., 0] if len(self.targets) == 1 else bounds))
