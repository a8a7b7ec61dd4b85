"""How a model is doing, decided once for every interface."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from thetastream.client import Client, Model
from thetastream.errors import NoDataError, StoreError
from thetastream.schemas.documents import Overview, Snapshot
from thetastream.store.connection import Connection
from thetastream.store.roster import hazard

_BEHIND_ENTRIES = 10_000

Seen = tuple[Overview, Snapshot | None]


def overviews(connection: Connection, names: Iterable[str]) -> Iterator[Seen]:
    """A model is `ok` only with no warning at all."""
    client, danger = Client(connection), hazard(connection)
    has_worker = client.workers() > 0
    return (_overview_of(client.model(name), has_worker, danger) for name in names)


def _overview_of(model: Model, has_worker: bool, danger: str) -> Seen:
    overview, snapshot = Overview(model=model.name), None
    try:
        overview.backlog = model.backlog()
        with suppress(NoDataError):
            snapshot = model.current()
            facts = {name: getattr(snapshot, name) for name in ("version", "rows", "rejected", "J")}
            overview = overview.model_copy(update=facts | {"mode": snapshot.settings.mode})
        model.check_health()
    except (StoreError, ValueError) as error:  # one damaged model must not hide the others
        return overview.model_copy(update={"health": "held up", "message": str(error)}), snapshot
    if warning := danger or (snapshot and next(iter(snapshot.warnings), None)):
        overview.health, overview.message = "warning", str(warning)
    if not has_worker:
        overview.health = "waiting for a worker"
    elif overview.backlog > _BEHIND_ENTRIES:
        overview.health = "behind"
    return overview, snapshot
