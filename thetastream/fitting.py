"""`fit`: the worker's training, on data at hand, with no Redis."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
from pydantic import Field, PrivateAttr

from thetastream.core.examples import Array
from thetastream.core.parallel import own_threads
from thetastream.errors import InputError
from thetastream.learning.dataset import Dataset
from thetastream.learning.intervals import Interval, IntervalPredictor
from thetastream.learning.pictures import Sampler, Scene
from thetastream.learning.report import describe_dataset
from thetastream.learning.training import Outcome, Trainer, needs_rows
from thetastream.schemas.documents import FAILED, Metrics, Rejection, Result
from thetastream.schemas.options import Dataset as DatasetOptions
from thetastream.schemas.options import Objective, Settings, Training
from thetastream.tables.alignment import Aligned
from thetastream.tables.frames import as_rows, coded_columns, gather, target_names
from thetastream.tables.prediction import Predictor
from thetastream.tables.table import Rows, Table

_KEPT_REJECTIONS = 1000
_ROWS_TO_FIND_COLUMNS = 1_000_000
_PROGRESS_SECONDS = 0.1


class FitOptions(Training, DatasetOptions):
    pass


class Fit(Result):
    """What `train` would reply, with the first rejections."""

    rejections: list[Rejection] = Field(default_factory=list)
    _dataset: Dataset = PrivateAttr()
    _sampler: Sampler = PrivateAttr(default_factory=Sampler)

    def predict(self, X: Any) -> Array:
        return Predictor(self._succeeded()).predict(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> Interval:
        return IntervalPredictor(self._succeeded(), self._dataset).predict_interval(X, level)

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
    if y is not None and "targets" not in options:
        options["targets"] = target_names(y)
    try:
        settings = FitOptions.parse({"categorical": coded_columns(X)} | options)
    except InputError as error:
        refused = Outcome({"status": "invalid", "message": str(error)})
        return _report(Dataset.empty(FitOptions(), FitOptions()), FitOptions(), refused, [])
    return _fit([as_rows(gather(X, y, weights, targets=settings.targets))], settings, None)


def fit_tables(
    tables: Iterable[Table],
    options: Mapping[str, Any],
    on_progress: Callable[[Result], None] | None = None,
) -> Fit:
    """`fit` for data that comes a table at a time. Batch descent holds only one in memory."""
    return _fit(_numbered(tables), FitOptions.parse(options), on_progress)


def _numbered(tables: Iterable[Table]) -> Iterator[Rows]:
    earlier = 0
    for table in tables:
        yield Rows.of(table, earlier)
        earlier += len(table)


def _read(
    source: Iterator[Rows], options: FitOptions
) -> tuple[Dataset, list[Aligned | None], Sampler, list[Rejection]]:
    """The dataset, its rows if the run will need them, a sample, and the first rejections."""
    trial, heard = Dataset.empty(options, options).trial, []
    while trial.is_open and (rows := next(source, None)):
        trial.hear(rows)
        heard.append(rows)
        if trial.names is None and sum(each.count for each in heard) > _ROWS_TO_FIND_COLUMNS:
            break
    dataset, kept = Dataset.empty(options, options, trial), []
    sampler = Sampler(dataset.reach)
    rejections: list[Rejection] = []
    for rows in chain(heard, source):
        usable, refused = dataset.check(rows)
        rejections += refused[: _KEPT_REJECTIONS - len(rejections)]
        for examples, _ in dataset.examples(usable, stepwise=False):
            dataset.add(examples)
        sampler.add(usable)
        if needs_rows(options):
            kept.append(usable)
    return dataset, kept, sampler, rejections


@own_threads()
def _fit(
    source: Iterable[Rows], options: FitOptions, on_progress: Callable[[Result], None] | None
) -> Fit:
    dataset, kept, sampler, rejections = _read(iter(source), options)
    due = time.monotonic() + _PROGRESS_SECONDS

    def carry_on(progress: Callable[[], dict[str, Any]]) -> bool:
        nonlocal due
        if on_progress and time.monotonic() > due:
            on_progress(_report(dataset, options, Outcome(progress() | {"kind": "progress"}), []))
            due = time.monotonic() + _PROGRESS_SECONDS
        return True

    try:
        trainer = Trainer(dataset, options, lambda: dataset.as_examples(kept), carry_on)
        outcome = trainer.train(np.zeros(dataset.theta_shape))
    except InputError as error:
        outcome = Outcome({"status": "invalid", "message": str(error)})
    if not dataset.rows:
        why = f"every row was rejected; {rejections[0]}" if rejections else "there are no rows"
        outcome.fields["message"] = why
    run = _report(dataset, options, outcome, rejections)
    run._sampler = sampler
    return run


def _report(
    dataset: Dataset, options: FitOptions, outcome: Outcome, rejections: list[Rejection]
) -> Fit:
    theta = np.zeros(dataset.theta_shape) if outcome.theta is None else outcome.theta
    shared = options.model_dump(include={*Objective.model_fields, *DatasetOptions.model_fields})
    fields = {
        "kind": "reply",
        "command": "train",
        "model": "fit",
        "version": 1,
        "last_id": "0-0",
        "lost": 0,
        "metrics": Metrics(),
        "settings": Settings(mode="manual", **shared),
        "rejections": rejections,
    }
    run = Fit.model_validate(fields | describe_dataset(dataset, theta, outcome.J) | outcome.fields)
    run._dataset = dataset
    return run
