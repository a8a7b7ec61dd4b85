"""`forget`: the model that there would be, had some entries never come."""

from dataclasses import replace

from thetastream.errors import InputError
from thetastream.model import suspects
from thetastream.model.admission import covered
from thetastream.model.context import Context
from thetastream.model.learner import Learner
from thetastream.model.modes import mode_of
from thetastream.model.replay import relearned
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Forgotten
from thetastream.schemas.entries import id_order, last_id_of
from thetastream.schemas.options import Forgetting


def forgetting(model: Model, options: Forgetting, now: str, context: Context) -> Model:
    first = id_order(options.from_id or "0")
    last = min(id_order(now), last_id_of(options.to_id or now))
    cut = Forgotten(first, last, options.row or 0, options.producers)
    after, names_any = _unsaid(model, cut, context)
    try:
        learned = relearned(model, after, context, may_refuse=lambda refusal: True)
    except InputError:
        if not (learner := _without_suspect(model.learner, cut)):
            raise
        return replace(after, learner=learner, provisional=None)
    return learned if names_any else replace(model, producers=after.producers)


def _unsaid(model: Model, cut: Forgotten, context: Context) -> tuple[Model, bool]:
    """The entries may be sent again. Also returns whether any is in the buffer."""
    producers, labels, names_any, oldest = model.producers, model.labels, False, None
    for batch, journal in context.entries():
        oldest = oldest or id_order(batch.first_id)
        named = covered(cut, batch, journal)
        for earlier in (each for each in model.forgotten if not each.row):
            named &= ~covered(earlier, batch, journal)
        names_any |= bool(named.any())
        if cut.row and cut.row != 1:
            continue
        stamps = [s for i, s in batch.stamps.items() if named[i] and s.entry not in journal.repeats]
        producers = producers if cut.row else producers.unread(stamps)
        for index, late in batch.late.items():
            row = journal.labelled.get(late.entry)
            if named[index] and (row or not late.is_label):
                keeps_row = row is not None and (row.at, row.sequence) < cut.first
                labels = labels.undoing(late.id, row, keeps_row)
    files = {name: runs for name, runs in producers.files.items() if name not in cut.producers}
    # A range may still name the prediction of a buffered label, for as long as ids last.
    since = (oldest or cut.last)[0] - 1000 * model.settings.id_lifetime
    forgotten = [*(each for each in model.forgotten if each.last[0] >= since), cut]
    producers = replace(producers, files=files)
    return replace(model, producers=producers, labels=labels, forgotten=forgotten), names_any


def _without_suspect(learner: Learner, cut: Forgotten) -> Learner | None:
    """A row that was kept apart needs no others, unless they have followed from it."""
    dataset, mode = learner.dataset, mode_of(learner.settings)
    uses = dataset.design.spec.uses
    have_followed = mode.steps_by_row or (uses and (uses.is_tuned or uses.has_lags or learner.held))
    for suspect in dataset.suspects if cut.first == cut.last and not have_followed else ():
        ms, sequence, row = (
            (0, 0, 0) if suspect.row.entries is None else suspect.row.entries[0].tolist()
        )
        is_named = (ms, sequence) == cut.first and cut.row in (row, row or 1)
        if is_named and suspect.gaps == sum(dataset.traffic.gaps.values()):
            # The errors so far were that row's doing.
            after = Learner.on(suspects.without(dataset, suspect), learner.settings)
            return mode.resumed(after, learner.theta)
    return None
