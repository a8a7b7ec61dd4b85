"""`show`, `rejected`, `list` and `delete`: the commands that need no worker."""

from typing import Annotated

from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.flags import AsJson, ModelName, RedisUrl
from thetastream.cli.terminal import as_json, note, say
from thetastream.client import Client, Model
from thetastream.errors import NoDataError, StoreError, suggestion
from thetastream.schemas.documents import Snapshot

Count = Annotated[
    int,
    Parameter(validator=validators.Number(gte=1, lte=10**9), help="How many of the latest rows."),
]


def existing(client: Client, name: str) -> Model:
    """The model, which a slip in its name must not create."""
    model = client.model(name)
    if not model.exists():
        hint = suggestion(name, client.models()) or "; push rows to make it"
        raise NoDataError(f'there is no model "{name}"{hint}')
    return model


def published(model: Model) -> Snapshot | None:
    try:
        return model.current()
    except NoDataError:
        return None


def show(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client:
        source = existing(client, model)
        snapshot = source.current()
        say(*([snapshot.model_dump_json()] if json else report.describe_model(snapshot)))
        if (backlog := source.backlog()) and not client.workers():
            note(f"warning: no worker is running; unread input entries: {backlog:,}")


def rejected(
    model: ModelName, /, *, count: Count = 20, redis: RedisUrl = None, json: AsJson = False
) -> None:
    with Client(redis) as client:
        source = existing(client, model)
        snapshot, latest = source.current(), source.rejections(count)
    if json:
        say(*(each.model_dump_json(exclude_none=True) for each in latest))
    elif snapshot.rejected:
        say(*report.describe_rejections(snapshot.rejected, snapshot.rejected_by_reason))
        say("", "The latest, newest last:", *(f"  {report.placed(each)}" for each in latest))
    else:
        say(f"{model} has rejected no rows.")


def list_models(*, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client:
        models = {name: client.model(name) for name in client.models()}
        rows = [_overview(name, model) for name, model in models.items()]
    if json:
        say(as_json(rows))
    elif rows:
        say(*report.table([list(rows[0]), *([*map(_cell, row.values())] for row in rows)]))
    else:
        say("There are no models. Make one with: thetastream push MODEL FILE --target COLUMN")


def _overview(name: str, model: Model) -> dict[str, str | float | None]:
    snapshot = published(model)
    return {
        "model": name,
        "mode": snapshot.settings.mode if snapshot else None,
        "rows": snapshot.rows if snapshot else 0,
        "rejected": snapshot.rejected if snapshot else 0,
        "backlog": model.backlog(),
        "J": snapshot.J if snapshot else None,
    }


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else report.number(value)


def delete(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client:
        doomed = existing(client, model)
        snapshot = _readable(doomed)
        parts = snapshot.partitions if snapshot else []
        for part in parts:  # first, so that an interrupted delete can be run again
            client.model(part).delete()
        doomed.delete()
    if json:
        say(as_json({"deleted": model} | ({"partitions": parts} if parts else {})))
        return
    say(f"Deleted {model}{f' and its partitions, {report.some(parts)}' if parts else ''}.")
    if snapshot and (others := [name for name in snapshot.settings.sources if name not in parts]):
        say(f"Its sources are kept: {report.some(others)}.")


def _readable(model: Model) -> Snapshot | None:
    """A model that is held up, or whose keys are damaged, can still be deleted."""
    try:
        return published(model)
    except (StoreError, ValueError):
        return None
