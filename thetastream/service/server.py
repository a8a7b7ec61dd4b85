"""Running the web application."""

import socket

import uvicorn

from thetastream.errors import InputError
from thetastream.service.app import create_app
from thetastream.service.guard import is_loopback

_SHORTEST_TOKEN = 16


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
        self._server = uvicorn.Server(config)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"cannot listen on {host} port {port}: {error}; choose another port"
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serve until `stop` or, on the main thread, until a signal."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
