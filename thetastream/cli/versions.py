"""`history`, `save`, `pin`, `unpin` and `reset`: which θ a model keeps, and which it serves."""

from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, ModelName, RedisUrl
from thetastream.cli.models import existing
from thetastream.cli.terminal import Exit, note, say
from thetastream.client import Client
from thetastream.schemas.documents import FAILED, Result, Saved

Name = Annotated[str | None, Parameter(help="A name to pin it by, starting with a letter.")]
Version = Annotated[str, Parameter(help="The number or name of a version in the history.")]


def history(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> None:
    with Client(redis) as client:
        source = existing(client, model)
        pinned, versions = source.current().pinned, source.history()
    if json:
        say(*(saved.model_dump_json() for saved in versions))
    elif versions:
        head = ["version", "name", "from", "rows", "J", ""]
        say(*report.table([head, *(_row(saved, pinned) for saved in versions)]))
    else:
        say(f"{model} has no history. Keep its θ with: thetastream save {model} NAME")


def _row(saved: Saved, pinned: int | None) -> list[str]:
    return [
        str(saved.version),
        saved.name or "",
        f"{saved.method}, {saved.status}" if saved.method else "kept",
        f"{saved.rows:,}",
        report.number(saved.J),
        "pinned" if saved.version == pinned else "",
    ]


def save(
    model: ModelName, name: Name = None, /, *, redis: RedisUrl = None, json: AsJson = False
) -> Exit:
    with Client(redis) as client:
        reply = existing(client, model).save(name)
    named = f" as {name}" if name else ""
    return _conclude(reply, f"Saved version {reply.version} of {model}{named}.", json)


def pin(
    model: ModelName, /, version: Version, *, redis: RedisUrl = None, json: AsJson = False
) -> Exit:
    with Client(redis) as client:
        reply = existing(client, model).pin(version)
    return _conclude(reply, f"{model} serves version {reply.pinned}, and goes on learning.", json)


def unpin(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> Exit:
    with Client(redis) as client:
        reply = existing(client, model).unpin()
    return _conclude(reply, f"{model} serves its latest θ.", json)


def reset(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> Exit:
    with Client(redis) as client:
        reply = existing(client, model).reset()
    pin = f" It still serves version {reply.pinned}." if reply.pinned else ""
    pooled = f" Its sources keep their {reply.rows:,}." if reply.rows else ""
    done = f"{model} forgot its rows; its settings and history stay.{pooled}{pin}"
    return _conclude(reply, done, json)


def _conclude(reply: Result, success: str, json: bool) -> Exit:
    if json:
        say(reply.to_json())
    elif reply.status in FAILED:
        note(f"error: {reply.message}")
    else:
        say(success)
    return report.exit_status(reply)
