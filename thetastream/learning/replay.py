"""Learning the buffered rows afresh, when what they mean has changed."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from thetastream.errors import InputError
from thetastream.learning.learner import Learner
from thetastream.learning.pooling import pool
from thetastream.schemas.documents import Rejection
from thetastream.schemas.options import Settings
from thetastream.tables.table import Rows
from thetastream.tables.trial import Trial

Buffer = Callable[[], Iterator[Rows]]  # the buffered rows, oldest first


@dataclass
class Replay:
    learner: Learner
    missing: int  # rows that were learned, and are no longer buffered
    newly_refused: list[Rejection]


def take(learner: Learner, rows: Rows, buffer: Buffer) -> tuple[Learner, list[Rejection]]:
    """Learn arriving rows. If they change the verdict on a column, the earlier ones follow suit."""
    dataset, earlier = learner.dataset, []
    if dataset.trial.is_open:
        before = dataset.trial.names, dataset.trial.verdict()
        dataset.trial.hear(rows)
        if before != (dataset.trial.names, dataset.trial.verdict()):
            replay = _replay(learner, learner.settings, copy.deepcopy(dataset.trial), buffer)
            if replay.missing:  # too late: the columns stay as they are
                dataset.trial.close()
            else:
                learner, earlier = replay.learner, replay.newly_refused
    if not learner.dataset.trial.is_open:
        learner.dataset.trial.close()
    return learner, earlier + learner.learn(rows)


def rebuild(learner: Learner, settings: Settings, buffer: Buffer) -> Learner:
    """The model under settings that read rows anew, unless a row that counts would be lost."""
    old, trial = learner.dataset, Learner.new(settings).dataset.trial
    for rows in buffer():
        trial.hear(rows, most=None)
    replay = _replay(learner, settings, trial, buffer)
    if old.rows and replay.newly_refused:
        refusal = replay.newly_refused[0]
        remedy = "use a new model"
        if refusal.field in (settings.features or ()):
            remedy = f"push some rows that have it and give missing=mean, or {remedy}"
        raise InputError(
            "rows that the model has learned would be refused under these settings "
            f'(column "{refusal.field}": {refusal.reason}); {remedy}'
        )
    needed, found = min(old.rows, replay.learner.dataset.reach), old.rows - replay.missing
    if found < needed:
        raise InputError(
            f"these settings need the last {needed:.0f} rows again, and only {found} are "
            "still buffered; use a new model, with a larger keep"
        )
    return replay.learner


def _replay(learner: Learner, settings: Settings, trial: Trial, buffer: Buffer) -> Replay:
    old, replayed = learner.dataset, Learner.new(settings, trial)
    found, refused = 0, 0
    newly_refused: list[Rejection] = []
    for rows in buffer():
        rejections = replayed.learn(rows)
        if not old.rows and not old.layout.columns:  # each was refused, and has been reported
            refused += rows.count
            continue
        usable, before = old.layout.check(rows)
        found, refused = found + len(usable), refused + len(before)
        known = {(refusal.entry, refusal.row) for refusal in before}
        newly_refused += (
            refusal for refusal in rejections if (refusal.entry, refusal.row) not in known
        )
    replayed.unpublished_drifts.clear()
    missing = max(0, old.rows - found)
    replayed.dataset.rows += missing
    replayed.dataset.rejected += max(0, old.rejected - refused)
    _carry_theta_over(learner, replayed)
    return Replay(replayed, missing, newly_refused)


def _carry_theta_over(old: Learner, new: Learner) -> None:
    """Where θ does not follow from the model's own rows."""
    if new.settings.sources:  # to serve until they are pooled again
        new.pooled = old.pooled or pool(new.settings, {})
        new.theta = old.theta if old.pooled else np.zeros(new.pooled.theta_shape)
    elif new.settings.mode == "manual" and _terms(new) == _terms(old):
        new.theta = old.theta.copy()
        new.theta[:, 0] *= new.settings.intercept


def _terms(learner: Learner) -> tuple[list[str], list[str]]:
    return learner.view.features, learner.settings.targets
