"""The routes that change a model: rows, labels and commands."""

from array import array
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Sized
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from thetastream.client import Model
from thetastream.client.commands import accepted
from thetastream.client.waiting import Waiting
from thetastream.errors import InputError, NoWorkerError, WaitTimeoutError
from thetastream.ingest.records import json_as_written
from thetastream.schemas import options
from thetastream.schemas.documents import Result
from thetastream.schemas.entries import id_order
from thetastream.schemas.http import LabelsRequest, Queued, Receipt, RowsRequest
from thetastream.schemas.limits import KEPT_REJECTIONS
from thetastream.service.bodies import Listing, parse_options
from thetastream.service.context import AnyModel, Backend, ExistingModel, RawBody, Shared
from thetastream.service.problems import described
from thetastream.service.waiting import in_lane, polled

router = APIRouter(tags=["learning"])

_LEARNING_SECONDS, _COMMAND_SECONDS = 5, 60
_NOT_YET_READ: dict[int | str, dict[str, Any]] = {
    202: {"model": Receipt, "description": "Stored, and not read yet"}
}

Wait = Annotated[bool, Query(description="Wait for the worker before answering.")]


class _Sent:
    """A request's entries. There may be millions, so they are held as plain numbers."""

    def __init__(self) -> None:
        self.rows, self.first_id = 0, ""
        self._numbers = array("Q")  # for each, the two of its id, and the rows before it

    def note(self, entry_id: str, rows: Sized) -> None:
        self._numbers.extend((*id_order(entry_id), self.rows))
        self.rows, self.first_id = self.rows + len(rows), self.first_id or entry_id

    def rows_before(self, entry_id: str) -> int | None:
        """None if the entry is not one of these."""
        if "/" in entry_id:  # it is a source's
            return None
        numbers, wanted = self._numbers, array("Q", id_order(entry_id))
        at = 3 * bisect_left(range(0, len(numbers), 3), wanted, key=lambda i: numbers[i : i + 2])
        return numbers[at + 2] if numbers[at : at + 2] == wanted else None


@router.post(
    "/models/{name}/rows",
    response_model=Receipt,
    responses=_NOT_YET_READ,
    openapi_extra=described(RowsRequest),
)
async def rows(
    model: AnyModel, body: RawBody, shared: Shared, request: Request, wait: Wait = True
) -> Response:
    """Learn rows, making the model if need be. A bad row costs that row alone."""
    sent = _Sent()

    def send() -> None:  # it blocks while the worker is far behind
        pieces = Listing(body, RowsRequest, "rows").pieces("rows", json_as_written)
        model.push_tables(pieces, sent.note)

    await in_lane(("rows", model.name), send)
    return await polled(_receipt(shared, model, sent, wait), request)


@router.post(
    "/models/{name}/labels",
    response_model=Receipt,
    responses=_NOT_YET_READ,
    openapi_extra=described(LabelsRequest),
)
async def labels(
    model: ExistingModel, body: RawBody, shared: Shared, request: Request, wait: Wait = True
) -> Response:
    """Send the targets of rows that were predicted with ids."""

    def sending() -> Waiting[Response]:
        sent = _Sent()
        for piece in Listing(body, LabelsRequest, "labels").pieces("labels"):
            for row_id, targets in piece.items():
                sent.note(model.label(row_id, targets), [targets])
        return (yield from _receipt(shared, model, sent, wait))

    return await polled(sending(), request)


def _receipt(shared: Backend, model: Model, sent: _Sent, wait: bool) -> Waiting[Response]:
    receipt = Receipt(sent=sent.rows)
    with suppress(WaitTimeoutError, NoWorkerError):  # stored all the same, so not to be sent again
        if wait:
            receipt.version = (yield from model.syncing(_LEARNING_SECONDS, polls=True)).version
    if receipt.version is None:
        return _answer(receipt.model_dump_json(), 202)
    shared.cache.forget(model.name)
    for refusal in model.rejections(KEPT_REJECTIONS, since=sent.first_id):
        if (earlier := sent.rows_before(refusal.entry)) is not None:
            refusal.row += earlier
            receipt.rejections.append(refusal)
    if len(receipt.rejections) >= receipt.sent:
        raise InputError(f"nothing was learned; {receipt.rejections[0]}")
    return _answer(receipt.model_dump_json())


@router.post(
    "/models/{name}/train",
    response_model=Result,
    responses={202: {"model": Queued, "description": "Queued; follow the results"}},
    openapi_extra=described(options.LiveTraining, required=False),
)
async def train(
    model: ExistingModel, body: RawBody, shared: Shared, request: Request, wait: Wait = True
) -> Response:
    """Run a method over the model's rows. See the reply's `status`."""

    def training() -> Waiting[Response]:
        options.LiveTraining.parse(given := parse_options(body))
        if wait:
            return (yield from _reply(shared, model, "train", given))
        return _answer(Queued(request=model.submit("train", given)).model_dump_json(), 202)

    return await polled(training(), request)


@router.post(
    "/models/{name}/configure",
    response_model=Result,
    openapi_extra=described(options.Configuring, required=False),
)
async def configure(model: AnyModel, body: RawBody, shared: Shared, request: Request) -> Response:
    """Change the settings named, making the model if need be. Null restores a default."""

    def configuring() -> Waiting[Response]:
        options.Configuring.check_names(given := parse_options(body))
        return (yield from _reply(shared, model, "configure", given))

    return await polled(configuring(), request)


@router.delete("/models/{name}", status_code=204)
def delete(model: ExistingModel, shared: Shared) -> None:
    """Remove the model, its partitions and their rows."""
    names = [model.name, *model.partitions()]
    model.delete()
    for name in names:
        shared.cache.forget(name)


def _reply(shared: Backend, model: Model, command: str, given: dict[str, Any]) -> Waiting[Response]:
    try:
        reply = yield from model.commanding(command, given, timeout=_COMMAND_SECONDS, polls=True)
    except WaitTimeoutError as error:
        raise WaitTimeoutError(
            f"{error}; the {command} is still queued or running, and its reply will be a result"
        ) from None
    shared.cache.forget(model.name)
    is_a_cancelled_run = (command, reply.status) == ("train", "cancelled")
    return _answer((reply if is_a_cancelled_run else accepted(reply)).to_json())


def _answer(document: str, status: int = 200) -> Response:
    return Response(document, status, media_type="application/json")


def _simple_command(
    command: str, schema: type[options.Options]
) -> Callable[..., Awaitable[Response]]:
    async def route(
        model: ExistingModel, body: RawBody, shared: Shared, request: Request
    ) -> Response:
        def commanding() -> Waiting[Response]:
            given = schema.parse(parse_options(body)).model_dump(exclude_none=True)
            return (yield from _reply(shared, model, command, given))

        return await polled(commanding(), request)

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
