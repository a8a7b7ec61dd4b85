"""How a model is doing, decided once for every interface."""

from contextlib import suppress

from thetastream.client import Model
from thetastream.errors import NoDataError, StoreError
from thetastream.schemas.documents import Overview, Snapshot

_BEHIND_ENTRIES = 10_000


def overview_of(model: Model, has_worker: bool) -> tuple[Overview, Snapshot | None]:
    """It is `ok` only with no warning at all."""
    overview, snapshot = Overview(model=model.name), None
    try:
        overview.backlog = model.backlog()
        with suppress(NoDataError):
            snapshot = model.current()
            facts = {name: getattr(snapshot, name) for name in ("version", "rows", "rejected", "J")}
            overview = overview.model_copy(update=facts | {"mode": snapshot.settings.mode})
        model.check_health()
    except StoreError as error:
        return overview.model_copy(update={"health": "held up", "message": str(error)}), snapshot
    if snapshot and snapshot.warnings:
        overview.health, overview.message = "warning", snapshot.warnings[0]
    if not has_worker:
        overview.health = "waiting for a worker"
    elif overview.backlog > _BEHIND_ENTRIES:
        overview.health = "behind"
    return overview, snapshot
