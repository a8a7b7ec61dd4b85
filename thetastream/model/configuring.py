"""`configure`: the model under other settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from thetastream.core.losses import LOSSES
from thetastream.design.checking import MISSING
from thetastream.design.spec import OUT_OF_BOUNDS
from thetastream.errors import InputError, suggestion
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import Refusal
from thetastream.model.context import Context
from thetastream.model.learner import Learner
from thetastream.model.learning import changes, new_learner, steered
from thetastream.model.modes import mode_of
from thetastream.model.options import initial_theta
from thetastream.model.partitions import partitions_of
from thetastream.model.pooling import pool_of
from thetastream.model.provisional import Configured
from thetastream.model.replay import relearned
from thetastream.model.state import Model
from thetastream.schemas.options import DataOptions, Settings, usual_mode


def configured(model: Model, given: Mapping[str, Any], context: Context) -> Model:
    old, new = model.settings, _settings_after(model.settings, given)
    if left_out := [name for name in partitions_of(model) if name not in new.sources]:
        new = Settings.parse(new.model_dump() | {"sources": new.sources + left_out})
    model.history.check_can_serve(new)
    changed = changes(old, new)

    def is_meant(refusal: Refusal) -> bool:
        return refusal.reason.startswith(OUT_OF_BOUNDS) or (
            refusal.reason == MISSING and "na" in changed
        )

    if _reads_rows_anew(old, new):
        try:
            model = relearned(model, replace(model, learner=new_learner(new)), context, is_meant)
        except InputError:
            # The summary holds the answer to dropping a column, however few rows are buffered.
            kept = [name for name in model.learner.design.columns if name in (new.features or ())]
            if changed != {"features"} or new.features != kept or new.terms:
                raise
            model = replace(model, learner=steered(model.learner, new), provisional=None)
    elif changed:
        learner = steered(model.learner, new)
        if "initial" in changed and learner.dataset.rows:
            initial_theta(new, learner.theta, new.targets, new.intercept)
        provisional = model.provisional and model.provisional.after(Configured(new))
        model = replace(model, learner=learner, provisional=provisional)
    if model.learner.dataset.rows and new.features is None:
        _check_are_columns([name for name in new.bounds if name not in old.bounds], model.learner)
    if new.sources and given:
        own = set(partitions_of(model))  # which will be made to fit
        commits = context.commits([name for name in new.sources if name not in own])
        model = replace(model, pool=pool_of(model, context, commits))
    return model


def _settings_after(old: Settings, given: Mapping[str, Any]) -> Settings:
    """The mode follows the loss, unless the user has chosen one."""
    merged = {**old.model_dump(), **given}
    if merged["mode"] == "null" or ("mode" not in given and old.mode == usual_mode(old.loss)):
        merged["mode"] = usual_mode(merged["loss"])
    return Settings.parse(merged)


def _reads_rows_anew(old: Settings, new: Settings) -> bool:
    return (
        bool(changes(old, new) & DataOptions.model_fields.keys())
        or (bool(new.terms) and old.intercept != new.intercept)
        or LOSSES[old.loss].is_yes_no != LOSSES[new.loss].is_yes_no
        or mode_of(old).window_size(old) != mode_of(new).window_size(new)
    )


def _check_are_columns(names: list[str], learner: Learner) -> None:
    columns = [*learner.design.columns, *learner.dataset.traffic.added, *learner.settings.targets]
    for name, place in zip(names, find_columns(columns, names), strict=True):
        if place is None:
            hint = suggestion(name, columns)
            raise InputError(f'bounds names "{name}", which is not a column{hint}')
