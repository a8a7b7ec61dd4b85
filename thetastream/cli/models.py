"""`show`, `rejected`, `list` and `delete`: the commands that need no worker."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.describing import describe_model
from thetastream.cli.flags import AsJson, ModelName, PlotFile, RedisUrl
from thetastream.cli.terminal import as_json, note, say
from thetastream.client import Client, Model
from thetastream.client.health import overviews
from thetastream.errors import NoDataError, StoreError, suggestion
from thetastream.schemas.documents import Snapshot

_LISTED = ("model", "mode", "rows", "rejected", "backlog", "J", "health")

OnlyTerms = Annotated[
    bool, Parameter(show_default=False, help="Print only the formula in use, to give as --terms.")
]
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


def show(
    model: ModelName,
    /,
    *,
    terms: OnlyTerms = False,
    plot: PlotFile = None,
    redis: RedisUrl = None,
    json: AsJson = False,
) -> None:
    with Client(redis) as client:
        source = existing(client, model)
        has_worker = bool(client.workers())
        ((overview, snapshot),) = overviews(client.connection, [model])
        snapshot = snapshot or source.current()
        if plot:
            from thetastream.cli.plots.model import save_model

            save_model(partial(source.predictor, None), source.scene(), plot)
    if terms:
        formula = snapshot.terms or snapshot.settings.terms or "."
        say(as_json({"terms": formula}) if json else formula)
    elif json:
        say(f'{snapshot.model_dump_json().removesuffix("}")},"health":"{overview.health}"}}')
    else:
        heading, *rest = describe_model(snapshot)
        say(f"{heading}, health {overview.health}", *rest)
    if overview.message and overview.message not in snapshot.warnings:
        note(f"warning: {overview.message}")
    if overview.backlog and not has_worker:
        note(f"warning: no worker is running; unread input entries: {overview.backlog:,}")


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
        seen = overviews(client.connection, client.models())
        rows = [{name: getattr(each, name) for name in _LISTED} for each, _ in seen]
    if json:
        say(as_json(rows))
    elif rows:
        say(*report.table([list(rows[0]), *([*map(_cell, row.values())] for row in rows)]))
    else:
        say("There are no models. Make one with: thetastream push MODEL FILE --target COLUMN")


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else report.number(value)


def delete(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client:
        doomed = existing(client, model)
        snapshot, parts = _readable(doomed), doomed.partitions()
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
