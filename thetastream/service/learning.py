"""The routes that change a model: rows, labels and commands."""

from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from thetastream.client import Model
from thetastream.errors import InputError, NoWorkerError, WaitTimeoutError
from thetastream.ingest.records import json_as_written
from thetastream.schemas import options
from thetastream.schemas.documents import Result
from thetastream.schemas.http import LabelsRequest, Queued, Receipt, RowsRequest
from thetastream.service.context import AnyModel, Backend, ExistingModel, RawBody, Shared
from thetastream.service.problems import described, parse_body, parse_options

router = APIRouter(tags=["learning"])

_LEARNING_SECONDS = 5
_COMMAND_SECONDS = 60  # each wait holds one of the threads that all routes share
_NOT_YET_READ: dict[int | str, dict[str, Any]] = {
    202: {"model": Receipt, "description": "Stored, and not read yet"}
}

Wait = Annotated[bool, Query(description="Wait for the worker before answering.")]


@router.post("/models/{name}/rows", responses=_NOT_YET_READ, openapi_extra=described(RowsRequest))
def rows(
    model: AnyModel, body: RawBody, shared: Shared, response: Response, wait: Wait = True
) -> Receipt:
    """Learn rows, making the model if need be. A bad row costs that row alone."""
    parse_body(body, RowsRequest)
    sizes: dict[str, int] = {}
    model.push_tables(
        [json_as_written(body)["rows"]], lambda entry, sent: sizes.update({entry: len(sent)})
    )
    return _receipt(shared, model, sizes, response, wait)


@router.post(
    "/models/{name}/labels", responses=_NOT_YET_READ, openapi_extra=described(LabelsRequest)
)
def labels(
    model: ExistingModel, body: RawBody, shared: Shared, response: Response, wait: Wait = True
) -> Receipt:
    """Send the targets of rows that were predicted with ids."""
    entries = [model.label(*each) for each in parse_body(body, LabelsRequest).labels.items()]
    return _receipt(shared, model, dict.fromkeys(entries, 1), response, wait)


def _receipt(
    shared: Backend, model: Model, sizes: dict[str, int], response: Response, wait: bool
) -> Receipt:
    receipt = Receipt(sent=sum(sizes.values()))
    with suppress(WaitTimeoutError, NoWorkerError):  # stored all the same, so not to be sent again
        receipt.version = model.sync(_LEARNING_SECONDS).version if wait else None
    if receipt.version is None:
        response.status_code = 202
        return receipt
    shared.cache.forget(model.name)
    earlier = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    for refusal in model.rejections(10_000, since=next(iter(sizes))):
        if refusal.entry in earlier:
            refusal.row += earlier[refusal.entry]
            receipt.rejections.append(refusal)
    if len(receipt.rejections) >= receipt.sent:
        raise InputError(f"nothing was learned; {receipt.rejections[0]}")
    return receipt


@router.post(
    "/models/{name}/train",
    response_model=Result,
    responses={202: {"model": Queued, "description": "Queued; follow the results"}},
    openapi_extra=described(options.LiveTraining, required=False),
)
def train(model: ExistingModel, body: RawBody, shared: Shared, wait: Wait = True) -> Response:
    """Run a method over the model's rows. See the reply's `status`."""
    given = parse_options(body)
    options.LiveTraining.parse(given)
    if wait:
        return _reply(shared, model, "train", given)
    return Response(
        Queued(request=model.submit("train", given)).model_dump_json(),
        202,
        media_type="application/json",
    )


@router.post(
    "/models/{name}/configure",
    response_model=Result,
    openapi_extra=described(options.Configuring, required=False),
)
def configure(model: AnyModel, body: RawBody, shared: Shared) -> Response:
    """Change the settings named, making the model if need be. Null restores a default."""
    given = parse_options(body)
    options.Configuring.check_names(given)
    return _reply(shared, model, "configure", given)


@router.delete("/models/{name}", status_code=204)
def delete(model: ExistingModel, shared: Shared) -> None:
    """Remove the model and its rows."""
    model.delete()
    shared.cache.forget(model.name)


def _reply(shared: Backend, model: Model, command: str, given: dict[str, Any]) -> Response:
    try:
        reply = model.command(command, given, timeout=_COMMAND_SECONDS)
    except WaitTimeoutError as error:
        raise WaitTimeoutError(
            f"{error}; the {command} is still queued or running, and its reply will be a result"
        ) from None
    shared.cache.forget(model.name)
    if reply.status == "invalid":
        raise InputError(reply.message)
    return Response(reply.to_json(), media_type="application/json")


def _simple_command(command: str, schema: type[options.Options]) -> Callable[..., Response]:
    def route(model: ExistingModel, body: RawBody, shared: Shared) -> Response:
        return _reply(
            shared, model, command, schema.parse(parse_options(body)).model_dump(exclude_none=True)
        )

    return route


for _command, _schema, _description in (
    ("cancel", options.Cancellation, "Stop unfinished runs."),
    ("save", options.Saving, "Keep the latest θ in the history."),
    ("pin", options.Pinning, "Serve a version from the history while learning goes on."),
    ("unpin", options.Options, "Serve the latest θ again."),
    ("forget", options.Forgetting, "Become the model that there would be without some entries."),
    ("reset", options.Options, "Forget every row. Settings, history and any pin stay."),
):
    router.post(
        f"/models/{{name}}/{_command}",
        name=_command,
        description=_description,
        response_model=Result,
        openapi_extra=described(_schema, required=_command in ("pin", "forget")),
    )(_simple_command(_command, _schema))
