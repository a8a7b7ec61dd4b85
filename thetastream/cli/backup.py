"""`backup` and `restore`: a model, with its buffered rows, to a file and back."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, ModelName, RedisUrl
from thetastream.cli.models import existing, published
from thetastream.cli.terminal import as_json, note, say
from thetastream.client import Client
from thetastream.store.archive import model_in

BackupFile = Annotated[Path, Parameter(help="The backup file.")]
NewName = Annotated[
    str | None, Parameter(name="--as", metavar="NAME", help="Default: the name that it had.")
]
Replace = Annotated[bool, Parameter(show_default=False, help="Replace a model of that name.")]


def backup(
    model: ModelName, file: BackupFile, /, *, redis: RedisUrl = None, json: AsJson = False
) -> None:
    with Client(redis) as client:
        source = existing(client, model)
        source.backup(file)
        snapshot = published(source)
    size = file.stat().st_size
    if json:
        say(as_json({"model": model, "file": str(file), "bytes": size}))
    else:
        say(f"Saved {model} to {file}, {report.count(size, 'byte')}.")
    sources = (
        [s for s in snapshot.settings.sources if s not in snapshot.partitions] if snapshot else []
    )
    if sources:
        note(f"warning: its sources are not in the file; back up each: {report.some(sources)}")


def restore(
    file: BackupFile,
    /,
    *,
    name: NewName = None,
    replace: Replace = False,
    redis: RedisUrl = None,
    json: AsJson = False,
) -> None:
    with Client(redis) as client:
        model = client.model(model_in(file) if name is None else name)
        model.restore(file, replace=replace)
        snapshot = published(model)
        sources = snapshot.settings.sources if snapshot else []
        absent = [source for source in sources if not client.model(source).exists()]
    if json:
        say(as_json({"restored": model.name}))
    else:
        say(f"Restored {report.heading(snapshot) if snapshot else model.name}.")
    if absent:
        note(f"warning: it lacks its sources' rows until you restore {report.some(absent)}")
