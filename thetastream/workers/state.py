"""All that is stored of a model, and its bytes: MessagePack, with arrays as raw float64."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from thetastream.errors import StoreError
from thetastream.learning.learner import Learner
from thetastream.schemas.options import Settings
from thetastream.tables.entries import Producers
from thetastream.workers.position import Position

FORMAT = 1


@dataclass
class State:
    learner: Learner = field(default_factory=lambda: Learner.new(Settings()))
    position: Position = field(default_factory=Position)
    producers: Producers = field(default_factory=Producers)
    version: int = 0

    def to_parts(self) -> dict[str, bytes]:
        return {
            "format": b"%d" % FORMAT,
            "consumed": b"%d" % self.position.consumed,  # lets clients work out the backlog
            "state": _ENCODER.encode(self),
        }

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> "State":
        if not parts:
            return cls()
        stored_format = parts.get("format", b"none").decode(errors="replace")
        if stored_format != str(FORMAT):
            raise StoreError(
                f"its state has format {stored_format}, and this version reads up to {FORMAT}; "
                "upgrade thetastream"
            )
        try:
            return _DECODER.decode(parts["state"])
        except (KeyError, msgspec.DecodeError) as error:
            raise StoreError(f"its stored state is damaged: {error}") from None


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.astype("<f8", copy=False).tobytes()
    return value.item() if isinstance(value, np.generic) else value.model_dump()


def _decode(kind: type, value: Any) -> Any:
    if kind is Settings:
        return Settings.model_validate(value)
    shape, data = value
    return np.frombuffer(data, "<f8").reshape(shape).copy()


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode)
_DECODER = msgspec.msgpack.Decoder(State, dec_hook=_decode)
