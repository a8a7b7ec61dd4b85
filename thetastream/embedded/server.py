"""A real, durable, private Redis server, run as a child process on one folder."""

import fcntl
import logging
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import BinaryIO, Self

from thetastream.embedded.binary import find_server
from thetastream.errors import InputError, StoreError
from thetastream.store.address import write_private
from thetastream.store.connection import Connection

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.02

_CONFIGURATION = """\
# Written by thetastream at every start.
bind {host}
port {port}
requirepass {password}
appendonly yes
appendfsync everysec
save ""
maxmemory-policy noeviction
"""


class EmbeddedServer:
    """Runs a server for the length of a `with` block. Its data outlives it, in `directory`.

    The folder keeps its password, and its port while that is free, so the URL stays the same
    from one start to the next.
    """

    url: str

    def __init__(self, directory: str | Path, port: int | None = None) -> None:
        if port and not 1 <= port <= 65535:
            raise InputError(f"port {port} does not exist: choose one from 1 to 65535")
        self.directory = Path(directory).expanduser().absolute()
        self._asked_port = port
        self._home = self.directory / "server"
        self._configuration = self._home / "server.conf"
        self._log = self._home / "server.log"

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            try:
                self._start(cleanup)
            except OSError as error:
                raise StoreError(f"cannot run a server in {self.directory}: {error}") from error
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def check(self) -> None:
        """Raise StoreError, with the server's last words, if it is no longer running."""
        status = self._process.poll()
        if status is not None:
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            last_words = self._log.read_text(errors="replace").splitlines()[-5:]
            raise StoreError("\n".join([f"the Redis server {how}; {self._log} ends:", *last_words]))

    def _start(self, cleanup: ExitStack) -> None:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _try_lock(cleanup.enter_context((self._home / "owner.lock").open("wb"))):
            raise StoreError(
                f"`thetastream up` is already running on {self.directory}: "
                "use that one, stop it, or give another folder with --dir"
            )
        program = find_server()
        last_port, password = self._last_settings()

        # The server inherits this lock, so it is held exactly as long as a server has the data
        # open. Unlike a process id, it cannot go stale.
        with (self._home / "server.lock").open("wb") as data_lock:
            if not _try_lock(data_lock):
                self._stop_orphan(data_lock, last_port, password)
            port = self._choose_port(last_port)
            self.url = _url(port, password)
            write_private(
                self._configuration, _CONFIGURATION.format(host=HOST, port=port, password=password)
            )
            self._spawn(program, data_lock)
            cleanup.callback(self._stop)
        self._wait_until_ready()

    def _last_settings(self) -> tuple[int | None, str]:
        """The port and password of the previous start, or no port and a new password."""
        try:
            lines = self._configuration.read_text().splitlines()
            settings = dict(line.partition(" ")[::2] for line in lines)
            return int(settings["port"]), settings["requirepass"]
        except (FileNotFoundError, KeyError, ValueError):
            return None, secrets.token_hex(24)

    def _stop_orphan(self, data_lock: BinaryIO, port: int | None, password: str) -> None:
        """Shut down the server that a killed owner left behind. It saves its data first."""
        logger.warning("restarting the server that an earlier run left on %s", self.directory)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _try_lock(data_lock):
            if port is None or time.monotonic() > deadline:
                raise StoreError(
                    f"a server left running on {self.directory} will not stop: "
                    f"end it (its process id starts each line of {self._log}) and try again"
                )
            with suppress(StoreError), closing(Connection.to(_url(port, password))) as orphan:
                orphan.call("SHUTDOWN")
            time.sleep(_POLL_SECONDS)

    def _choose_port(self, last_port: int | None) -> int:
        if self._asked_port:
            try:
                return _claimable(self._asked_port)
            except OSError as error:
                raise StoreError(
                    f"cannot listen on port {self._asked_port} ({error.strerror}): "
                    "choose another with --redis-port, or leave it out to take a free one"
                ) from error
        if last_port is not None:
            with suppress(OSError):
                return _claimable(last_port)
            logger.warning("port %d is now in use, so the server's URL has changed", last_port)
        return _claimable(0)

    def _spawn(self, program: Path, data_lock: BinaryIO) -> None:
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [program, self._configuration],
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[data_lock.fileno()],
                umask=0o077,
                # Out of the terminal's reach: on Ctrl-C the worker must finish before the server.
                start_new_session=True,
            )

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with closing(Connection.to(self.url)) as server:
            while time.monotonic() < deadline:
                self.check()
                try:
                    server.call("PING")
                    return
                except StoreError as error:
                    if "loading" in str(error):  # a large dataset may take as long as it needs
                        deadline = time.monotonic() + _PATIENCE_SECONDS
                time.sleep(_POLL_SECONDS)
        raise StoreError(f"the Redis server started but does not answer: see {self._log}")

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _url(port: int, password: str) -> str:
    # redis-cli needs the user's name spelt out.
    return f"redis://default:{password}@{HOST}:{port}"


def _try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _claimable(port: int) -> int:
    """`port`, or any free one for 0. Raises OSError if a server could not listen there."""
    with socket.create_server((HOST, port)) as probe:
        return int(probe.getsockname()[1])
