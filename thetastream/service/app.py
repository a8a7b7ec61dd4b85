"""The web application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from thetastream.client import Client
from thetastream.service import dashboard, learning, monitoring, predictions, reading
from thetastream.service.cache import PredictorCache
from thetastream.service.context import Backend
from thetastream.service.guard import Guard
from thetastream.service.problems import PROBLEMS, handle_problems
from thetastream.store.connection import Connection

_PATIENCE_SECONDS = 2


def create_app(redis_url: str | None = None, token: str | None = None) -> ASGIApp:
    """Without a token, it answers only requests that are addressed to localhost."""
    connection = Connection.to(redis_url, _PATIENCE_SECONDS)
    cache = PredictorCache(connection)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with cache.refreshing():
            yield

    app = FastAPIOffline(
        title="thetastream",
        version=version("thetastream"),
        lifespan=lifespan,
        redoc_url=None,
        static_url="/static-docs",
        responses=PROBLEMS,
        # Only so that the docs offer to send the token: the guard is what checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
    )
    app.state.backend = Backend(connection, Client(connection), cache)
    handle_problems(app)
    for module in (reading, learning, predictions, monitoring, dashboard):
        app.include_router(module.router)
    return Guard(predictions.PlainPredictions(app, cache), token)
