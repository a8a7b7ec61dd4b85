"""Giving a model partitions: the models NAME.part-1 … that hold its rows, and that it pools."""

from typing import Any

from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.options import Settings


def set_up(
    client: Client, name: str, model: Snapshot | None, changes: dict[str, Any], count: int | None
) -> Snapshot:
    """Make the changes to a model, which is to have `count` partitions."""
    parts, settings = model.partitions if model else [], model.settings if model else Settings()
    if count and parts and count != len(parts):
        raise InputError(
            f'model "{name}" has {len(parts)} partitions, and that cannot change; '
            "leave out --partitions, or push to a new model"
        )
    if count and not parts:
        parts = [f"{name}.part-{number + 1}" for number in range(count)]
        changes = changes | {"sources": [*settings.sources, *parts]}
        for part in map(client.model, parts):
            if part.exists() and part.sync().rows:
                raise InputError(
                    f'model "{part.name}" already has rows; delete it, or use another name'
                )
    try:
        Settings.parse(settings.model_dump() | changes if parts else {})
    except InputError as error:
        raise InputError(f"cannot use partitions: {error}") from None
    return client.model(name).configure(**changes) if changes or not model else model
