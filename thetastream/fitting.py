"""`fit`: the worker's learning and training, on data at hand, with no Redis."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
from pydantic import Field, PrivateAttr

from thetastream.core.examples import Array
from thetastream.core.parallel import own_threads
from thetastream.core.recent_errors import KEPT
from thetastream.design.remedies import remedies
from thetastream.errors import InputError
from thetastream.ingest.frames import as_frame, as_rows, coded_columns, gather, target_names
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Table
from thetastream.model import report
from thetastream.model.commands import run_training
from thetastream.model.learner import Learner
from thetastream.model.learning import new_learner
from thetastream.model.state import Model
from thetastream.model.training import Found, needs_rows
from thetastream.pictures.sampler import Sampler
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import FAILED, Rejection, Reply, Result, Snapshot, Unsent
from thetastream.schemas.options import DataOptions, ObjectiveOptions, Settings, Training
from thetastream.serving.features import Explanation, Forecast, Interval
from thetastream.serving.predictor import Predictor

KEPT_REJECTIONS = 1000
_FEW_ROWS = 1000  # too few to share among threads
_PROGRESS_SECONDS = 0.1


class FitOptions(Training, DataOptions):
    pass


class Fit(Result):
    """What `train` would reply, with the first rejections."""

    rejections: list[Rejection] = Field(default_factory=list)
    _learner: Learner = PrivateAttr()
    _sampler: Sampler = PrivateAttr()

    def predict(self, X: Any) -> Array:
        return self.predictor().predict(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> Interval:
        return self.predictor(with_intervals=True).predict_interval(X, level)

    def forecast(self, steps: int, level: float | None = 0.95) -> Forecast:
        return self.predictor(with_intervals=bool(level)).forecast(steps, level)

    def explain(self, X: Any) -> Explanation:
        return self.predictor().explain(X)

    def predictor(self, with_intervals: bool = False) -> Predictor:
        if self.status in FAILED:
            raise InputError(f"this fit found no θ to predict with: {self.message}")
        return Predictor(self, report.margins_of(self, self._learner) if with_intervals else None)

    def scene(self) -> Scene:
        """What pictures of this run are drawn from."""
        return Scene.of(self._learner.dataset, self.settings, self._sampler)


def fit(X: Any, y: Any = None, weights: Any = None, **options: Any) -> Fit:
    """Learn θ from arrays, a data frame, a dict or a list of dicts.

    Takes the options of `train`, and those of `configure` that say what the rows mean. Without
    `y`, the targets are columns of `X`.
    """
    X, y, options = with_meaning(X, y, options)
    try:
        settings = FitOptions.parse(options)
        fitting = _Fitting(settings)
    except InputError as error:
        return _Fitting(FitOptions()).result(Reply(status="invalid", message=str(error)))
    rows = as_rows(gather(X, y, weights, targets=settings.targets))
    with own_threads() if len(rows) > _FEW_ROWS else nullcontext():
        return fitting.run([rows])


def fit_tables(
    tables: Iterable[Table],
    options: Mapping[str, Any],
    on_progress: Callable[[Result], None] | None = None,
) -> Fit:
    """`fit` for data that comes a table at a time. Batch descent holds only one in memory."""
    with own_threads():
        return _Fitting(FitOptions.parse(options), on_progress).run(numbered(tables))


def with_meaning(X: Any, y: Any, options: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """With what the data itself says of its targets and codes, where the options do not."""
    X, y = as_frame(X), as_frame(y)
    if y is not None and "targets" not in options:
        options = options | {"targets": target_names(y, X)}
    return X, y, {"categorical": coded_columns(X)} | options


def numbered(tables: Iterable[Table]) -> Iterator[Rows]:
    earlier = 0
    for table in tables:
        yield Rows.of(table, earlier)
        earlier += len(table)


def check_durations(options: DataOptions) -> None:
    for name, value in (("half_life", options.half_life), ("window", options.window)):
        if isinstance(value, str) and not options.time:
            raise InputError(
                f"{name}={value} is a duration, and these rows have no times; "
                "name their column with time, or give a number of rows"
            )


def no_rows(model: Snapshot, rejections: list[Rejection]) -> str:
    """Why none was learned, and what to do."""
    why = f"every row was rejected; {rejections[0]}" if rejections else "there are no rows"
    advice = remedies(model, 0, model.rejected_by_reason, "{}={!r}")
    return "; ".join([*(model.warnings_of("late_rows", "no_lags") or [why]), *advice])


def _with_last_apart(source: Iterable[Rows]) -> Iterator[tuple[Rows, bool]]:
    """A series' last rows are predicted before they are learned, so that it has intervals."""
    waiting: deque[Rows] = deque()
    for rows in source:
        waiting.append(rows)
        while sum(map(len, waiting)) - len(waiting[0]) >= 2 * KEPT:
            yield waiting.popleft(), False
    left = sum(map(len, waiting))
    tested = min(KEPT, left // 3)
    for rows in waiting:
        cut, left = max(0, left - tested), left - len(rows)
        pieces = (rows.between(0, cut), False), (rows.between(cut, np.inf), True)
        yield from (each for each in pieces if each[0])


class _Fitting:
    """A model in manual mode that is given the rows and then trained."""

    def __init__(
        self, options: FitOptions, on_progress: Callable[[Result], None] | None = None
    ) -> None:
        check_durations(options)
        shared = options.model_dump(
            include={*ObjectiveOptions.model_fields, *DataOptions.model_fields}
        )
        self._model = Model(
            "fit", new_learner(Settings.parse({"mode": "manual", **shared})), version=1
        )
        self._options, self._on_progress, self._due = options, on_progress, 0.0
        self._sampler = Sampler()
        self._buffer: list[Rows] = []
        self._rejections: list[Rejection] = []

    def run(self, source: Iterable[Rows]) -> Fit:
        is_series = self._model.learner.errors is not None
        for rows, is_tested in (
            _with_last_apart(source) if is_series else zip(source, repeat(False))
        ):
            if is_tested:
                self._serve_least_squares()
            self._model = self._model.learning_each(rows, self._keep_first)
            self._sampler.add(self._model.learner.dataset, rows)
            self._buffer += [rows] * needs_rows(self._options)
        if not self._model.learner.dataset.rows:
            run = self.result(Reply(status="no_data"))
            run.message = no_rows(run, self._rejections)
            return run
        try:
            self._due = time.monotonic() + _PROGRESS_SECONDS
            return self.result(
                *run_training(self._model, self._options, self._buffer, self._carry_on)
            )
        except InputError as error:
            return self.result(Reply(status="invalid", message=str(error)))

    def result(self, reply: Reply, found: Found | None = None) -> Fit:
        run = Fit.of(report.describe(self._model, found), reply)
        # A reason that a later verdict on its column withdrew is no longer counted.
        counted = {each.example.kind for each in run.rejected_by_reason}
        is_whole = len(self._rejections) <= run.rejected
        run.rejections = [each for each in self._rejections if is_whole or each.kind in counted]
        run.command = "train"
        run._learner, run._sampler = replace(self._model.learner, held=[]), self._sampler
        return run

    def _serve_least_squares(self) -> None:
        if J := self._model.learner.dataset.squared_cost(self._model.learner.objective):
            self._model = self._model.serving(J.minimum)

    def _keep_first(self, refused: list[Rejection]) -> None:
        self._rejections += refused[: KEPT_REJECTIONS - len(self._rejections)]

    def _carry_on(self, progress: Callable[[], Unsent]) -> bool:
        if self._on_progress and time.monotonic() > self._due:
            self._on_progress(Result.of(*progress()))
            self._due = time.monotonic() + _PROGRESS_SECONDS
        return True
