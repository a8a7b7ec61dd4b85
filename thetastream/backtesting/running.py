"""Going through the rows as a worker would, and predicting each before its time comes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from thetastream.backtesting.baselines import baselines
from thetastream.backtesting.outcome import Backtest
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.objective import Objective
from thetastream.core.parallel import own_threads
from thetastream.core.recent_errors import margins_in_turn
from thetastream.core.scores import Scores
from thetastream.design.alignment import Aligned
from thetastream.design.formula.spacing import Spacing
from thetastream.design.planning import cadence_of
from thetastream.errors import InputError
from thetastream.fitting import KEPT_REJECTIONS, check_durations, no_rows, numbered
from thetastream.ingest.frames import as_frame, as_rows, coded_columns, gather, target_names
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Places, Table
from thetastream.model import report
from thetastream.model.learner import Learner
from thetastream.model.learning import concluded, counting, learn_checked, new_learner
from thetastream.model.modes import mode_of
from thetastream.model.provisional import after_vote
from thetastream.model.state import Model
from thetastream.schemas.documents import Rejection
from thetastream.schemas.options import LearningOptions, Settings, usual_mode

Progress = Callable[[int, int], None]  # the rows done, and all of them


class BacktestOptions(LearningOptions):
    level: float = Field(default=0.9, gt=0, lt=1, description="The level of the intervals.")
    every: int | None = Field(
        default=None, ge=1, description="Rows between solves. Default: more, the wider the model."
    )


def backtest(X: Any, y: Any = None, weights: Any = None, **options: Any) -> Backtest:
    """Takes data as `fit` does, and the options of `configure`."""
    X, y = as_frame(X), as_frame(y)
    if y is not None and "targets" not in options:
        options["targets"] = target_names(y, X)
    asked = _parsed({"categorical": coded_columns(X)} | options)
    return _run([as_rows(gather(X, y, weights, targets=asked.targets))], asked, None)


def backtest_tables(
    tables: Iterable[Table], options: Mapping[str, Any], on_progress: Progress | None = None
) -> Backtest:
    return _run(numbered(tables), _parsed(options), on_progress)


def _parsed(options: Mapping[str, Any]) -> BacktestOptions:
    asked = BacktestOptions.parse({"mode": usual_mode(options.get("loss", "")), **options})
    if asked.mode == "manual":
        raise InputError("in manual mode rows do not move θ, so there is nothing to test")
    check_durations(asked)
    return asked


def _run(
    source: Iterable[Rows], options: BacktestOptions, on_progress: Progress | None
) -> Backtest:
    settings = Settings.parse(options.model_dump(include=set(LearningOptions.model_fields)))
    learner, pieces = new_learner(settings), list(source)
    learner, checked, rejections = after_vote(learner, pieces), [], list[Rejection]()
    for piece in pieces:
        usable, refusals = learner.design.check(piece)
        refused = piece.origins.locate(refusals)
        learner, rejections = counting(learner, refused), (rejections + refused)[:KEPT_REJECTIONS]
        checked.append(usable)
    if not sum(map(len, checked)):
        raise InputError(no_rows(report.describe(Model("backtest", learner)), rejections))
    rows = Aligned.in_time(checked)
    instants = rows.times.instants if rows.times else np.arange(len(rows), dtype=float)
    spacing = Spacing(cadence_of(rows.times), settings.horizon)
    known = (spacing.usable(instants, instants)[1] + 1).clip(0)

    predictions = np.full(rows.targets.shape, np.nan)
    with own_threads():
        learner = _in_turn(learner, rows, known, options.every, predictions, on_progress)
    margins, answered = predictions * np.nan, ~np.isnan(predictions).any(axis=1)
    if not learner.objective.loss.is_yes_no:
        errors, counts = (rows.targets - predictions)[answered], np.append(0, answered.cumsum())
        margins[answered] = margins_in_turn(errors, counts[known[answered]], options.level)
    return Backtest(
        report.describe(Model("backtest", learner, version=1)),
        *(rejections, rows.origins.numbers[rows.places], rows.times, rows.targets),
        *(predictions, margins, options.level),
        baselines(rows.targets, instants, known, spacing, has_time=bool(rows.times)),
    )


def _in_turn(
    learner: Learner,
    rows: Aligned,
    known: Places,
    every: int | None,
    predictions: Array,
    on_progress: Progress | None,
) -> Learner:
    """Fills in the predictions. Row i may be predicted from the first `known[i]` alone."""
    by_row = mode_of(learner.settings).steps_by_row and not learner.settings.horizon
    start = 0
    while start < len(rows):
        width = 3 * len(learner.design.features) // 2
        end = start + (every or max(1, min(start // 4, max(width, start // 25))))
        due = np.flatnonzero((known >= start) & (known < end))
        if len(due) and learner.dataset.rows:
            X, places = learner.dataset.published_design.in_turn(
                rows.only(slice(start, due[-1] + 1))
            )
            is_due = np.isin(places, due)
            with np.errstate(all="ignore"):
                predictions[places[is_due]] = learner.objective.loss.link(
                    predict(learner.theta, X)[is_due]
                )
        noted = _Noted(learner.scores.means, learner.scores.sums, [])
        learner = concluded(
            learn_checked(replace(learner, scores=noted), rows.only(slice(start, end)))
        )
        # A descent moves θ at every row, and has predicted each just before.
        own = np.arange(start, end := min(end, len(rows)))
        if by_row and start and sum(map(len, noted.predictions)) == len(own):
            is_next = known[own] == own
            predictions[own[is_next]] = np.concatenate(noted.predictions)[is_next]
        if on_progress:
            on_progress(end, len(rows))
        start = end
    return learner


@dataclass(frozen=True)
class _Noted(Scores):
    """It keeps the predictions that it scores."""

    predictions: list[Array]

    def add(
        self, rows: Examples, H: Array, P: Array, objective: Objective, thresholds: Array
    ) -> "_Noted":
        self.predictions.append(P)
        scores = super().add(rows, H, P, objective, thresholds)
        return replace(self, means=scores.means, sums=scores.sums)
