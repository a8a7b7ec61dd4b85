"""`thetastream serve`: the HTTP API and the dashboard."""

import os
import secrets
import signal
from typing import Annotated

from cyclopts import Parameter

from thetastream.cli.flags import RedisUrl
from thetastream.cli.terminal import note
from thetastream.cli.worker import log_to_terminal

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000


def serve(
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    random_token: Annotated[bool, Parameter(show_default=False)] = False,
    redis: RedisUrl = None,
) -> None:
    """Run the HTTP API and the dashboard until Ctrl-C.

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs a token, in THETASTREAM_TOKEN.
    port
        The port; 0 takes a free one.
    random_token
        If THETASTREAM_TOKEN is not set, make a token and print it in the dashboard's address.
    """
    from thetastream.service.server import WebServer  # `url` imports this module, and is quick

    log_to_terminal()
    made = secrets.token_urlsafe(24) if random_token and not users_token() else None
    web = WebServer(redis, host, port, made or users_token())
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: web.stop())
    note(f"Dashboard  {web.url}/{f'#token={made}' if made else ''}", f"API docs   {web.url}/docs")
    web.run()


def users_token() -> str | None:
    """Never a flag, since other users of a machine can read a command's arguments."""
    return os.environ.get("THETASTREAM_TOKEN") or None
