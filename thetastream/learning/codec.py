"""State as bytes: MessagePack, with arrays as raw float64. Stored data can never run as code."""

from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from thetastream.errors import StoreError
from thetastream.learning.dataset import Dataset

FORMAT = 1

T = TypeVar("T")


def check_format(stored: bytes | None) -> None:
    if stored != b"%d" % FORMAT:
        found = (stored or b"none").decode(errors="replace")
        raise StoreError(
            f"its state has format {found}, and this version reads up to {FORMAT}; "
            "upgrade thetastream"
        )


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode)
    except msgspec.DecodeError as error:
        raise StoreError(f"its stored state is damaged: {error}") from None


def dataset_in(state: bytes, stored_format: bytes | None) -> Dataset:
    """Only the dataset of a model's stored state, which needs no compiled code to read."""
    check_format(stored_format)
    learner = decode(state, _StateView).learner
    learner.dataset.window = None  # its pages are stored apart, and its summary is in `settled`
    return learner.pooled or learner.dataset


def last_seqs_in(state: bytes, stored_format: bytes | None) -> dict[str, int]:
    """The last `_seq` that was read from each producer that is remembered."""
    check_format(stored_format)
    producers = decode(state, _StateView).producers
    return producers["last_seq"] | producers["files"]


@dataclass
class _LearnerView:
    dataset: Dataset
    pooled: Dataset | None


@dataclass
class _StateView:
    learner: _LearnerView
    producers: dict[str, dict[str, int]]


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.astype("<f8", copy=False).tobytes()
    return value.item() if isinstance(value, np.generic) else value.model_dump()


def _decode(kind: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return kind.model_validate(value)
    shape, data = value
    return np.frombuffer(data, "<f8").reshape(shape).copy()
