"""What a user should know of a model: each a sentence, under a code for programs to go by."""

from collections.abc import Iterator
from itertools import compress

from thetastream.core.cost import Cost
from thetastream.core.quadratic import Quadratic
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.terms import LeftOut, Undecided
from thetastream.errors import InputError
from thetastream.ingest.table import Mask
from thetastream.model.modes import mode_of
from thetastream.model.options import initial_theta
from thetastream.model.state import Model
from thetastream.schemas.design import OTHER_LEVEL
from thetastream.schemas.documents import WarningCode

Warnings = Iterator[tuple[WarningCode, str]]

_NAMES_SHOWN = 10


def warnings_of(model: Model, plain: Quadratic | None, J: Cost | None, is_latest: bool) -> Warnings:
    """`plain` is unpenalised squared loss. A run's θ has no share in the latest one's troubles."""
    dataset = model.latest.dataset
    yield from _of_columns(dataset.design, has_rows=dataset.rows > 0)
    if plain:
        if names := _some(dataset.design, plain.solution.constant):
            yield "constant", f"these features never vary, so the data gives them no slope: {names}"
        if names := _some(dataset.design, plain.solution.collinear):
            yield "collinear", f"the data cannot tell these features apart, so they share: {names}"
    if J and J.least < J.objective.loss.floor:
        yield (
            "separation",
            "the features separate yes from no perfectly, so θ has no finite best; add l2",
        )
    if is_latest:
        yield from _of_learning(model)


def _of_columns(design: Design, has_rows: bool) -> Warnings:
    for term in design.terms:
        column = f'column "{term.column}"'
        if isinstance(term, LeftOut):
            yield "left_out", f"{column} is left out: it holds {term.holds}"
        elif isinstance(term, Undecided) and has_rows:
            yield "no_values", f"{column} has had no value yet, and is used once it has"
        elif isinstance(term, Levels) and term.is_full:
            shared = f'later ones share one weight, as "{OTHER_LEVEL}"'
            yield "levels_full", f"{column} has its {len(term.levels) - 1:,} levels: {shared}"


def _of_learning(model: Model) -> Warnings:
    learner, settings = model.learner, model.settings
    if model.pool and model.pool.problem:
        yield "sources", model.pool.problem
    if mode_of(settings).waits_for_train and learner.dataset.rows and not learner.theta.any():
        yield "untrained", "θ is still zero: in manual mode, only train moves it"
    if learner.descent and learner.descent.diverged:
        yield (
            "diverged",
            (
                f"diverged: alpha {settings.alpha} is too large for these rows, and θ has stopped "
                "learning; configure a lower alpha or alpha=auto"
            ),
        )
    if settings.initial and learner.dataset.rows:
        try:
            initial_theta(settings, learner.theta, settings.targets, settings.intercept)
        except InputError as error:
            yield "initial", f"θ started from zero, because {error}"


def _some(design: Design, chosen: Mask) -> str:
    names = list(compress(design.names, chosen)) if chosen.any() else []
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
