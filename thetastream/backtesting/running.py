"""From data and options to a backtest."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import Field

from thetastream.backtesting.baselines import baselines
from thetastream.backtesting.outcome import Backtest
from thetastream.backtesting.walking import Progress, predict_in_turn
from thetastream.core.parallel import own_threads
from thetastream.core.recent_errors import margins_in_turn
from thetastream.design.alignment import Aligned
from thetastream.design.formula.spacing import Spacing
from thetastream.design.planning import cadence_of
from thetastream.errors import InputError
from thetastream.fitting import KEPT_REJECTIONS, check_durations, no_rows, numbered, with_meaning
from thetastream.ingest.frames import as_rows, gather
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import Table
from thetastream.model import report
from thetastream.model.learning import counting, new_learner
from thetastream.model.provisional import after_vote
from thetastream.model.state import Model
from thetastream.schemas.documents import Rejection
from thetastream.schemas.options import LearningOptions, Settings, usual_mode


class BacktestOptions(LearningOptions):
    level: float = Field(default=0.9, gt=0, lt=1, description="The level of the intervals.")
    every: int | None = Field(
        default=None, ge=1, description="Rows between solves. Default: more, the wider the model."
    )


def backtest(X: Any, y: Any = None, weights: Any = None, **options: Any) -> Backtest:
    """Takes data as `fit` does, and the options of `configure`."""
    X, y, options = with_meaning(X, y, options)
    asked = _parsed(options)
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
    rows = Aligned.in_time(checked, settings.timezone)
    instants = rows.times.instants if rows.times else np.arange(len(rows), dtype=float)
    spacing = Spacing(cadence_of(rows.times), settings.horizon)
    known = (spacing.usable(instants, instants)[1] + 1).clip(0)

    with own_threads():
        learner, predictions = predict_in_turn(learner, rows, known, options.every, on_progress)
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
