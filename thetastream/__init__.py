"""Linear models learned by gradient descent from Redis Streams."""

from importlib import import_module
from typing import TYPE_CHECKING

from thetastream.errors import (
    InputError,
    NoDataError,
    NoWorkerError,
    StoreError,
    ThetastreamError,
    UnreachableError,
    WaitTimeoutError,
)

if TYPE_CHECKING:
    from thetastream.backtesting import backtest
    from thetastream.client import Client, Model
    from thetastream.fitting import fit
    from thetastream.schemas.documents import Result, Snapshot

__all__ = [
    "Client",
    "InputError",
    "Model",
    "NoDataError",
    "NoWorkerError",
    "Result",
    "Snapshot",
    "StoreError",
    "ThetastreamError",
    "UnreachableError",
    "WaitTimeoutError",
    "backtest",
    "fit",
]

# Loaded on first use, so that reading a model never waits for NumPy, nor `fit` for Redis.
_HOMES = {
    "Client": "client",
    "Model": "client",
    "backtest": "backtesting",
    "fit": "fitting",
    "Result": "schemas.documents",
    "Snapshot": "schemas.documents",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'thetastream' has no attribute {name!r}")
    return getattr(import_module(f"thetastream.{_HOMES[name]}"), name)
