"""Learning the buffered rows afresh, when what they mean has changed."""

from dataclasses import replace

import numpy as np

from thetastream.design.design import Design
from thetastream.design.terms import Undecided
from thetastream.errors import InputError
from thetastream.model.dataset import Tally
from thetastream.model.learner import Learner
from thetastream.model.learning import new_learner
from thetastream.model.modes import mode_of
from thetastream.model.state import Context, Model
from thetastream.schemas.entries import id_order
from thetastream.schemas.options import Settings


def relearned(model: Model, settings: Settings, context: Context) -> Model:
    """As if it had had these settings all along, unless a row that counts would be lost."""
    old, new = model.learner, replace(model, learner=new_learner(settings), provisional=None)
    for rows in context.buffer():
        new, _ = new.learning(rows)
    found, unbroken, refused = _compare(model, new.learner.design, context)
    departed = max(0, old.dataset.learned - found)
    needed = min(old.dataset.learned, new.learner.dataset.reach)
    if departed and unbroken < needed:
        raise InputError(
            f"these settings need the last {needed:.0f} rows again, and only {unbroken} are "
            "still buffered; use a new model, with a larger keep"
        )

    def with_earlier_counts(learner: Learner) -> Learner:
        earlier = Tally(max(0, old.dataset.refused.count - refused))
        counts = Tally.sum([earlier, learner.dataset.refused])
        return replace(learner, dataset=replace(learner.dataset, departed=departed, refused=counts))

    voting = new.provisional and replace(
        new.provisional, start=with_earlier_counts(new.provisional.start)
    )
    new = replace(new, learner=with_earlier_counts(new.learner), provisional=voting, pool=None)
    is_alike = (new.learner.design.features, settings.targets) == (
        old.design.features,
        old.settings.targets,
    )
    if (
        mode_of(settings).waits_for_train
        and is_alike
        and new.learner.design.names == old.design.names
    ):
        new = new.serving(np.column_stack([old.theta[:, 0] * settings.intercept, old.theta[:, 1:]]))
    return new


def _compare(model: Model, design: Design, context: Context) -> tuple[int, int, int]:
    """Of the buffered rows, how many were learned, how many since any gap, and how many refused.

    Raises InputError if the new design would refuse one that was learned.
    """
    old, (gap_ms, gap_sequence) = model.learner.dataset, id_order(model.gap_at)
    found = unbroken = refused = 0
    for rows in context.buffer():
        if not old.learned:
            refused += len(rows)
            continue
        learned, refusals = old.design.check(rows)
        found, refused = found + len(learned), refused + len(refusals)
        assert rows.origins.entries is not None
        ms, sequence = rows.origins.entries[rows.origins.runs(learned.places)].T
        unbroken += int(((ms > gap_ms) | ((ms == gap_ms) & (sequence > gap_sequence))).sum())
        for refusal in design.check(rows.at(learned.places))[1]:
            _refuse(refusal.column, refusal.reason, design)
    for term in design.terms if found else ():
        if isinstance(term, Undecided) and term.column not in old.design.columns:
            _refuse(term.column, "no buffered row has a value for it", design)
    return found, unbroken, refused


def _refuse(column: str, reason: str, design: Design) -> None:
    remedy = "use a new model"
    if column in (design.spec.features or ()):
        remedy = f"push some rows that have it and give missing=mean, or {remedy}"
    raise InputError(
        "rows that the model has learned would be refused under these settings "
        f'(column "{column}": {reason}); {remedy}'
    )
