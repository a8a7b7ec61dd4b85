"""The one way in which a model changes: `apply` gives the next, and what to publish and store."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from rpds import List

from thetastream.errors import InputError, suggestion
from thetastream.ingest.names import repeated
from thetastream.ingest.wire.batch import Batch
from thetastream.model import report
from thetastream.model.commands import COMMANDS, Done, Request
from thetastream.model.context import Context
from thetastream.model.pooling import pooled
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Rejection, Reply, Result, Snapshot
from thetastream.schemas.entries import Entry, Stamp, command_of, id_order, pop_sender


@dataclass(frozen=True)
class Applied:
    model: Model
    snapshot: Snapshot
    results: list[Result] = field(default_factory=list)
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


def apply(model: Model, read: Read, context: Context) -> Applied:
    labels, lost = model.labels._replace(changed=List()), model.lost + read.lost
    model = replace(model, labels=labels, lost=lost, held_by=read.held_by)
    if model.forgotten and id_order(read.last_id) < id_order(model.last_id):  # a new stream
        model = replace(model, forgotten=[])
    if isinstance(read.content, Batch):
        return _learn(model, read.content, read.last_id, context)
    return _obey(model, read.content, context)


def _learn(before: Model, batch: Batch, last_id: str, context: Context) -> Applied:
    model, journal, rejections = before.reading(batch)
    model = pooled(model, context, always=model.learner is not before.learner)
    model = replace(model, version=model.version + 1, last_id=last_id)
    snapshot = report.as_served(model)
    results = [Result.of(snapshot, Reply(kind="update")), *_drifts(before, model, snapshot)]
    return Applied(model, snapshot, results, rejections, journal)


def _drifts(before: Model, model: Model, snapshot: Snapshot) -> Iterator[Result]:
    for drift in model.learner.drifts:
        if drift.row > before.learner.dataset.learned:
            yield Result.of(snapshot.model_copy(update={"drift": drift}), Reply(kind="drift"))


def _obey(model: Model, entry: Entry, context: Context) -> Applied:
    request, options = entry[0].decode(), command_of(entry[1])
    name = options.pop("_command")
    try:
        is_repeat = False
        if sent := pop_sender(options):
            producers, repeats = model.producers.reading([Stamp(request, *sent)])
            model, is_repeat = replace(model, producers=producers), bool(repeats)
        command = _pass_over if is_repeat else _command_in(name, entry)
        done = command(pooled(model, context, always=False), Request(entry, options, context))
    except InputError as error:
        done = Done(model, Reply(status="invalid", message=str(error)))

    after = pooled(done.model, context, always=done.model.learner is not model.learner)
    after = replace(after, version=model.version + 1, last_id=request)
    reply, shown = done.reply, replace(done.trial or after, version=after.version, last_id=request)
    after = report.with_version_kept(after, reply) if reply.saved else after
    snapshot = report.as_served(after)
    result = Result.of(
        report.describe(shown, done.found) if done.found or done.trial else snapshot, reply
    )
    empties_buffer = (name, reply.status) == ("reset", "ok") and not is_repeat
    results = [addressed(result, entry)]
    return Applied(after, snapshot, results, list(done.rejections), done.journal, empties_buffer)


def addressed(result: Result, entry: Entry) -> Result:
    """Naming the command that it answers."""
    options = command_of(entry[1])
    sender = (
        "{_producer}:{_seq}".format_map(options) if {"_producer", "_seq"} <= set(options) else None
    )
    about = {"command": options["_command"][:40], "request": entry[0].decode(), "sender": sender}
    return result.model_copy(update=about)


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
