"""`push`: a file's rows into a model."""

from typing import Annotated, Any

from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.describing import describe_model
from thetastream.cli.flags import AsJson, DataFile, Drop, ModelName, RedisUrl, with_options
from thetastream.cli.intake import Intake
from thetastream.cli.terminal import note, progress_bar, say
from thetastream.client import Client
from thetastream.client.pushing import FilePush
from thetastream.errors import NoWorkerError
from thetastream.schemas.options import FileOptions, Settings

Again = Annotated[
    bool, Parameter(show_default=False, help="Add a file that the model has already read.")
]
Replace = Annotated[
    bool, Parameter(show_default=False, help="Forget an earlier copy of the file that differs.")
]
Partitions = Annotated[
    int | None,
    Parameter(
        validator=validators.Number(gte=2, lte=1024),
        metavar="N",
        help="Spread the rows over N models, which this one pools.",
    ),
]


@with_options(FileOptions, Settings)
def push(
    model: ModelName,
    file: DataFile,
    /,
    *,
    drop: Drop = None,
    again: Again = False,
    replace: Replace = False,
    partitions: Partitions = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **options: Any,
) -> None:
    with Client(redis) as client, progress_bar("waiting for the worker") as advance:
        pushing = FilePush(client, model, file, options, drop or (), partitions)
        try:
            pushed = pushing.run(again, replace, advance)
        except NoWorkerError as error:
            raise NoWorkerError(f"{error}\n{_how_to_finish(again)}") from None
        except KeyboardInterrupt:
            note(f"Interrupted. {_how_to_finish(again)}")
            raise

    after, skipped = pushed.model, pushed.skipped
    output = [after.model_dump_json()] if json else describe_model(after)
    if pushed.removed:
        note(f"{report.count(pushed.removed, 'earlier row')} left the model.")
    if skipped and not (pushed.sent or pushed.learned or pushed.rejected):
        say(*output, *([] if json else [""]))
        (note if json else say)(
            f"Nothing was sent: {model} has already read {report.source(file)}, "
            f"and has learned {report.count(after.rows, 'row')}. --again would add a second copy."
        )
        return
    intake = Intake(file, pushing.tables, after, pushed.learned, pushed.rejected, pushed.reasons)
    if not (skipped and after.rows):
        intake.require_rows()
    intake.conclude(output, json)
    if skipped:
        (note if json else say)(f"Skipped {report.count(skipped, 'row')} sent by an earlier push.")


def _how_to_finish(again: bool) -> str:
    how = "without --again" if again else "the same way"
    return f"The rows sent so far are kept. To finish, push the file {how}: no row is doubled."
