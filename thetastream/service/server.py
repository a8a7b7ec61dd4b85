"""Running the web application."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import uvicorn

from thetastream.errors import InputError
from thetastream.service.app import create_app
from thetastream.service.guard import is_loopback

_SHORTEST_TOKEN = 16
_STOP_SECONDS = 2  # a request that awaits a long run is left behind


class CannotListenError(InputError):
    """The address is taken, or is not this machine's."""


class WebServer:
    """Holds its port from the moment that it is made."""

    def __init__(self, redis_url: str | None, host: str, port: int, token: str | None) -> None:
        if not token and not is_loopback(host):
            raise InputError(f"serving on {host} needs a token: set THETASTREAM_TOKEN")
        if token and len(token) < _SHORTEST_TOKEN:
            raise InputError(f"a token needs at least {_SHORTEST_TOKEN} characters")
        config = uvicorn.Config(
            create_app(redis_url, token),
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=1,  # a stream of results never ends by itself
        )
        logging.getLogger("uvicorn.error").addFilter(_is_news)
        self._server = uvicorn.Server(config)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise CannotListenError(
                f"cannot listen on {host} port {port}: {error}; choose another port"
            ) from None
        self._thread = threading.Thread(
            target=self._server.run, args=[[self._socket]], name="web", daemon=True
        )
        shown = "localhost" if host in ("", "0.0.0.0", "::") else host
        shown = f"[{shown}]" if ":" in shown else shown
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serve until `stop`."""
        with self.in_background():
            while self._thread.is_alive() and not self._server.should_exit:
                self._thread.join(0.1)

    @contextmanager
    def in_background(self) -> Iterator[Self]:
        """Serve from a thread. Requests that come before it has started wait for it."""
        self._thread.start()
        try:
            yield self
        finally:
            self.stop()
            self._thread.join(_STOP_SECONDS)
            self._socket.close()

    def stop(self) -> None:
        self._server.should_exit = True


def _is_news(record: logging.LogRecord) -> bool:
    """Stopping cuts off whoever is following results. That is no error, but uvicorn logs one."""
    was_cut_off = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not was_cut_off and "graceful shutdown exceeded" not in record.getMessage()
