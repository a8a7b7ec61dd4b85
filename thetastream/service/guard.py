"""What every request passes first: who may ask, from where, and how much."""

import hmac
import ipaddress
import json
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 32 * 2**20
MAX_UPLOAD_BYTES = 2**30

# These hold nothing of the user's. The pages ask for the token themselves.
_OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_OPEN_PREFIX = "/static"
_NOT_FOR_OTHER_SITES = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
]

Refusal = tuple[int, str]


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit = MAX_UPLOAD_BYTES if scope["path"].endswith("/file") else MAX_BODY_BYTES
        if refusal := self._refusal(scope, limit):
            await send_json(send, refusal[0], json.dumps({"detail": refusal[1]}).encode())
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(*_too_large(limit))
            return message

        async def send_for_this_site(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_NOT_FOR_OTHER_SITES]
            await send(message)

        await self._app(scope, receive_within_limit, send_for_this_site)

    def _refusal(self, scope: Scope, limit: int) -> Refusal | None:
        headers, path = dict(scope["headers"]), scope["path"]
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        is_open = path in _OPEN_PATHS or path.startswith(_OPEN_PREFIX)
        # Another site can point its own name at 127.0.0.1, but cannot hide that name.
        if not self._token and not _names_loopback(host):
            return 403, "without a token, only requests to localhost are served"
        if origin is not None and origin.partition(b"://")[2] != host:
            return 403, "requests from pages on other sites are refused"
        if not is_open and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            return 403, "requests from pages on other sites are refused"
        if self._token and not is_open and not _bears(headers.get(b"authorization"), self._token):
            return 401, "give the token, as the header Authorization: Bearer TOKEN"
        return _too_large(limit) if int(headers.get(b"content-length", 0)) > limit else None


def _bears(authorization: bytes | None, token: bytes) -> bool:
    scheme, _, given = (authorization or b"").partition(b" ")
    return scheme.lower() == b"bearer" and hmac.compare_digest(given, token)


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _too_large(limit: int) -> Refusal:
    return 413, f"the body is over the limit of {limit // 2**20} MiB; send it in parts"


async def send_json(send: Send, status: int, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    if status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
