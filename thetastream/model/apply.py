"""The one way in which a model changes: `apply` gives the next, and what to publish and store."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import cast

from rpds import List

from thetastream.core.descent import StoppedError
from thetastream.errors import InputError, suggestion
from thetastream.ingest.names import repeated
from thetastream.ingest.wire.batch import Batch
from thetastream.model import report
from thetastream.model.commands import COMMANDS, Done, Request
from thetastream.model.context import Context, Sources
from thetastream.model.findings import with_findings
from thetastream.model.learning import concluded
from thetastream.model.pooling import pooled
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Rejection, Reply, Snapshot, Unsent
from thetastream.schemas.entries import Entry, Stamp, command_of, id_order, pop_sender

_UPDATE = Reply(kind="update")


@dataclass(frozen=True)
class Applied:
    model: Model
    snapshot: Snapshot
    results: list[Unsent] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    journal: Journal = field(default_factory=Journal)
    empties_buffer: bool = False


@dataclass(frozen=True)
class Read:
    """The log's next entries: some rows, or one command."""

    content: Batch | Entry
    last_id: str
    lost: int = 0  # entries before them that were removed unread
    held_by: str = ""


def apply(model: Model, read: Read, context: Sources) -> Applied:
    """A command needs a whole `Context`."""
    labels, lost = model.labels._replace(changed=List()), model.lost + read.lost
    model = replace(model, labels=labels, lost=lost, held_by=read.held_by)
    if model.forgotten and id_order(read.last_id) < id_order(model.last_id):  # a new stream
        model = replace(model, forgotten=[])
    if isinstance(read.content, Batch):
        return _learn(model, read.content, read.last_id, context)
    return _obey(model, read.content, cast(Context, context))


def _learn(before: Model, batch: Batch, last_id: str, context: Sources) -> Applied:
    model, journal, rejections = before.reading(batch)
    model = _next(before, model, last_id, context, solves=False)
    snapshot = report.as_served(model)
    results = [Unsent(snapshot, _UPDATE), *_drifts(before, model, snapshot)]
    return Applied(model, snapshot, results, rejections, journal)


def _next(before: Model, model: Model, last_id: str, context: Sources, solves: bool) -> Model:
    """The changed model, made fit to publish as the next version."""
    has_changed = model.learner is not before.learner
    learner = with_findings(concluded(model.learner), afresh=solves)
    model = replace(model, learner=learner, version=before.version + 1, last_id=last_id)
    return pooled(model, context, always=has_changed)


def _drifts(before: Model, model: Model, snapshot: Snapshot) -> Iterator[Unsent]:
    for drift in model.learner.drifts:
        if drift.row > before.learner.dataset.learned:
            yield Unsent(snapshot.model_copy(update={"drift": drift}), Reply(kind="drift"))


def _obey(model: Model, entry: Entry, context: Context) -> Applied:
    request, options = entry[0].decode(), command_of(entry[1])
    name = options.pop("_command")
    try:
        is_repeat = False
        if sent := pop_sender(options):
            producers, repeats = model.producers.reading([Stamp(request, *sent)])
            model, is_repeat = replace(model, producers=producers), bool(repeats)
        command = _pass_over if is_repeat else _command_in(name, entry)
        if not is_repeat:
            context.interrupt()
        done = command(pooled(model, context, always=False), Request(entry, options, context))
    except InputError as error:
        done = Done(model, Reply(status="invalid", message=str(error)))
    except StoppedError as error:
        done = Done(model, Reply(status="cancelled", message=str(error), applied=False))

    after = _next(model, done.model, request, context, solves=name != "predict")
    reply, shown = done.reply, replace(done.trial or after, version=after.version, last_id=request)
    after = report.with_version_kept(after, reply) if reply.saved else after
    snapshot = report.as_served(after)
    described = report.describe(shown, done.found) if done.found or done.trial else snapshot
    empties_buffer = (name, reply.status) == ("reset", "ok") and not is_repeat
    results = [Unsent(described, addressed(reply, entry))]
    return Applied(after, snapshot, results, list(done.rejections), done.journal, empties_buffer)


def addressed(reply: Reply, entry: Entry) -> Reply:
    """Naming the command that it answers."""
    options = command_of(entry[1])
    sender = (
        "{_producer}:{_seq}".format_map(options) if {"_producer", "_seq"} <= set(options) else None
    )
    about = {"command": options["_command"][:40], "request": entry[0].decode(), "sender": sender}
    return reply.model_copy(update=about)


def _command_in(name: str, entry: Entry) -> Callable[[Model, Request], Done]:
    if (twice := repeated([each.decode(errors="replace") for each in entry[1][::2]])) is not None:
        raise InputError(f'option "{twice:.80}" is given twice')
    if name not in COMMANDS:
        hint = suggestion(name, COMMANDS) or f"; use one of {', '.join(COMMANDS)}"
        raise InputError(f'unknown command "{name:.80}"{hint}')
    return COMMANDS[name]


def _pass_over(model: Model, request: Request) -> Done:
    return Done(
        model, Reply(status="ok", message="this command was sent before, and is not repeated")
    )
