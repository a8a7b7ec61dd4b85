"""One value, to and from its bytes."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.aging import Clock
from thetastream.core.drift import DriftWatch
from thetastream.core.earlier import EarlierThetas
from thetastream.core.examples import Examples
from thetastream.core.inference import Margins
from thetastream.core.recent_errors import RecentErrors
from thetastream.core.scaler import Scaled
from thetastream.core.scores import Scores
from thetastream.core.sparse import arrays_of, is_sparse, matrix
from thetastream.core.summary import Summary
from thetastream.core.textbook import Textbook
from thetastream.core.warm_up import WarmUp
from thetastream.errors import StoreError
from thetastream.ingest.rows import Origins, Rows
from thetastream.ingest.table import Table, Text
from thetastream.model.dataset import Suspect
from thetastream.model.learner import Learner
from thetastream.model.producers import Producers
from thetastream.model.provisional import Configured, Trained
from thetastream.model.stored import format2
from thetastream.model.tally import Tally
from thetastream.model.traffic import Traffic

# These are stored field for field, as the class of the same name in the format.
_STORED_AS = {
    kind: getattr(format2, kind.__name__)
    for kinds in (
        (Examples, Tally, Adaptive, Textbook, Scaled, Scores, DriftWatch, Learner),
        (WarmUp, Producers, Text, Table, Origins, Rows, Configured, Trained),
        (Traffic, Suspect, Margins, Clock, RecentErrors, EarlierThetas),
    )
    for kind in kinds
}
_LOADED_AS = {twin: kind for kind, twin in _STORED_AS.items()}
_UNCHANGING: "WeakKeyDictionary[Any, bytes]" = WeakKeyDictionary()
_MANY_ZEROS = 256


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode)


def decode(data: bytes, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode)
    except msgspec.DecodeError as error:
        raise StoreError(f"its stored state is damaged: {error}") from None


def to_stored(value: Any) -> Any:
    if isinstance(value, Summary):
        return format2.Summary(value.origin, value.factor.T[np.tri(len(value.factor), dtype=bool)])
    if isinstance(value, Examples) and is_sparse(value):
        X, columns, starts = arrays_of(value.X)
        sparse = columns, starts, value.X.shape[1]
        return format2.Chunk(X, value.Y, value.weights, value.entries, value.times, sparse)
    twin = _STORED_AS.get(type(value))
    return msgspec.convert(value, twin, from_attributes=True) if twin else value


def loaded(value: Any) -> Any:
    if isinstance(value, format2.Summary):
        return Summary(value.origin, _square(value.factor, len(value.origin) + 1))
    if isinstance(value, format2.Chunk):
        X, sparse = value.X, value.sparse
        X = matrix((X, *sparse[:2]), (len(value.Y), sparse[2])) if sparse else X
        return Examples(X, value.Y, value.weights, value.entries, value.times)
    if kind := _LOADED_AS.get(type(value)):
        return kind(**loaded(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {key: loaded(each) for key, each in value.items()}
    return type(value)(map(loaded, value)) if isinstance(value, list | tuple) else value


def encoded_once(unchanging: Any, convert: Callable[[Any], Any] = to_stored) -> bytes:
    if (data := _UNCHANGING.get(unchanging)) is None:
        data = _UNCHANGING[unchanging] = encode(convert(unchanging))
    return data


def _square(factor: format2.Array, size: int) -> format2.Array:
    if factor.ndim == 2:  # as format 1 had it
        return factor
    lower = np.zeros((size, size))
    lower[np.tri(size, dtype=bool)] = factor
    return lower.T


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        is_blank = array.size > _MANY_ZEROS and not array.any()
        return value.shape, b"" if is_blank or not array.size else array.data, array.dtype.str
    return value.item() if isinstance(value, np.generic) else value.model_dump()


def _decode(kind: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return kind.model_validate(value)
    shape, data, *dtype = value
    return np.frombuffer(data, *dtype).reshape(shape).copy() if data else np.zeros(shape, *dtype)
