"""`push`: a file's rows into a model."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from thetastream.cli import report
from thetastream.cli.flags import AsJson, DataFile, Drop, ModelName, RedisUrl, with_options
from thetastream.cli.intake import Intake, open_table
from thetastream.cli.terminal import Advance, counted, progress_bar
from thetastream.client import Client, Model
from thetastream.errors import InputError, NoWorkerError
from thetastream.schemas.documents import Rejection, RejectionCount, Snapshot
from thetastream.schemas.options import Dataset
from thetastream.tables.header import find_columns
from thetastream.tables.table import Table


@with_options(Dataset)
def push(
    model: ModelName,
    file: DataFile,
    /,
    *,
    drop: Drop = None,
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
        if changes or before is None:
            before = learner.configure(**changes)
        sent = learner.push_tables(counted(tables, advance, "sent"), lines.record)
        after = _wait_until_learned(learner, before, sent, advance)

    reasons = list(_new_reasons(before, after, lines))
    learned, rejected = after.rows - before.rows, after.rejected - before.rejected
    intake = Intake(file, tables, after, learned, rejected, reasons)
    intake.require_rows()
    intake.conclude([after.model_dump_json()] if json else report.describe_model(after), json)


class _FileLines:
    """The file's line for each row of each entry. Lines step evenly, so they pack very small."""

    def __init__(self) -> None:
        self._steps: dict[str, bytes] = {}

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

    try:
        return model.sync(on_progress=show_progress)
    except NoWorkerError as error:
        raise NoWorkerError(
            f"{error}\nThe {report.count(sent, 'row')} sent will wait in Redis: do not push again."
        ) from None
