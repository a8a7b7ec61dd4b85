"""A model and its partitions are one thing: a command that concerns rows is for them all."""

from collections.abc import Mapping
from typing import Any

from thetastream.errors import InputError
from thetastream.model.context import Context
from thetastream.model.state import Model
from thetastream.schemas.documents import Reply
from thetastream.schemas.options import DataOptions, partitions_among

# A partition may forget by itself, as any source does.
_SHARED = {"keep", "id_lifetime", *DataOptions.model_fields} - {"half_life", "window"}
_TRIAL, _IN_EARNEST, _UNDOING = range(3)


def partitions_of(model: Model) -> list[str]:
    return partitions_among(model.name, model.settings.sources)


def configure(
    before: Model, after: Model, given: Mapping[str, Any], apply: bool, context: Context
) -> int:
    """Give them the model's settings, all or none. Returns how many rows leave them."""
    names = partitions_of(after)
    if names == partitions_of(before) and _SHARED.isdisjoint(given):
        return 0
    old, new = (model.settings.model_dump(include=_SHARED) for model in (before, after))
    replies = _all_or_none(names, "configure", new, apply, context)
    if any(reply.status != "ok" for reply in replies.values()):  # rows came after the trial
        context.ask([name for name in replies if replies[name].applied], "configure", old, _UNDOING)
    return _removed(replies)


def forget(model: Model, options: Mapping[str, Any], apply: bool, context: Context) -> int:
    return _removed(_all_or_none(partitions_of(model), "forget", options, apply, context))


def reset(model: Model, context: Context) -> None:
    _removed(context.ask(partitions_of(model), "reset", {}, _IN_EARNEST))


def _all_or_none(
    names: list[str], command: str, options: Mapping[str, Any], apply: bool, context: Context
) -> dict[str, Reply]:
    """Rows that leave cannot be got back, so none do unless every partition can follow."""
    if not names:
        return {}
    started = [name for name, commit in context.commits(names).items() if commit]
    _removed(trial := context.ask(started, command, {**options, "apply": False}, _TRIAL))
    context.interrupt()
    return context.ask(names, command, options, _IN_EARNEST) if apply else trial


def _removed(replies: dict[str, Reply]) -> int:
    for name, reply in replies.items():
        if reply.status != "ok":
            raise InputError(f"{name}: {reply.message}")
    return sum(reply.removed or 0 for reply in replies.values())
