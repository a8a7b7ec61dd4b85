"""What each command makes of a model. One that is refused raises InputError."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from thetastream.core.blocks import Blocks
from thetastream.core.descent import Run
from thetastream.core.losses import LOSSES
from thetastream.design.classes import NOT_A_CLASS, NOT_YES_OR_NO
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.records import rows_of
from thetastream.ingest.rows import Rows
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.late import LateEntry
from thetastream.model import partitions, report
from thetastream.model.configuring import configured
from thetastream.model.context import Context
from thetastream.model.dataset import Dataset
from thetastream.model.forgetting import forgetting
from thetastream.model.learning import new_learner
from thetastream.model.pooling import pooled
from thetastream.model.spooling import HELD_BYTES, spooled
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Forgotten, Journal
from thetastream.model.training import Found, Trainer
from thetastream.schemas import options
from thetastream.schemas.documents import Rejection, Reply, Saved, Unsent, finite
from thetastream.schemas.entries import Entry, id_order
from thetastream.schemas.options import ObjectiveOptions
from thetastream.serving.predictor import Predictor

_FEWEST_IN_A_CLASS = 5


@dataclass(frozen=True)
class Request:
    entry: Entry
    options: Mapping[str, Any]
    context: Context


class Done(NamedTuple):
    model: Model
    reply: Reply = Reply(status="ok")
    found: Found | None = None  # a run's θ, which its reply describes
    trial: Model | None = None  # or the model that there would have been
    journal: Journal = Journal()
    rejections: Sequence[Rejection] = ()


def configure(model: Model, request: Request) -> Done:
    """Without options it changes nothing, and so only brings a pooled model up to date."""
    given = dict(request.options)
    apply = options.Applying.parse({"apply": given.pop("apply", None)}).apply
    after = configured(model, given, request.context)
    theirs = partitions.configure(model, after, given, apply, request.context)
    return _concluded(model, after, theirs, apply, request.context)


def forget(model: Model, request: Request) -> Done:
    asked = options.Forgetting.parse(request.options)
    after = forgetting(model, asked, request.entry[0].decode(), request.context)
    theirs = partitions.forget(model, request.options, asked.apply, request.context)
    done = _concluded(model, after, theirs, asked.apply, request.context)
    return done._replace(reply=done.reply.model_copy(update={"removed": done.reply.removed or 0}))


def _concluded(model: Model, after: Model, theirs: int, apply: bool, context: Context) -> Done:
    """Given how many rows leave its partitions."""
    removed = theirs + max(0, model.learner.dataset.learned - after.learner.dataset.learned)
    message = f"{removed:,} of its rows {'left' if apply else 'would leave'} the model"
    reply = Reply(
        status="ok", applied=apply, removed=removed or None, message=message if removed else None
    )
    if apply:
        return Done(after, reply)
    return Done(model, reply, trial=pooled(after, context, always=True))


def train(model: Model, request: Request) -> Done:
    objective = model.settings.model_dump(include=set(ObjectiveOptions.model_fields))
    training = options.LiveTraining.parse({**objective, **request.options})
    model.history.check_name(training.name)
    context = request.context
    buffer = model.buffer(context)
    reply, found = run_training(model, training, buffer, context.carry_on, context.interrupt)
    if not (found and training.apply):
        return Done(model, reply.model_copy(update={"applied": False}), found)
    former, replaced = model.latest.theta, None
    if former.any() and not np.allclose(former, found.theta, rtol=1e-9, atol=0):
        model, replaced = _with_latest_kept(model)
    fitted = found.J.objective.tracks_threshold and model.settings.huber_delta == "auto"
    model = model.serving(found.theta, found.J.thresholds if fitted else None)
    kept = {"applied": True, "saved": True, "name": training.name, "replaced": replaced}
    return Done(model, reply.model_copy(update=kept), found)


def _with_latest_kept(model: Model) -> tuple[Model, int]:
    """Also the version that has its θ, which may be in the history already."""
    if documents := model.history.documents:
        last = Saved.model_validate_json(documents[max(documents)])
        theta = report.by_target(model.latest.dataset, model.latest.theta)
        if max(documents) == model.version or last.theta == theta:
            return model, last.version
    return report.with_version_kept(model, Reply()), model.version


def run_training(
    model: Model,
    training: options.Training,
    buffer: Iterable[Rows],
    carry_on: Callable[[Callable[[], Unsent]], bool],
    interrupt: Callable[[], None] = lambda: None,
) -> tuple[Reply, Found | None]:
    dataset, settings = model.latest.dataset, model.settings
    if LOSSES[training.loss].is_yes_no != LOSSES[settings.loss].is_yes_no:
        raise InputError("logistic loss changes what θ predicts, so set it with configure")
    if training.intercept != settings.intercept and (
        report.levels_of(dataset.design) or settings.terms
    ):
        raise InputError(
            "the intercept decides which levels have features, so set it with configure"
        )

    _check_no_class_is_refused(dataset)

    def load_rows() -> Blocks | None:
        if model.pool:
            raise InputError("a pooled model has no rows to step over; use method=batch or exact")
        if window := dataset.window_rows():
            return Blocks.of(window)
        usable = (dataset.design.check(rows)[0] for rows in buffer)
        held_bytes = np.inf if isinstance(buffer, list) else HELD_BYTES
        rows = spooled(dataset.design.examples_of(usable), dataset.aging, held_bytes)
        return rows and replace(rows, interrupt=interrupt)

    def progress(run: Run, reply: Callable[[], Reply]) -> Unsent:
        now = {"theta": report.by_target(dataset, run.theta), "J": finite(run.J)}
        return Unsent(before().model_copy(update=now), reply())

    before = cache(lambda: report.describe(model))
    trainer = Trainer(dataset, training, load_rows)
    return trainer.train(model.latest.theta, lambda *at: carry_on(lambda: progress(*at)))


def _check_no_class_is_refused(dataset: Dataset) -> None:
    """A few strays do no harm, unless they were all there was of the other class."""
    for each in dataset.refused.reasons:
        if each.example.reason.startswith((NOT_A_CLASS, NOT_YES_OR_NO)) and dataset.summary:
            has_one_class = not dataset.summary.variances[dataset.design.places[each.example.field]]
            if has_one_class or each.count >= max(_FEWEST_IN_A_CLASS, dataset.rows / 10):
                raise InputError(
                    f"a whole class seems to have been refused, in {each.count:,} rows like "
                    f"{each.example}; give positive, or na for a value that is neither"
                )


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
    after, journal, rejections = model.reading(Batch.of(late))
    for reason, *_ in journal.refused.values():
        raise InputError(reason)
    return Done(after, reply, journal=journal, rejections=rejections)


def save(model: Model, request: Request) -> Done:
    name = options.Saving.parse(request.options).name
    model.history.check_name(name)
    if not model.latest.dataset.rows:
        raise InputError("the model has no rows yet, and so no θ to save")
    return Done(model, Reply(status="ok", saved=True, name=name))


def pin(model: Model, request: Request) -> Done:
    history = model.history.pinning(options.Pinning.parse(request.options).version)
    history.check_can_serve(model.settings)
    return Done(replace(model, history=history))


def unpin(model: Model, request: Request) -> Done:
    options.Options.parse(request.options)
    return Done(replace(model, history=replace(model.history, pin=None)))


def reset(model: Model, request: Request) -> Done:
    """A file may now be pushed again. Any other repeat is still a repeat."""
    options.Options.parse(request.options)
    partitions.reset(model, request.context)
    emptied = replace(
        model,
        learner=new_learner(model.settings),
        provisional=None,
        producers=replace(model.producers, files={}),
        labels=model.labels.cleared(),
        forgotten=[Forgotten((0, 0), id_order(request.entry[0].decode()))],  # should trimming wait
        lost=0,
        skipped=0,
    )
    others = set(model.settings.sources) - set(partitions.partitions_of(model))
    return Done(
        emptied, Reply(status="ok", message="its sources keep their rows" if others else None)
    )


COMMANDS = {
    each.__name__: each
    for each in (configure, train, cancel, predict, save, pin, unpin, reset, forget)
}
