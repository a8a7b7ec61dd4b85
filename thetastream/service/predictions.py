"""Predicting over HTTP."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thetastream.client import Model
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.records import json_as_written, parse_json, rows_of
from thetastream.pictures.answers import breakdowns_of, forecasts_of
from thetastream.schemas.http import (
    MAX_SERIES_ROWS,
    USUAL_LEVEL,
    USUAL_STEPS,
    Forecasts,
    Predictions,
    PredictRequest,
)
from thetastream.service.bodies import Listing
from thetastream.service.cache import PredictorCache
from thetastream.service.context import AnyModel, RawBody, Shared
from thetastream.service.guard import send_json
from thetastream.service.problems import described
from thetastream.serving.features import Features
from thetastream.serving.predictor import Predictor

router = APIRouter(tags=["predictions"])

Records = list[dict[str, Any]]
Checked = tuple[Records, Features]

_PATH = re.compile(r"/models/([^/]+)/predict")
_SMALL_BODY_BYTES = 2**14
_NUMBERS_AT_ONCE = 2**20
_NUMBERS_AN_ANSWER = 64  # a prediction takes far more as JSON than a feature
_MOST_NOTES = 100


@router.post(
    "/models/{name}/predict", response_model=Predictions, openapi_extra=described(PredictRequest)
)
def predict(model: AnyModel, body: RawBody, shared: Shared) -> Response:
    """Predict from the θ held in memory. Any bad row fails the request."""
    listing = Listing(body, PredictRequest, "rows", "ids")
    asked, counts = listing.asked, listing.counts
    if asked.ids is not None and counts["ids"] != counts["rows"]:
        raise InputError(f"give one id for each row: got {counts['ids']} for {counts['rows']}")
    ids = chain.from_iterable(listing.pieces("ids") if asked.ids else ())
    try:
        predictor = _predictor(model, shared.cache, asked.version, bool(asked.interval))
    except NoDataError:
        for rows in listing.pieces("rows", json_as_written) if asked.ids else ():
            model.remember([*islice(ids, len(rows))], rows)  # so that labels can start it
        raise

    # All are checked before any is recorded or answered. A long request is then read afresh.
    notes: dict[str, None] = {}
    for rows, features in _checked(listing, predictor):
        notes |= dict.fromkeys(features.notes if len(notes) < _MOST_NOTES else ())
        whole = [(rows, features)] if len(rows) == counts["rows"] else None
    answer = _answer(predictor, lambda: whole or _checked(listing, predictor), asked, list(notes))
    # An interval may still be refused, which must come before any id is kept or byte is sent.
    if whole:
        response = Response(b"".join(answer), media_type="application/json")
    else:
        response = StreamingResponse(answer, media_type="application/json")
        if asked.interval:
            predictor.interval(features, asked.interval)
    for rows, features in (whole or _checked(listing, predictor)) if asked.ids else ():
        served = predictor.by_target(predictor.apply(features.X))
        model.remember([*islice(ids, len(rows))], rows, served)
    return response


@router.get("/models/{name}/forecast", response_model_exclude_none=True)
def forecast(
    model: AnyModel,
    shared: Shared,
    steps: Annotated[int, Query(ge=1, le=MAX_SERIES_ROWS)] = USUAL_STEPS,
    level: Annotated[float, Query(gt=0, lt=1, description="Of the intervals.")] = USUAL_LEVEL,
    version: Annotated[
        str | None, Query(description="One in the history. Default: the served one.")
    ] = None,
) -> Forecasts:
    """The next times of a model that needs no input but time."""
    return forecasts_of(partial(_predictor, model, shared.cache, version), steps, level)


def _checked(listing: Listing[PredictRequest], predictor: Predictor) -> Iterator[Checked]:
    earlier = 0
    for rows in _pieces(listing, predictor):
        yield rows, predictor.check_all(rows_of(rows, earlier))
        earlier += len(rows)


def _pieces(listing: Listing[PredictRequest], predictor: Predictor) -> Iterable[Records]:
    """With lags there is only one, as a row past the horizon is predicted from the others."""
    pieces, count = listing.pieces("rows", json_as_written), listing.counts["rows"]
    if predictor.has_lags and count > MAX_SERIES_ROWS:
        raise InputError(
            f"a model with lags takes at most {MAX_SERIES_ROWS:,} rows in a request; got {count:,}"
        )
    if predictor.has_lags:
        return [list(chain.from_iterable(pieces))]
    targets, width = predictor.theta.shape
    answers = targets * (1 + width // 8 * listing.asked.explain)
    size = max(1, _NUMBERS_AT_ONCE // (width + _NUMBERS_AN_ANSWER * answers))
    return (piece[at : at + size] for piece in pieces for at in range(0, len(piece), size))


def _answer(
    predictor: Predictor,
    checked: Callable[[], Iterable[Checked]],
    asked: PredictRequest,
    notes: list[str],
) -> Iterator[bytes]:
    lists: dict[bytes, Callable[[Features], object]] = {
        b"predictions": lambda rows: predictor.by_target(predictor.apply(rows.X))
    }
    if level := asked.interval:
        lists[b"lower"] = lambda rows: predictor.by_target(predictor.interval(rows, level).lower)
        lists[b"upper"] = lambda rows: predictor.by_target(predictor.interval(rows, level).upper)
    if asked.explain:
        lists[b"explanations"] = lambda rows: breakdowns_of(predictor, rows.X)
    yield b'{"version":%d' % predictor.version
    for name, values_of in lists.items():
        for place, (_, features) in enumerate(checked()):
            values = to_json(values_of(features), inf_nan_mode="null")
            yield (b"," if place else b',"%b":[' % name) + values[1:-1]
        yield b"]"
    yield b',"notes":%b}' % to_json(notes) if notes else b"}"


def _predictor(
    model: Model, cache: PredictorCache, version: int | str | None, with_intervals: bool
) -> Predictor:
    if version is not None:
        return model.predictor(version, with_intervals)
    return cache.interval_predictor(model.name) if with_intervals else cache.predictor(model.name)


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
