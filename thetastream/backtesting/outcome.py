"""What a backtest found."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.times import Times
from thetastream.ingest.table import Mask, Places
from thetastream.schemas.documents import Rejection, Snapshot

MODEL = "the model"


class Score(NamedTuple):
    mae: float
    rmse: float


@dataclass(frozen=True)
class Backtest:
    """An array has a row for each usable one, and a column for each target. NaN is no answer."""

    model: Snapshot  # after the last row
    rejections: list[Rejection]  # the first 1,000
    rows: Places  # each one's number in the data, from 1
    times: Times | None
    actual: Array
    predictions: Array
    margins: Array  # half the width of each interval, from the errors known by then
    level: float
    baselines: dict[str, Array]

    def scored(self, last: int | None = None) -> Mask:
        """The rows that the model and every baseline answered: all, or among the last so many."""
        answers = [self.predictions, *self.baselines.values()]
        scored = np.asarray(~np.isnan(answers).any(axis=(0, 2)))
        scored[: -(last or len(scored))] = False
        return scored

    def scores(self, last: int | None = None) -> dict[str, Score]:
        """The model's and each baseline's, on the same rows, and averaged over the targets."""
        if not (scored := self.scored(last)).any():
            return {}
        answers = {MODEL: self.predictions} | self.baselines
        errors = {name: (each - self.actual)[scored] for name, each in answers.items()}
        return {
            name: Score(float(np.abs(each).mean()), float(np.sqrt((each**2).mean())))
            for name, each in errors.items()
        }

    def coverage(self, last: int | None = None) -> float | None:
        """How often a target fell within its interval."""
        had_one = self.scored(last) & ~np.isnan(self.margins).any(axis=1)
        inside = (np.abs(self.predictions - self.actual) <= self.margins)[had_one]
        return float(inside.mean()) if inside.size else None
