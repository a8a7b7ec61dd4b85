"""The Python API. NumPy loads only in the calls that handle rows."""

from typing import Self

from thetastream.client.model import Model
from thetastream.client.sending import Sender
from thetastream.store.connection import Connection
from thetastream.store.listing import scan_models
from thetastream.store.roster import live_workers

__all__ = ["Client", "Model"]


class Client:
    """A Redis server: the one at `url`, at THETASTREAM_REDIS_URL, or run by `thetastream up`.

    Once it has answered, calls wait out a restart or a failover for up to `patience` seconds.
    """

    def __init__(self, url: str | Connection | None = None, patience: float = 20) -> None:
        self.connection, self._sender = Connection.to(url, patience), Sender({})

    def model(self, name: str) -> Model:
        return Model(self.connection, self._sender, name)

    def models(self) -> list[str]:
        return sorted({name for page, _ in scan_models(self.connection) for name in page})

    def workers(self) -> int:
        return len(live_workers(self.connection))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
