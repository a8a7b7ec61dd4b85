"""`push`: a file's rows into a model."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.flags import AsJson, DataFile, Drop, ModelName, RedisUrl, with_options
from thetastream.cli.intake import Intake, open_table
from thetastream.cli.partitions import partitions_of, set_up
from thetastream.cli.terminal import Advance, counted, note, progress_bar, say
from thetastream.client import Client, Model
from thetastream.errors import InputError, NoWorkerError
from thetastream.schemas.documents import Rejection, RejectionCount, Snapshot
from thetastream.schemas.options import Dataset
from thetastream.tables.files import FileTables
from thetastream.tables.header import find_columns
from thetastream.tables.outgoing import CELLS_PER_ENTRY
from thetastream.tables.table import Table

Again = Annotated[
    bool, Parameter(show_default=False, help="Add a file that the model has already read.")
]
Partitions = Annotated[
    int | None,
    Parameter(
        validator=validators.Number(gte=2, lte=1024),
        metavar="N",
        help="Spread the rows over N models, which this one pools.",
    ),
]


@with_options(Dataset)
def push(
    model: ModelName,
    file: DataFile,
    /,
    *,
    drop: Drop = None,
    again: Again = False,
    partitions: Partitions = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **options: Any,
) -> None:
    with Client(redis) as client, progress_bar("waiting for the worker") as advance:
        learner, lines = client.model(model), _FileLines()
        before = learner.sync() if learner.exists() else None
        if before:
            options.setdefault("targets", before.settings.targets)
        tables, meaning = open_table(file, drop or (), options)
        changes = _changes(meaning, before) if before else meaning
        before = set_up(client, model, before, changes, partitions)
        parts = partitions_of(before)

        def send(producer: str) -> int:
            chunks = counted(lines.counting(tables), advance, "sent")
            return learner.push_tables(chunks, lines.record, producer=producer, through=parts)

        try:
            latest, following = _producers(tables, map(client.model, [model, *parts]))
            sent = send(latest)
            if again and not sent:
                sent = send(following)
            after = _wait_until_learned(learner, before, sent, advance)
        except NoWorkerError as error:
            raise NoWorkerError(f"{error}\n{_how_to_finish(again)}") from None
        except KeyboardInterrupt:
            note(f"Interrupted. {_how_to_finish(again)}")
            raise

    output = [after.model_dump_json()] if json else report.describe_model(after)
    skipped = lines.rows - sent
    if skipped and not sent and after.rows:
        say(*output, *([] if json else [""]))
        (note if json else say)(
            f"Nothing was sent: {model} has already read {report.source(file)}. "
            "To add its rows a second time, use --again."
        )
        return
    reasons = list(_new_reasons(before, after, lines))
    learned, rejected = after.rows - before.rows, after.rejected - before.rejected
    if skipped and not after.rows:  # the reasons are as they were the first time
        rejected, reasons = after.rejected, after.rejected_by_reason
    intake = Intake(file, tables, after, learned, rejected, reasons)
    if not (skipped and after.rows):
        intake.require_rows()
    intake.conclude(output, json)
    if skipped:
        (note if json else say)(f"Skipped {report.count(skipped, 'row')} sent by an earlier push.")


def _producers(tables: FileTables, models: Iterable[Model]) -> tuple[str, str]:
    """The producer of this file's latest copy in the models, or of its first; and of the next."""
    digest = hashlib.sha256(repr((tables.identity(), CELLS_PER_ENTRY)).encode()).hexdigest()
    stem = f"file:{digest[:32]}."
    known = (name.removeprefix(stem) for m in models for name in m.producers() if stem in name)
    latest = max(map(int, filter(str.isdecimal, known)), default=1)
    return f"{stem}{latest}", f"{stem}{latest + 1}"


def _how_to_finish(again: bool) -> str:
    how = "without --again" if again else "the same way"
    return f"The rows sent so far are kept. To finish, push the file {how}: no row is doubled."


class _FileLines:
    """The file's line for each row of each entry. Lines step evenly, so they pack very small."""

    def __init__(self) -> None:
        self._steps: dict[str, bytes] = {}
        self.rows = 0  # in the file, sent or not

    def counting(self, tables: Iterable[Table]) -> Iterator[Table]:
        self.rows = 0
        for table in tables:
            self.rows += len(table)
            yield table

    def record(self, entry: str, table: Table) -> None:
        if table.lines is not None:
            steps = np.diff(table.lines, prepend=0).astype(np.int64)
            self._steps[entry] = zlib.compress(steps.tobytes(), 1)

    def locate(self, rejection: Rejection) -> Rejection:
        if rejection.entry not in self._steps:  # another producer's
            return rejection
        steps = np.frombuffer(zlib.decompress(self._steps[rejection.entry]), np.int64)
        return rejection.model_copy(update={"line": int(steps[: rejection.row].sum())})


def _changes(meaning: dict[str, Any], model: Snapshot) -> dict[str, Any]:
    """The options that the model does not have already."""
    settings = model.settings.model_dump()
    changes = {name: value for name, value in meaning.items() if value != settings[name]}
    for name in ("targets", "features", "categorical"):
        if changes.get(name) and _same_columns(changes[name], settings[name] or []):
            del changes[name]
    if model.rows and "targets" in changes:
        raise InputError(
            f'model "{model.model}" has learned to predict {report.setting(settings["targets"])}, '
            f"not {report.setting(changes['targets'])}; "
            "push to a new model, or delete this one first"
        )
    return changes


def _same_columns(these: list[str], those: list[str]) -> bool:
    return len(these) == len(those) and None not in find_columns(tuple(these), tuple(those))


def _new_reasons(before: Snapshot, after: Snapshot, lines: _FileLines) -> Iterator[RejectionCount]:
    earlier = {report.kind(each.example): each.count for each in before.rejected_by_reason}
    for each in after.rejected_by_reason:
        if (count := each.count - earlier.get(report.kind(each.example), 0)) > 0:
            yield RejectionCount(count=count, example=lines.locate(each.example))


def _wait_until_learned(model: Model, before: Snapshot, sent: int, advance: Advance) -> Snapshot:
    def show_progress(now: Snapshot) -> None:
        done = now.rows + now.rejected - before.rows - before.rejected
        advance(f"learned {done:,} of {sent:,} rows", done, sent)

    return model.sync(on_progress=show_progress)
