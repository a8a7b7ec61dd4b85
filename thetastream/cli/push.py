"""`push`: a file's rows into a model."""

from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, DataFile, Drop, ModelName, RedisUrl
from thetastream.cli.terminal import Advance, counted, note, progress_bar, say
from thetastream.client import Client, Model
from thetastream.errors import InputError, NoWorkerError
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.options import Dataset
from thetastream.tables.files import read_file

Targets = Annotated[
    list[str] | None,
    Parameter(metavar="COLUMN", help="A column to predict. Repeatable. Default: the model's."),
]


def push(
    model: ModelName,
    file: DataFile,
    /,
    *,
    target: Targets = None,
    drop: Drop = None,
    redis: RedisUrl = None,
    json: AsJson = False,
) -> None:
    with Client(redis) as client:
        learner = client.model(model)
        with progress_bar("waiting for the worker") as advance:
            before = learner.sync() if learner.exists() else None
            targets = _choose_targets(target, before)
            tables = read_file(file, targets=targets, drop=drop or ())
            if before is None or set(targets) != set(before.settings.targets):
                before = learner.configure(targets=targets)
            sent = learner.push_tables(counted(tables, advance, "sent"))
            after = _wait_until_learned(learner, before, sent, advance)
        learned, rejected = after.rows - before.rows, after.rejected - before.rejected
        examples = learner.rejections(min(rejected, report.REJECTIONS_SHOWN)) if rejected else []

    note(*report.describe_rejections(rejected, examples))
    if learned <= 0:
        cause = "every row was rejected" if rejected else "it has no rows"
        raise InputError(f"nothing was learned from {file}: {cause}")
    if json:
        say(after.model_dump_json())
    else:
        summary = f"Learned {report.count(learned, 'row')}, rejected {rejected:,}."
        say(summary, "", *report.describe_model(after))


def _choose_targets(asked: list[str] | None, model: Snapshot | None) -> list[str]:
    if not asked:
        return (model.settings if model else Dataset()).targets
    if model and model.rows and set(asked) != set(model.settings.targets):
        raise InputError(
            f'model "{model.model}" has learned to predict {report.setting(model.settings.targets)}'
            f", not {report.setting(asked)}; push to a new model, or delete this one first"
        )
    return Dataset.parse({"targets": asked}).targets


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
