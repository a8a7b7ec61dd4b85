"""What a user should know of a model: each a sentence, under a code for programs to go by.

Each follows from the model as it now is, and so goes when its cause does. The gravest come first.
"""

from collections.abc import Iterator

from thetastream.core import scores
from thetastream.core.cost import Cost
from thetastream.core.row_cost import RowCost
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.terms import DATES, LeftOut, Undecided, Unused
from thetastream.errors import InputError
from thetastream.model import suspects
from thetastream.model.dataset import Dataset
from thetastream.model.modes import mode_of
from thetastream.model.options import initial_theta
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Findings
from thetastream.model.tally import Tally
from thetastream.schemas.design import OTHER_LEVEL
from thetastream.schemas.documents import WarningCode
from thetastream.schemas.limits import LATEST_ROWS, MAX_FEATURES, OUT_OF_ORDER

Warnings = Iterator[tuple[WarningCode, str]]

_NAMES_SHOWN, _WILD_SHOWN = 10, 3
_ROWS_TO_JUDGE = 50
_LUCK = 1.05  # where the features say nothing, the error is the baseline's give or take this
_VALUES_MISSED = 20  # had a column gone on as before


def warnings_of(model: Model, findings: Findings, J: Cost | None, is_latest: bool) -> Warnings:
    """A run's θ has no share in the latest one's troubles."""
    dataset = model.latest.dataset
    if is_latest:
        yield from _of_learning(model)
    if not (is_latest and mode_of(model.settings).steps_by_row):
        yield from _of_wild_values(model)
    if is_latest:
        yield from _of_errors(model)
    yield from _of_columns(dataset)
    yield from _of_terms(dataset)
    if names := _some(dataset.design, findings.constant):
        yield "constant", f"these features never vary, so the data gives them no slope: {names}"
    if names := _some(dataset.design, findings.collinear):
        yield "collinear", f"the data cannot tell these features apart, so they share: {names}"
    if isinstance(J, RowCost) and J.is_separated:
        fact = "the features separate yes from no perfectly, in all rows or in some"
        yield "separation", f"{fact}, so θ has no finite best; add l2"


def _of_learning(model: Model) -> Warnings:
    learner, settings = model.learner, model.settings
    if learner.descent and learner.descent.diverged:
        cause = f"diverged: alpha {settings.alpha} is too large for these rows"
        yield "diverged", f"{cause}, so the last sound θ is served; lower it, or give alpha=auto"
    if (refused := Tally.sum([learner.dataset.refused, model.labels.unmatched])).latest:
        arrivals = [(each, True) for each in refused.latest if len(each) == 3]
        arrivals += (
            ([ms, n, row or 1], False) for ms, n, row in learner.dataset.traffic.latest.tolist()
        )
        latest = [is_refused for _, is_refused in sorted(arrivals)[-LATEST_ROWS:]]
        if 2 * sum(latest) > len(latest):
            share = f"{sum(latest)} of the last {len(latest)} rows were refused"
            yield "refusing", f"{share}, as in {refused.reasons[-1].example}"
    if model.pool and model.pool.problem:
        yield "sources", model.pool.problem
    if mode_of(settings).waits_for_train and learner.dataset.rows and not learner.theta.any():
        yield "untrained", "θ is still zero: in manual mode, only train moves it"
    if settings.initial and learner.dataset.rows:
        try:
            initial_theta(settings, learner.theta, settings.targets, settings.intercept)
        except InputError as error:
            yield "initial", f"θ started from zero, because {error}"
    if model.held_by:
        cause = f'the consumer group "{model.held_by}" has yet to read it'
        yield "held_by_group", f"the input is over its keep, as {cause}; run that, or destroy it"


def _of_errors(model: Model) -> Warnings:
    recent = model.learner.scores.means_of_terms(recent=True)
    error, baseline = recent[scores.ABSOLUTE], recent[scores.BASELINE_ABSOLUTE]
    if model.learner.dataset.rows >= _ROWS_TO_JUDGE and error > _LUCK * baseline:
        yield (
            "above_baseline",
            f"the recent error, {error:.4g}, is above that of predicting the mean, {baseline:.4g}",
        )


def _of_wild_values(model: Model) -> Warnings:
    dataset, is_robust = model.learner.dataset, not model.learner.objective.loss.is_quadratic
    wild = [
        pair
        for pair in suspects.still_wild(dataset)
        if not (is_robust and pair[0].column in dataset.targets)
    ]
    for suspect, value in wild[:_WILD_SHOWN]:
        fault = (
            f'column "{suspect.column}" has {value:.15g}, so far out that it alone sways the fit'
        )
        if suspect.row.entries is None:
            yield "wild_value", f"{fault}; give bounds to refuse such rows"
            continue
        ms, sequence, row = suspect.row.entries[0].tolist()
        entry = f"{ms}-{sequence}"
        command = (
            f"thetastream forget {model.name} --from-id {entry} --to-id {entry}"
            + f" --row {row}" * (row > 0)
        )
        yield (
            "wild_value",
            f"in entry {entry}, row {row or 1}, {fault}; to remove the row: {command}",
        )


def _of_columns(dataset: Dataset) -> Warnings:
    traffic = dataset.traffic
    for term in dataset.design.terms:
        if term.is_direct or isinstance(term, Unused):
            continue
        column, empty_for = f'column "{term.column}"', traffic.empty_for.get(term.column, 0)
        values = dataset.rows - traffic.gaps.get(term.column, 0)
        if isinstance(term, LeftOut):
            could_date = term.holds == DATES and not dataset.design.spec.time
            advice = "; to use it, give it as time, with terms=auto" * could_date
            yield "left_out", f"{column} is left out: it holds {term.holds}{advice}"
        elif isinstance(term, Undecided) and dataset.rows:
            yield "no_values", f"{column} has had no value yet, and is used once it has"
        elif empty_for * values > _VALUES_MISSED * max(dataset.rows - empty_for, 1):
            yield "stopped_column", f"{column} has been missing from the last {empty_for:,} rows"
        if isinstance(term, Levels) and term.is_full:
            shared = f'later ones share one weight, as "{OTHER_LEVEL}"'
            yield "levels_full", f"{column} has its {len(term.levels) - 1:,} levels: {shared}"
    for name in traffic.added:
        fact = f'field "{name}" is not among the columns, so rows are learned without it'
        remedy = "configure features with it and the others, and missing=mean"
        yield "added_field", f"{fact}; to use it, {remedy}"


def _of_terms(dataset: Dataset) -> Warnings:
    design, rows = dataset.design, dataset.learned - dataset.departed
    late, repeats = design.disorder
    if late > OUT_OF_ORDER * rows >= 1:
        fact = f"{late:,} of {rows:,} rows came straight after one with a later time"
        yield (
            "late_rows",
            f"{fact}, so they have few lags or none; send the oldest first, sorted by time",
        )
    if repeats > OUT_OF_ORDER * rows >= 1:
        fact = f"{repeats:,} of {rows:,} rows repeat a time, and a lag takes the last at each"
        yield "repeated_times", f"{fact}; if they are several series, give each its own model"
    if 2 * design.passed_over > rows:
        fact = f"{design.passed_over:,} of {rows:,} rows lack a lag, and so teach θ nothing"
        yield "no_lags", f"{fact}; send more rows, use shorter lags, or last(…) to bridge gaps"
    if design.formula and len(design.features) >= MAX_FEATURES:
        yield (
            "features_full",
            f"the terms have {MAX_FEATURES:,} features, and any more are left out",
        )


def _some(design: Design, chosen: list[int]) -> str:
    more = f" and {len(chosen) - _NAMES_SHOWN} more" if len(chosen) > _NAMES_SHOWN else ""
    return ", ".join(design.names[j] for j in chosen[:_NAMES_SHOWN]) + more
