"""How each kind of failure becomes an answer: a status, and {"detail": "what is wrong"}."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from thetastream.errors import (
    InputError,
    NoDataError,
    ThetastreamError,
    WaitTimeoutError,
    suggestion,
)
from thetastream.ingest.records import Repeated
from thetastream.ingest.rows import excerpt
from thetastream.schemas.http import Problem

_STATUSES = {InputError: 422, NoDataError: 404, WaitTimeoutError: 504, ThetastreamError: 503}

PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body cannot be read",
        401: "The token is missing or wrong",
        403: "From another site",
        404: "No such model, or it has no data yet",
        413: "The body is too large",
        422: "A field is wrong",
        503: "Redis or a worker cannot answer",
        504: "The command is queued, and has not ended yet",
    }.items()
}


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(ThetastreamError)
    def ours(request: Request, error: ThetastreamError) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error)}, status)

    @app.exception_handler(405)
    def wrong_method(request: Request, error: Exception) -> JSONResponse:
        """The framework would name the methods of only one of a path's routes."""
        allowed = ", ".join(
            method
            for method in ("GET", "HEAD", "POST", "DELETE")
            for route in app.routes
            if route.matches({**request.scope, "method": method})[0] is Match.FULL
        )
        return JSONResponse({"detail": f"this path takes {allowed}"}, 405, {"allow": allowed})

    @app.exception_handler(ClientDisconnect)
    def cut_short(request: Request, error: ClientDisconnect) -> JSONResponse:
        return JSONResponse({"detail": "the body was cut short"}, 400)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return ours(request, named(error.errors(), ()))


def described(kind: type[BaseModel], required: bool = True) -> dict[str, Any]:
    """The OpenAPI description of a body that its route reads for itself."""
    content = {"application/json": {"schema": kind.model_json_schema()}}
    return {"requestBody": {"required": required, "content": content}}


def named(problems: Sequence[Mapping[str, Any]], known: Sequence[str]) -> InputError:
    problem = min(problems, key=lambda each: each["type"] != "extra_forbidden")
    field, reason = excerpt(".".join(map(str, problem["loc"]))), problem["msg"]
    if isinstance(problem.get("input"), Repeated):
        reason = f'"{excerpt(problem["input"].name)}" is named twice'
    hint = suggestion(field, known) if problem["type"] == "extra_forbidden" else ""
    return InputError(f'field "{field}": {reason}{hint}')
