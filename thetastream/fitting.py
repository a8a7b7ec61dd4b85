"""`fit`: the worker's learning and training, on data at hand, with no Redis."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from pydantic import Field, PrivateAttr

from thetastream.core.examples import Array
from thetastream.core.parallel import own_threads
from thetastream.design.remedies import remedies
from thetastream.errors import InputError
from thetastream.ingest.frames import as_frame, as_rows, coded_columns, gather, target_names
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Table
from thetastream.model import report
from thetastream.model.commands import run_training
from thetastream.model.dataset import Dataset
from thetastream.model.learning import new_learner
from thetastream.model.state import Model
from thetastream.model.training import Found, needs_rows
from thetastream.pictures.sampler import Sampler
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import FAILED, Rejection, Reply, Result, Unsent
from thetastream.schemas.options import DataOptions, ObjectiveOptions, Settings, Training
from thetastream.serving.predictor import Interval, Predictor

_KEPT_REJECTIONS = 1000
_FEW_ROWS = 1000  # too few to share among threads
_PROGRESS_SECONDS = 0.1


class FitOptions(Training, DataOptions):
    pass


class Fit(Result):
    """What `train` would reply, with the first rejections."""

    rejections: list[Rejection] = Field(default_factory=list)
    _dataset: Dataset = PrivateAttr()
    _sampler: Sampler = PrivateAttr()

    def predict(self, X: Any) -> Array:
        return Predictor(self._succeeded()).predict(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> Interval:
        margins = report.margins_of(self._succeeded(), self._dataset)
        return Predictor(self, margins).predict_interval(X, level)

    def scene(self) -> Scene:
        """What pictures of this run are drawn from."""
        return Scene.of(self._dataset, self.settings, self._sampler)

    def _succeeded(self) -> "Fit":
        if self.status in FAILED:
            raise InputError(f"this fit found no θ to predict with: {self.message}")
        return self


def fit(X: Any, y: Any = None, weights: Any = None, **options: Any) -> Fit:
    """Learn θ from arrays, a data frame, a dict or a list of dicts.

    Takes the options of `train`, and those of `configure` that say what the rows mean. Without
    `y`, the targets are columns of `X`.
    """
    X, y = as_frame(X), as_frame(y)
    if y is not None and "targets" not in options:
        options["targets"] = target_names(y, X)
    try:
        settings = FitOptions.parse({"categorical": coded_columns(X)} | options)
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
        return _Fitting(FitOptions.parse(options), on_progress).run(_numbered(tables))


def _numbered(tables: Iterable[Table]) -> Iterator[Rows]:
    earlier = 0
    for table in tables:
        yield Rows.of(table, earlier)
        earlier += len(table)


class _Fitting:
    """A model in manual mode that is given the rows and then trained."""

    def __init__(
        self, options: FitOptions, on_progress: Callable[[Result], None] | None = None
    ) -> None:
        for name, value in (("half_life", options.half_life), ("window", options.window)):
            if isinstance(value, str) and not getattr(options, "time", None):
                raise InputError(
                    f"{name}={value} is a duration, and these rows have no times; "
                    "name their column with time, or give a number of rows"
                )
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
        for rows in source:
            self._model = self._model.learning_each(rows, self._keep_first)
            self._sampler.add(self._model.learner.dataset, rows)
            self._buffer += [rows] * needs_rows(self._options)
        if not self._model.learner.dataset.rows:
            why = f"every row was rejected; {self._rejections[0]}" if self._rejections else None
            run = self.result(Reply(status="no_data"))
            advice = remedies(run, 0, run.rejected_by_reason, "{}={!r}")
            run.message = "; ".join([why or "there are no rows", *advice])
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
        run._dataset, run._sampler = self._model.learner.dataset, self._sampler
        return run

    def _keep_first(self, refused: list[Rejection]) -> None:
        self._rejections += refused[: _KEPT_REJECTIONS - len(self._rejections)]

    def _carry_on(self, progress: Callable[[], Unsent]) -> bool:
        if self._on_progress and time.monotonic() > self._due:
            self._on_progress(Result.of(*progress()))
            self._due = time.monotonic() + _PROGRESS_SECONDS
        return True
