"""`forget`: take entries back out of a model."""

from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.describing import describe_model
from thetastream.cli.flags import AsJson, Drop, ModelName, RedisUrl, with_options
from thetastream.cli.models import existing
from thetastream.cli.terminal import say
from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.options import FileOptions, Forgetting

_TIME = "ISO, such as 2027-01-02T09:30, and local unless it has an offset."
From = Annotated[str | None, Parameter(name="--from", metavar="TIME", help=f"The start: {_TIME}")]
To = Annotated[str | None, Parameter(metavar="TIME", help="The end, which is left in.")]
File = Annotated[str | None, Parameter(help="A file that was pushed: forget what it brought.")]


@with_options(Forgetting, FileOptions)
def forget(
    model: ModelName,
    file: File = None,
    *,
    since: From = None,
    to: To = None,
    drop: Drop = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **options: Any,
) -> None:
    options |= {"from_id": str(_milliseconds(since))} if since else {}
    options |= {"to_id": str(_milliseconds(to) - 1)} if to else {}
    reading = {name: options.pop(name) for name in options.keys() & FileOptions.model_fields}
    with Client(redis) as client:
        learner = existing(client, model)
        if file:
            from thetastream.client.files import PushedFiles  # NumPy, which ids do not need
            from thetastream.ingest.files import FileTables

            parts, targets = (snapshot := learner.sync()).partitions, snapshot.settings.targets
            files = PushedFiles(learner, list(map(client.model, parts)), targets)
            found = files.recognise(
                FileTables(file, targets, drop or (), snapshot.settings.na, **reading)
            )
            if not found.akin:
                raise InputError(f'model "{model}" does not know the rows of {file}')
            if found.mostly_others:
                raise InputError(f"the rows of {file} came in a longer file; name that one")
            options["producers"] = files.copies_of(found.akin)
        reply = learner.forget(**options)
    described = [*report.removal(reply), "", *describe_model(reply)]
    say(*[reply.to_json()] if json else described)


def _milliseconds(time: str) -> int:
    try:
        return max(1, round(datetime.fromisoformat(time).timestamp() * 1000))
    except (ValueError, OverflowError):
        raise InputError(f'"{time}" is not a time. Give it in {_TIME}') from None
