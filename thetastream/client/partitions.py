"""Partitions: the models NAME.part-1 … that hold a model's rows, and that it pools."""

from typing import Any

from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.options import DataOptions, Settings


def set_up(
    client: Client, name: str, model: Snapshot | None, changes: dict[str, Any], count: int | None
) -> Snapshot:
    """Make the changes to a model and to its partitions, of which it is to have `count`."""
    parts, settings = model.partitions if model else [], model.settings if model else Settings()
    if count and parts and count != len(parts):
        raise InputError(
            f'model "{name}" has {len(parts)} partitions, and that cannot change; '
            "leave out --partitions, or push to a new model"
        )
    is_new = bool(count) and not parts
    if is_new:
        parts = [f"{name}.part-{number + 1}" for number in range(count or 0)]
        changes = changes | {"sources": [*settings.sources, *parts]}
    if parts:
        try:
            meaning = _meaning(Settings.parse(settings.model_dump() | changes))
        except InputError as error:
            raise InputError(f"cannot use partitions: {error}") from None
        known = {part: client.model(part).sync() for part in parts if client.model(part).exists()}
        for part, snapshot in known.items():
            if is_new and snapshot.rows:
                raise InputError(f'model "{part}" already has rows; delete it, or use another name')
        for part in parts:
            if part not in known or _meaning(known[part].settings) != meaning:
                client.model(part).configure(**meaning)
    return client.model(name).configure(**changes) if changes or not model else model


def _meaning(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=set(DataOptions.model_fields))
