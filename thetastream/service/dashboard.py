"""The dashboard: its files, the files that are dropped on it, and the data for its pictures."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from thetastream.client.pushing import FilePush, Pushed
from thetastream.design.remedies import remedies
from thetastream.errors import InputError
from thetastream.ingest.files import FileTables
from thetastream.service.bodies import parse_body
from thetastream.service.context import AnyModel, ExistingModel, RawBody, Shared
from thetastream.service.views import View, ViewRequest, view_of
from thetastream.service.waiting import in_lane

router = APIRouter(tags=["files"])

_FOLDER = Path(__file__).with_name("static")
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_FILES = {
    path.relative_to(_FOLDER).as_posix(): path
    for path in _FOLDER.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",  # or an upgrade could mix old modules with new
}
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_FILE_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": _BYTES}}


class FileReceipt(BaseModel):
    learned: int
    rejected: int
    skipped: int = Field(description="Rows that the model had already read from this file.")
    reasons: list[str] = Field(description="The latest rejection of each kind.")
    left_out: dict[str, str] = Field(description="Why each unused column is unused.")


@router.get("/", include_in_schema=False)
def page() -> FileResponse:
    return static_file("index.html")


@router.get("/static/{name:path}", include_in_schema=False)
def static_file(name: str) -> FileResponse:
    if not (path := _FILES.get(name)):
        raise HTTPException(404, "there is no such file")
    return FileResponse(path, headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])


@router.post("/models/{name}/view", include_in_schema=False)
def view(model: ExistingModel, body: RawBody) -> View:
    asked = parse_body(body, ViewRequest)
    return view_of(model.scene(asked.objective), asked)


async def _upload(request: Request) -> AsyncIterator[str]:
    """The body, as a file that lasts as long as the request."""
    with TemporaryDirectory(prefix="thetastream-") as folder:
        path = anyio.Path(folder, "upload")
        async with await path.open("wb") as file:
            try:
                async for chunk in request.stream():
                    await file.write(chunk)
            except ClientDisconnect:
                raise HTTPException(400, "the upload was cut short") from None
        yield str(path)


def _reading(
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: str | None = None,
    sheet: str | None = None,
) -> dict[str, Any]:
    return dict(locals())


Reading = Annotated[dict[str, Any], Depends(_reading)]
Upload = Annotated[str, Depends(_upload)]
FileName = Annotated[str, Query(max_length=255, description="What errors call the file.")]


@contextmanager
def _calling(path: str, filename: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(path, filename)) from None


@router.post("/columns/file", openapi_extra=_FILE_BODY)
def columns(path: Upload, reading: Reading, filename: FileName = "the file") -> list[str]:
    """The columns of the file in the body. Nothing is kept."""
    with _calling(path, filename):
        return list(FileTables(path, **reading).names)


@router.post("/models/{name}/file", openapi_extra=_FILE_BODY)
async def push_file(
    model: AnyModel,
    path: Upload,
    shared: Shared,
    reading: Reading,
    target: Annotated[
        list[str] | None, Query(description="A column to predict. Default: the model's.")
    ] = None,
    again: Annotated[bool, Query(description="Add rows that the model has already read.")] = False,
    replace: Annotated[bool, Query(description="Forget an earlier copy that differs.")] = False,
    filename: FileName = "the file",
) -> FileReceipt:
    """Learn the file in the body, as `thetastream push` does. Sent twice, it counts once."""
    options = reading | ({"targets": target} if target else {})

    def push() -> tuple[FilePush, Pushed]:
        with _calling(path, filename):
            pushing = FilePush(shared.client, model.name, path, options)
            pushed = pushing.run(again, replace)
        shared.cache.forget(model.name)
        return pushing, pushed

    pushing, pushed = await in_lane(("file", model.name), push)
    reasons = [str(each.example) for each in pushed.reasons]
    if pushed.learned <= 0 and not (pushed.skipped and pushed.model.rows):
        cause = reasons[0] if reasons else "it has no rows"
        advice = remedies(pushed.model, pushed.learned, pushed.reasons, "{}={}")
        raise InputError("; ".join([f"nothing was learned from {filename}: {cause}", *advice]))
    return FileReceipt(
        learned=pushed.learned,
        rejected=pushed.rejected,
        skipped=pushed.skipped,
        reasons=reasons,
        left_out=pushing.tables.unused(pushed.model.left_out),
    )
