"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from thetastream.client import Client, Model
from thetastream.errors import NoDataError
from thetastream.ingest.long_json import trimmed
from thetastream.schemas.limits import MODEL_NAME
from thetastream.service.cache import PredictorCache
from thetastream.store.connection import Connection


@dataclass
class Backend:
    connection: Connection
    client: Client
    cache: PredictorCache


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _body(request: Request) -> memoryview:
    body = bytearray()  # joining the chunks would hold it twice
    async for chunk in request.stream():
        body += chunk
    return trimmed(memoryview(body).toreadonly())


Shared = Annotated[Backend, Depends(_backend)]
RawBody = Annotated[memoryview, Depends(_body)]


async def _model(
    name: Annotated[str, Path(pattern=f"^{MODEL_NAME.pattern}$")], shared: Shared
) -> Model:
    return shared.client.model(name)


AnyModel = Annotated[Model, Depends(_model)]


def _existing(model: AnyModel) -> Model:
    if not model.exists():
        raise NoDataError(f'there is no model "{model.name}"; send rows to make it')
    return model


ExistingModel = Annotated[Model, Depends(_existing)]
