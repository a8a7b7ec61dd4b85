"""The dataset that several models' rows would make together, from their summaries alone."""

from dataclasses import replace

from thetastream.core.aging import NEVER, Aging, Clock
from thetastream.core.retention import RunningSummary
from thetastream.core.summary import Summary
from thetastream.design.design import Design
from thetastream.design.pooling import pooled_design
from thetastream.errors import InputError
from thetastream.ingest.names import find_columns
from thetastream.model.context import Sources
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Learner
from thetastream.model.learning import new_learner
from thetastream.model.modes import Batch
from thetastream.model.state import Model, Pool
from thetastream.model.tally import Tally
from thetastream.schemas.options import Settings


def pooled(model: Model, context: Sources, always: bool) -> Model:
    """Up to date with its sources, or else with the θ that it had and the reason."""
    if not model.settings.sources:
        return replace(model, pool=None) if model.pool else model
    commits = context.commits(model.settings.sources)
    if model.pool and commits == model.pool.commits and not always:
        return model
    try:
        return replace(model, pool=pool_of(model, context, commits))
    except InputError as error:
        learner = model.pool.learner if model.pool else new_learner(model.settings)
        return replace(model, pool=Pool(learner, commits, f"θ is not up to date: {error}"))


def pool_of(model: Model, context: Sources, commits: dict[str, str]) -> Pool:
    if model.name in commits:
        raise InputError("a model cannot be its own source; its own rows count anyway")
    if (uses := model.learner.design.spec.uses) and (uses.is_tuned or uses.has_lags):
        raise InputError(
            "sources cannot be pooled exactly under auto, curve, shrink or a lag, which each "
            "model makes from its own rows; use other terms, or one model"
        )
    sources = context.datasets(commits)
    learner = Learner.on(
        _together(model.settings, {"": model.learner.dataset, **sources}), model.settings
    )
    absent = ", ".join(name for name in commits if name not in sources)
    problem = absent and f"these sources do not exist, or are not read yet: {absent}"
    return Pool(Batch().resumed(learner, learner.theta), commits, problem)


def _together(settings: Settings, sources: dict[str, Dataset]) -> Dataset:
    refused = Tally.sum(
        [
            Tally(source.refused.count, [each.in_source(name) for each in source.refused.reasons])
            for name, source in sources.items()
        ]
    )
    now = max((s.aging.now for s in sources.values() if isinstance(s.aging, Clock)), default=NEVER)
    learned = {name: aged for name, s in sources.items() if (aged := _as_of(now, s)).covered}
    empty = replace(new_learner(settings).dataset, refused=refused)
    if not learned:
        return empty
    design = pooled_design(empty.design.spec, {name: each.design for name, each in learned.items()})
    summary = Summary.pooled([_translated(name, each, design) for name, each in learned.items()])
    return replace(
        empty,
        design=design,
        retained=RunningSummary(summary, design.no_examples, settled_at=now),
        aging=next((each.aging for each in learned.values() if each.aging.half_life), Aging()),
        rows=sum(source.covered for source in learned.values()),
    )


def _as_of(now: float, source: Dataset) -> Dataset:
    """A quiet source ages by the others' clock. A window, known by its summary, leaves whole."""
    if not (isinstance(clock := source.aging, Clock) and clock.now > NEVER and source.summary):
        return source
    if not clock.half_life:
        return source if now - clock.now < clock.reach else replace(source, in_window=0)
    summary = source.summary.faded((now - clock.now) / clock.half_life)
    return replace(source, retained=RunningSummary(summary, source.design.no_examples), suspects=[])


def _translated(name: str, source: Dataset, design: Design) -> Summary:
    targets = [j for j in find_columns(source.targets, design.spec.targets) if j is not None]
    if len(targets) < len(design.spec.targets):
        predicts = ", ".join(source.targets)
        raise InputError(f'source "{name}" predicts {predicts}; configure targets to match')
    if not source.summary:
        raise InputError(f'source "{name}" keeps no summary to pool')
    return source.summary.mapped(
        design.map_from(source.design), len(source.design.features), targets
    )
