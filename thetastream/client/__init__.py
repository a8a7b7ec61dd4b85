"""The Python API. NumPy loads only in the calls that handle rows."""

from typing import Self

from thetastream.client.model import Model
from thetastream.client.sending import Sender
from thetastream.store.connection import Connection
from thetastream.store.roster import live_workers, scan_models

__all__ = ["Client", "Model"]


class Client:
    """A Redis server: the one at `url`, at THETASTREAM_REDIS_URL, or run by `thetastream up`.

    Once it has answered, calls wait out a restart or a failover for up to `patience` seconds.
    """

    def __init__(self, url: str | Connection | None = None, patience: float = 20) -> None:
        self._connection, self._sender = Connection.to(url, patience), Sender({})

    def model(self, name: str) -> Model:
        return Model(self._connection, self._sender, name)

    def models(self) -> list[str]:
        return sorted({name for page in scan_models(self._connection) for name in page})

    def workers(self) -> int:
        return len(live_workers(self._connection))

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
