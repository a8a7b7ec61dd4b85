"""What rows and settings do to a learner whose columns' kinds are given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thetastream.core.feature_map import FeatureMap
from thetastream.design.alignment import Aligned
from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.design.votes import first_terms
from thetastream.ingest.rows import Rows
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Learner
from thetastream.model.modes import mode_of
from thetastream.model.options import aging_of, initial_or_zero, objective_of
from thetastream.schemas.documents import Rejection
from thetastream.schemas.options import DescentOptions, ObjectiveOptions, Settings

_STEER_THETA = {
    "mode",
    "features",
    "sources",
    *DescentOptions.model_fields,
    *ObjectiveOptions.model_fields,
}


def new_learner(settings: Settings) -> Learner:
    spec, window_size = RowSpec.of(settings), mode_of(settings).window_size(settings)
    design = Design.open(spec, first_terms(spec))
    return Learner.on(Dataset.empty(design, aging_of(settings), window_size), settings)


def learn_rows(learner: Learner, rows: Rows) -> tuple[Learner, list[Rejection]]:
    if not rows:
        return learner, []
    usable, refusals = learner.design.check(rows)
    if usable and learner.settings.initial and not learner.dataset.rows:
        # `initial` is for the features that the first row has.
        first = learner.redesigned(learner.design.observe(usable.only(slice(1)))[0])
        theta = initial_or_zero(learner.settings, first.theta)
        design = learner.design.with_terms([t.rewound() for t in first.design.terms])
        learner = first.redesigned(design).serving(theta)
    rejections = rows.origins.locate(refusals)
    return counting(learn_checked(learner, usable) if usable else learner, rejections), rejections


def concluded(learner: Learner) -> Learner:
    return mode_of(learner.settings).concluded(learner)


def counting(learner: Learner, rejections: list[Rejection]) -> Learner:
    if not rejections:
        return learner
    refused = learner.dataset.refused.counting(rejections)
    return replace(learner, dataset=replace(learner.dataset, refused=refused))


def learn_checked(
    learner: Learner, rows: Aligned, plans: Mapping[int, Any] | None = None
) -> Learner:
    with np.errstate(all="ignore"):  # a diverging rule overflows, and is reported
        if learner.settings.terms:
            from thetastream.model.choosing import learn_by_formula  # only then is it loaded

            after = learn_by_formula(learner, rows, plans or {})
        else:
            design, chunks = learner.design.observe(rows)
            wider = FeatureMap.widening(len(learner.design.features), len(design.features))
            after = mode_of(learner.settings).learn(
                learner, learner.redesigned(design, wider), chunks
            )
    traffic = after.dataset.traffic.noting(rows, after.design)
    return replace(after, dataset=after.dataset.noting(traffic))


def changes(old: Settings, new: Settings) -> set[str]:
    return {name for name in Settings.model_fields if getattr(old, name) != getattr(new, name)}


def steered(learner: Learner, new: Settings) -> Learner:
    """Under settings that read its rows as before, or only leave some columns out."""
    changed, diverged = changes(learner.settings, new), learner.descent and learner.descent.diverged
    design = learner.design
    if changed & {"intercept", "features"}:
        spec = RowSpec.of(new)
        kept = [t for t in design.terms if spec.features is None or t.column in spec.features]
        design = design.with_terms(kept, spec)
    learner = replace(learner, settings=new).redesigned(design)
    if changed & {"loss", "huber_delta"}:
        thresholds = np.full(len(new.targets), objective_of(new).threshold)
        learner = learner.serving(learner.theta, thresholds)
    if not (learner.dataset.rows and changed & _STEER_THETA):
        return learner
    theta = learner.theta.copy()
    theta[:, 0] *= new.intercept
    restarts = "initial" in changed or diverged
    return mode_of(new).resumed(learner, initial_or_zero(new, theta) if restarts else theta)
