"""The routes that read models."""

from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse

from thetastream.client.health import overviews
from thetastream.errors import StoreError
from thetastream.schemas.documents import Overview, Rejection, Saved, Snapshot
from thetastream.schemas.values import ENTRY_ID
from thetastream.service.context import ExistingModel, Shared
from thetastream.store.keys import Keys
from thetastream.store.listing import existing_models
from thetastream.store.published import Published

router = APIRouter(tags=["models"])


@router.get("/models")
def models(shared: Shared) -> list[Overview]:
    """Every model, with its backlog and health."""
    return [each for each, _ in overviews(shared.connection, existing_models(shared.connection))]


@router.get("/models/{name}")
def current(model: ExistingModel) -> Snapshot:
    return model.current()


@router.get("/models/{name}/history")
def history(model: ExistingModel) -> list[Saved]:
    """The last trained or saved versions, oldest first."""
    return model.history()


@router.get("/models/{name}/rejections")
def rejections(
    model: ExistingModel, count: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> list[Rejection]:
    """The latest refused rows, newest last."""
    return model.rejections(count)


@router.get(
    "/models/{name}/results",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def results(
    model: ExistingModel,
    shared: Shared,
    after: Annotated[
        str | None,
        Query(
            pattern=ENTRY_ID, description="A result's id; 0 for all that are kept. Default: now."
        ),
    ] = None,
    last_event_id: Annotated[str | None, Header(pattern=ENTRY_ID)] = None,
) -> StreamingResponse:
    """Server-sent events: each result's JSON, as `data`. The stream ends if Redis goes away."""
    published = Published(shared.connection, Keys(model.name))
    events = _events(published, last_event_id or after or published.latest_result_id())
    return StreamingResponse(
        events, media_type="text/event-stream", headers={"cache-control": "no-store"}
    )


async def _events(published: Published, after: str) -> AsyncIterator[str]:
    own_thread = anyio.CapacityLimiter(1)  # listeners must not use up the other routes' threads
    yield ": listening\n\n"
    while True:
        try:
            entries = await anyio.to_thread.run_sync(
                published.results, after, 2, limiter=own_thread, abandon_on_cancel=True
            )
        except StoreError:
            return
        after = entries[-1][0] if entries else after
        yield (
            "".join(f"id: {key}\ndata: {result.to_json()}\n\n" for key, result in entries)
            or ":\n\n"
        )
