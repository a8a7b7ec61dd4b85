"""What each command makes of a model. One that is refused raises InputError."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from thetastream.core.descent import Run
from thetastream.core.examples import Examples
from thetastream.core.losses import LOSSES
from thetastream.core.retention import Window
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.records import rows_of
from thetastream.ingest.wire.late import LateEntry
from thetastream.model import report
from thetastream.model.admission import Producers, expiry
from thetastream.model.labels import ServedErrors
from thetastream.model.learning import changes, new_learner, steered
from thetastream.model.modes import mode_of
from thetastream.model.options import initial_theta
from thetastream.model.pooling import pool_of
from thetastream.model.provisional import Configured
from thetastream.model.replay import relearned
from thetastream.model.state import Context, Model, RunContext
from thetastream.model.training import Found, Trainer
from thetastream.schemas import options
from thetastream.schemas.documents import Reply, Result, finite
from thetastream.schemas.entries import Entry
from thetastream.schemas.options import DataOptions, ObjectiveOptions, Settings, usual_mode
from thetastream.serving.predictor import Predictor


@dataclass(frozen=True)
class Request:
    entry: Entry
    options: Mapping[str, Any]
    context: Context


class Done(NamedTuple):
    model: Model
    reply: Reply = Reply(status="ok")
    found: Found | None = None  # a run's θ, which its reply describes


def configure(model: Model, request: Request) -> Done:
    """Without options it changes nothing, and so only brings a pooled model up to date."""
    old, new = model.settings, _settings_after(model.settings, request.options)
    model.history.check_can_serve(new)
    changed = changes(old, new)
    if _reads_rows_anew(old, new):
        try:
            model = relearned(model, new, request.context)
        except InputError:
            # The summary holds the answer to dropping a column, however few rows are buffered.
            kept = [name for name in model.learner.design.columns if name in (new.features or ())]
            if changed != {"features"} or new.features != kept:
                raise
            model = replace(model, learner=steered(model.learner, new), provisional=None)
    elif changed:
        learner = steered(model.learner, new)
        if "initial" in changed and learner.dataset.rows:
            initial_theta(new, learner.theta, new.targets, new.intercept)
        provisional = model.provisional and model.provisional.after(Configured(new))
        model = replace(model, learner=learner, provisional=provisional)
    if new.sources and request.options:
        commits = request.context.commits(new.sources)
        model = replace(model, pool=pool_of(model, request.context, commits))
    return Done(model)


def _settings_after(old: Settings, given: Mapping[str, Any]) -> Settings:
    """The mode follows the loss, unless the user has chosen one."""
    merged = {**old.model_dump(), **given}
    if merged["mode"] == "null" or ("mode" not in given and old.mode == usual_mode(old.loss)):
        merged["mode"] = usual_mode(merged["loss"])
    return Settings.parse(merged)


def _reads_rows_anew(old: Settings, new: Settings) -> bool:
    return (
        bool(changes(old, new) & DataOptions.model_fields.keys())
        or LOSSES[old.loss].is_yes_no != LOSSES[new.loss].is_yes_no
        or mode_of(old).window_size(old) != mode_of(new).window_size(new)
    )


def train(model: Model, request: Request) -> Done:
    objective = model.settings.model_dump(include=set(ObjectiveOptions.model_fields))
    training = options.LiveTraining.parse({**objective, **request.options})
    reply, found = run_training(model, training, request.context)
    if not (found and training.apply):
        return Done(model, reply.model_copy(update={"applied": False}), found)
    fitted = found.J.objective.tracks_threshold and model.settings.huber_delta == "auto"
    model = model.serving(found.theta, found.J.thresholds if fitted else None)
    kept = {"applied": True, "saved": True, "name": training.name}
    return Done(model, reply.model_copy(update=kept), found)


def run_training(
    model: Model, training: options.Training, context: RunContext
) -> tuple[Reply, Found | None]:
    dataset, settings = model.latest.dataset, model.settings
    if LOSSES[training.loss].is_yes_no != LOSSES[settings.loss].is_yes_no:
        raise InputError("logistic loss changes what θ predicts, so set it with configure")
    if training.intercept != settings.intercept and report.levels_of(dataset.design):
        raise InputError(
            "the intercept decides which levels have features, so set it with configure"
        )

    def load_examples() -> Examples:
        if model.pool:
            raise InputError("a pooled model has no rows to step over; use method=batch or exact")
        if isinstance(dataset.retained, Window):
            return dataset.retained.examples()
        return dataset.design.examples_of(
            dataset.design.check(rows)[0] for rows in context.buffer()
        )

    def progress(run: Run, reply: Callable[[], Reply]) -> Result:
        now = {"theta": report.by_target(dataset, run.theta), "J": finite(run.J)}
        return Result.of(before().model_copy(update=now), reply())

    before = cache(lambda: report.describe(model))
    trainer = Trainer(dataset, training, load_examples)
    return trainer.train(model.latest.theta, lambda *at: context.carry_on(lambda: progress(*at)))


def cancel(model: Model, request: Request) -> Done:
    options.Cancellation.parse(request.options)  # any run that it named has seen it, and ended
    return Done(model)


def predict(model: Model, request: Request) -> Done:
    """With or without an answer, the row waits for its label."""
    late = LateEntry.of(*request.entry)
    try:
        predictor = Predictor(report.as_served(model))
        features = predictor.check_all(rows_of([late.record]))
        late = replace(late, served=predictor.by_target(predictor.apply(features.X))[0])
        reply = Reply(
            status="ok", predictions=[late.served], message="; ".join(features.notes) or None
        )
    except (NoDataError, InputError) as error:
        reply = Reply(
            status="no_data" if isinstance(error, NoDataError) else "invalid", message=str(error)
        )
    labels = model.labels.expired(expiry(late.entry, model.settings)).predicted(late)
    return Done(replace(model, labels=labels), reply)


def save(model: Model, request: Request) -> Done:
    name = options.Saving.parse(request.options).name
    if not model.latest.dataset.rows:
        raise InputError("the model has no rows yet, and so no θ to save")
    return Done(model, Reply(status="ok", saved=True, name=name))


def pin(model: Model, request: Request) -> Done:
    history = model.history.pinning(options.Pinning.parse(request.options).version)
    history.check_can_serve(model.settings)
    return Done(replace(model, history=history))


def unpin(model: Model, request: Request) -> Done:
    options.Options.parse(request.options)
    return Done(replace(model, history=replace(model.history, pinned_document=b"")))


def reset(model: Model, request: Request) -> Done:
    """A file may now be pushed again. Any other repeat is still a repeat."""
    options.Options.parse(request.options)
    emptied = replace(
        model,
        learner=new_learner(model.settings),
        provisional=None,
        producers=Producers(model.producers.last_seq),
        labels=model.labels.expired(float("inf"))._replace(errors=ServedErrors()),
        lost=0,
    )
    return Done(
        emptied, Reply(status="ok", message="its sources keep their rows" if model.pool else None)
    )


COMMANDS = {
    each.__name__: each for each in (configure, train, cancel, predict, save, pin, unpin, reset)
}
