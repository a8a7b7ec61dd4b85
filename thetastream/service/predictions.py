"""Predicting over HTTP."""

import re
from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import to_json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thetastream.client import Model
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.records import json_as_written, parse_json, rows_of
from thetastream.schemas.http import Predictions, PredictRequest
from thetastream.service.cache import PredictorCache
from thetastream.service.context import AnyModel, RawBody, Shared
from thetastream.service.guard import send_json
from thetastream.service.problems import described, parse_body
from thetastream.serving.predictor import Predictor

router = APIRouter(tags=["predictions"])

_PATH = re.compile(r"/models/([^/]+)/predict")
_SMALL_BODY_BYTES = 2**14


@router.post(
    "/models/{name}/predict", response_model=Predictions, openapi_extra=described(PredictRequest)
)
def predict(model: AnyModel, body: RawBody, shared: Shared) -> Response:
    """Predict from the θ held in memory. Any bad row fails the request."""
    asked = parse_body(body, PredictRequest)
    rows = json_as_written(body)["rows"]
    try:
        predictor = _predictor(model, asked, shared.cache)
    except NoDataError:
        if asked.ids is not None:  # so that their labels can give the model its first rows
            model.remember(asked.ids, rows)
        raise
    features = predictor.check_all(rows_of(rows))
    answer: dict[str, Any] = {
        "version": predictor.version,
        "predictions": predictor.by_target(predictor.apply(features.X)),
    }
    if asked.interval:
        _, lower, upper = predictor.interval(features.X, asked.interval)
        answer |= {"lower": predictor.by_target(lower), "upper": predictor.by_target(upper)}
    if features.notes:
        answer["notes"] = features.notes
    if asked.ids is not None:
        model.remember(asked.ids, rows, answer["predictions"])
    return Response(to_json(answer, inf_nan_mode="null"), media_type="application/json")


def _predictor(model: Model, asked: PredictRequest, cache: PredictorCache) -> Predictor:
    if asked.version is not None:
        return model.predictor(asked.version, with_intervals=bool(asked.interval))
    return cache.interval_predictor(model.name) if asked.interval else cache.predictor(model.name)


class PlainPredictions:
    """Answers the commonest request, a few plain rows, before the framework is entered.

    Anything else, and so every error, goes on to `predict`.
    """

    def __init__(self, app: ASGIApp, cache: PredictorCache) -> None:
        self._app, self._cache = app, cache

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        predictor = match and self._cache.held(match[1])
        if not predictor:
            await self._app(scope, receive, send)
            return
        unread = [await receive()]
        body = unread[0].get("body", b"")
        if not unread[0].get("more_body") and (rows := _plain_rows(body)):
            predictions = list(map(predictor.predict_plain, rows))
            if None not in predictions:
                await send_json(
                    send, 200, to_json({"version": predictor.version, "predictions": predictions})
                )
                return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send)


def _plain_rows(body: bytes) -> list[Any] | None:
    try:
        document = parse_json(body) if len(body) <= _SMALL_BODY_BYTES else None
    except InputError:
        return None
    rows = document.get("rows") if type(document) is dict and len(document) == 1 else None
    return rows if type(rows) is list else None
