"""Learning the buffered rows afresh, when what they mean has changed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from thetastream.core.aging import HALF_LIVES_THAT_MATTER, Clock
from thetastream.design.design import Design
from thetastream.design.terms import Undecided
from thetastream.errors import InputError
from thetastream.ingest.rows import Refusal, Rows
from thetastream.model.context import Context
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Learner
from thetastream.model.learning import concluded, new_learner
from thetastream.model.modes import mode_of
from thetastream.model.state import Model
from thetastream.model.tally import Tally
from thetastream.schemas.entries import id_order


def relearned(
    model: Model, wanted: Model, context: Context, may_refuse: Callable[[Refusal], bool]
) -> Model:
    """As if it had had the settings of `wanted` all along, and not had what that one forgets.

    Raises InputError if a row that should count is gone, or is refused and may not be.
    """
    old, settings = model.learner, wanted.settings
    new = replace(wanted, learner=new_learner(settings), provisional=None)
    for rows in wanted.buffer(context):
        new, rejections = new.learning(rows)
        if rejections and old.dataset.learned:  # a slip in a name need not wait for the last row
            final = new.learner.design.for_targets if new.provisional else new.learner.design
            _check_are_kept(rows.at(old.design.check(rows)[0].places), final, may_refuse)
    new = replace(new, learner=concluded(new.learner))
    found, unbroken, refused = _compare(model, new.learner.design, context, may_refuse)
    departed, left = max(0, old.dataset.learned - found), min(unbroken, new.learner.dataset.rows)
    if departed and (needed := _lacking(new.learner.dataset, left, old.dataset.learned)):
        raise InputError(
            f"this needs {needed} again, and only {left} are still buffered; "
            "use a new model, with a larger keep"
        )

    def with_earlier_counts(learner: Learner) -> Learner:
        earlier = Tally(max(0, old.dataset.refused.count - refused))
        counts = Tally.sum([earlier, learner.dataset.refused])
        return replace(learner, dataset=replace(learner.dataset, departed=departed, refused=counts))

    voting = new.provisional and replace(
        new.provisional, start=with_earlier_counts(new.provisional.start)
    )
    new = replace(new, learner=with_earlier_counts(new.learner), provisional=voting, pool=None)
    is_alike = new.learner.design.names == old.design.names
    is_alike &= settings.targets == old.settings.targets
    if mode_of(settings).waits_for_train and is_alike:
        new = new.serving(np.column_stack([old.theta[:, 0] * settings.intercept, old.theta[:, 1:]]))
    return new


def _lacking(dataset: Dataset, left: int, learned: int) -> str | None:
    """Which rows count, unless they are among the last `left` of all that were learned."""
    if dataset.window_size and (lags := dataset.design.lag_rows):
        needed = dataset.covered + lags - dataset.design.passed_over
        if left < needed:
            return f"the last {needed + dataset.design.passed_over} rows, for their lags,"
    if not isinstance(clock := dataset.aging, Clock):
        is_enough = left >= dataset.reach
        return None if is_enough else f"the last {min(learned, dataset.reach):.0f} rows"
    spans_it = left == dataset.rows and not clock.reaches(clock.began)
    if spans_it or left >= (dataset.window_size or np.inf):
        return None
    stretch = clock.duration if clock.window else f"{HALF_LIVES_THAT_MATTER} half-lives"
    return f"the rows of the last {stretch}"


def _compare(
    model: Model, design: Design, context: Context, may_refuse: Callable[[Refusal], bool]
) -> tuple[int, int, int]:
    """Of the buffered rows, how many were learned, how many since any gap, and how many refused."""
    old, (gap_ms, gap_sequence) = model.learner.dataset, id_order(model.gap_at)
    found = unbroken = refused = 0
    for rows in model.buffer(context):
        if not old.learned:
            refused += len(rows)
            continue
        learned, refusals = old.design.check(rows)
        found, refused = found + len(learned), refused + len(refusals)
        ids = rows.origins.ids(learned.places)
        assert ids is not None
        ms, sequence, _ = ids.T
        unbroken += int(((ms > gap_ms) | ((ms == gap_ms) & (sequence > gap_sequence))).sum())
        _check_are_kept(rows.at(learned.places), design, may_refuse)
    for term in design.terms if found and design.spec.features else ():
        if isinstance(term, Undecided) and term.column not in old.design.columns:
            _refuse(term.column, "no buffered row has a value for it", design)
    return found, unbroken, refused


def _check_are_kept(rows: Rows, design: Design, may_refuse: Callable[[Refusal], bool]) -> None:
    for refusal in design.check(rows)[1]:
        if not may_refuse(refusal):
            _refuse(refusal.column, refusal.reason, design)


def _refuse(column: str, reason: str, design: Design) -> None:
    remedy = "use a new model"
    if column in (design.spec.features or ()):
        remedy = f"push some rows that have it and give missing=mean, or {remedy}"
    raise InputError(
        "rows that the model has learned would be refused under these settings "
        f'(column "{column}": {reason}); {remedy}'
    )
