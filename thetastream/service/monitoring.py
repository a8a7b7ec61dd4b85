"""Health checks and Prometheus metrics."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from thetastream.client.health import overviews
from thetastream.errors import NoWorkerError, StoreError, UnreachableError
from thetastream.schemas.documents import Snapshot
from thetastream.service.context import Backend, Shared
from thetastream.store.keys import Keys
from thetastream.store.listing import existing_models
from thetastream.store.published import Published

router = APIRouter(tags=["monitoring"])

Family = type[CounterMetricFamily] | type[GaugeMetricFamily]

_FIGURES: dict[str, tuple[Family, str, Callable[[Snapshot], float | None]]] = {
    "rows": (CounterMetricFamily, "Rows learned.", lambda model: model.rows),
    "rejected_rows": (CounterMetricFamily, "Rows refused.", lambda model: model.rejected),
    "lost_entries": (CounterMetricFamily, "Entries removed unread.", lambda model: model.lost),
    "cost": (GaugeMetricFamily, "J of the served θ.", lambda model: model.J),
    "least_cost": (GaugeMetricFamily, "The least J possible.", lambda model: model.J_min),
    "recent_mae": (
        GaugeMetricFamily,
        "Recent mean absolute error.",
        lambda model: model.metrics.recent_mae,
    ),
    "recent_rmse": (
        GaugeMetricFamily,
        "Recent root mean square error.",
        lambda model: model.metrics.recent_rmse,
    ),
}


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
def readyz(shared: Shared) -> dict[str, str]:
    """Redis answers, and a worker is alive."""
    try:
        workers = shared.client.workers()
    except StoreError:  # this route needs no token, so it does not say where Redis is
        raise UnreachableError("Redis does not answer") from None
    if not workers:
        raise NoWorkerError("no worker is running")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(shared: Shared) -> Response:
    """Every model's figures, in Prometheus's format."""
    return Response(generate_latest(_Collector(shared)), media_type=CONTENT_TYPE_LATEST)


class _Collector:
    def __init__(self, shared: Backend) -> None:
        self._shared = shared

    def collect(self) -> Iterator[Metric]:
        client, by_model = self._shared.client, ["model"]
        figures = {
            name: kind(f"thetastream_{name}", text, labels=by_model)
            for name, (kind, text, _) in _FIGURES.items()
        }
        backlog = GaugeMetricFamily(
            "thetastream_backlog_entries", "Entries not yet read.", labels=by_model
        )
        commits = SummaryMetricFamily(
            "thetastream_commit_seconds", "Time spent storing and publishing.", labels=by_model
        )
        health = GaugeMetricFamily(
            "thetastream_health",
            "1, with the model's health as a label.",
            labels=["model", "health"],
        )
        connection = self._shared.connection
        for overview, snapshot in overviews(connection, existing_models(connection)):
            name = overview.model
            health.add_metric([name, overview.health], 1)
            backlog.add_metric([name], overview.backlog)
            if not snapshot:
                continue
            with suppress(StoreError):  # one broken model must not hide the others
                for figure, (_, _, read) in _FIGURES.items():
                    if (value := read(snapshot)) is not None:
                        figures[figure].add_metric([name], value)
                commits.add_metric([name], *Published(connection, Keys(name)).commit_times())
        yield from (*figures.values(), health, backlog, commits)
        yield GaugeMetricFamily("thetastream_workers", "Live workers.", client.workers())
