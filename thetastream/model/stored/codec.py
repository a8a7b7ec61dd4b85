"""Between the classes in memory and the stored format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from thetastream.core.adaptive import Adaptive
from thetastream.core.drift import DriftWatch
from thetastream.core.examples import Examples
from thetastream.core.inference import Margins
from thetastream.core.retention import RunningSummary, Window
from thetastream.core.scaler import Scaled
from thetastream.core.scores import Scores
from thetastream.core.summary import Summary
from thetastream.core.textbook import Textbook
from thetastream.core.warm_up import WarmUp
from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.errors import StoreError
from thetastream.ingest.rows import Origins, Rows
from thetastream.ingest.table import Table, Text
from thetastream.model.dataset import Dataset, Suspect
from thetastream.model.history import History
from thetastream.model.labels import PendingLabels, ServedErrors
from thetastream.model.learner import Learner
from thetastream.model.producers import Producers
from thetastream.model.provisional import Configured, Provisional, Trained
from thetastream.model.state import Model, Pool
from thetastream.model.stored import format2 as stored
from thetastream.model.tally import Tally
from thetastream.model.traffic import Traffic
from thetastream.schemas.entries import ID_PART, MARGINS_PART, VERSION_PART

Parts = dict[str, bytes]

# These are stored field for field, as the class of the same name in the format.
_STORED_AS = {
    kind: getattr(stored, kind.__name__)
    for kinds in (
        (Examples, Summary, Tally, Adaptive, Textbook, Scaled, Scores, DriftWatch, Learner),
        (WarmUp, Producers, Text, Table, Origins, Rows, Configured, Trained),
        (Traffic, Suspect, Margins),
    )
    for kind in kinds
}
_LOADED_AS = {twin: kind for kind, twin in _STORED_AS.items()}
_PLAIN_FIELDS = ("forgotten", "version", "last_id", "lost", "skipped", "held_by", "gap_at")
_UNCHANGING: "WeakKeyDictionary[Any, bytes]" = WeakKeyDictionary()  # so each is encoded only once


def dump(model: Model) -> Parts:
    """All its parts but the pending ids."""
    voting, pool, history = model.provisional, model.pool, model.history
    state = stored.Model(
        learner=_stored_learner(model.learner),
        producers=_stored(model.producers),
        served_errors=model.labels.errors,
        version_names=history.names,
        pin=history.pin,
        pool=stored.Pool(_stored_learner(pool.learner), pool.commits, pool.problem)
        if pool
        else None,
        refused_in_vote=_stored(voting and voting.refused),
        early_labels=dict(model.labels.early),
        unmatched_labels=_stored(model.labels.unmatched),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
    )
    parts = {"format": b"%d" % stored.FORMAT, "state": encode(state)}
    parts |= {f"chunk:{n}": _once(chunk) for n, chunk in _chunks(model.learner).items()}
    parts |= {f"{VERSION_PART}{version}": data for version, data in history.documents.items()}
    parts |= {f"{MARGINS_PART}{version}": _once(each) for version, each in history.margins.items()}
    if voting:
        parts["start"] = _once(voting.start, _stored_start)
        parts |= {f"step:{n}": _once(step) for n, step in enumerate(voting.steps)}
    return parts


def changed_ids(model: Model) -> Parts:
    """Empty for one that has gone."""
    rows = model.labels.rows
    return {
        f"{ID_PART}{each}": rows[each][1] if each in rows else b"" for each in model.labels.changed
    }


def load(name: str, parts: Mapping[str, bytes]) -> Model:
    state = decode(parts.get("state", b""), stored.Model)
    chunks = {n: decode(data, stored.Examples) for n, data in _numbered("chunk:", parts).items()}
    provisional = None
    if state.refused_in_vote:
        start = _learner(*decode(parts["start"], stored.Start))
        kinds = stored.Rows | stored.Configured | stored.Trained
        steps = [decode(data, kinds) for data in _numbered("step:", parts).values()]
        provisional = Provisional.of(start, _loaded(steps), _loaded(state.refused_in_vote))
    ids = {
        key.removeprefix(ID_PART): data for key, data in parts.items() if key.startswith(ID_PART)
    }
    errors, unmatched = ServedErrors(*state.served_errors), _loaded(state.unmatched_labels)
    labels = PendingLabels(errors=errors, early=state.early_labels, unmatched=unmatched or Tally())
    margins = {n: load_margins(data) for n, data in _numbered(MARGINS_PART, parts).items()}
    pool = state.pool
    return Model(
        name,
        _learner(state.learner, chunks),
        provisional,
        pool and Pool(_learner(pool.learner, {}), pool.commits, pool.problem),
        load_producers(state),
        labels.holding(ids),
        History(_numbered(VERSION_PART, parts), margins, state.version_names, state.pin),
        **{name: getattr(state, name) for name in _PLAIN_FIELDS},
    )


def load_dataset(state: stored.Model, pooled: bool = True) -> Dataset:
    """The dataset that θ belongs to, or else the model's own, without the rows of any window."""
    return _learner(state.pool.learner if state.pool and pooled else state.learner, None).dataset


def load_producers(state: stored.Model) -> Producers:
    return Producers(state.producers.senders, state.producers.files)


def load_margins(data: bytes) -> Margins:
    margins: Margins = _loaded(decode(data, stored.Margins))
    return margins


def load_journal(records: Iterable[bytes]) -> stored.Journal:
    journal = stored.Journal()
    for record in (decode(data, stored.Journal) for data in records):
        journal.repeats |= record.repeats
        journal.labelled |= record.labelled
        journal.refused |= record.refused
    return journal


def encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode)


def decode(data: bytes, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode)
    except msgspec.DecodeError as error:
        raise StoreError(f"its stored state is damaged: {error}") from None


def _stored(value: Any) -> Any:
    return msgspec.convert(value, _STORED_AS.get(type(value), Any), from_attributes=True)


def _stored_learner(learner: Learner) -> stored.Learner:
    value = learner.dataset
    summary, latest = None, None
    if isinstance(value.retained, Window):
        summary, latest = value.retained.summary, value.retained.tail
    elif value.retained:
        summary, latest = value.retained.settled, value.retained.latest
    dataset = stored.Dataset(
        value.design.document,
        _stored(summary),
        _stored(latest),
        *(value.half_life, value.window_size, value.rows, value.departed),
        *(_stored(value.refused), _stored(value.traffic), list(map(_stored, value.suspects))),
    )
    return stored.Learner(
        *(learner.settings, dataset, learner.theta, learner.thresholds),
        *(_stored(learner.scores), _stored(learner.watch), learner.drifts),
        _stored(learner.descent),
    )


def _loaded(value: Any) -> Any:
    if kind := _LOADED_AS.get(type(value)):
        return kind(**_loaded(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {key: _loaded(each) for key, each in value.items()}
    return type(value)(map(_loaded, value)) if isinstance(value, list | tuple) else value


def _learner(learner: stored.Learner, chunks: dict[int, stored.Examples] | None) -> Learner:
    loaded: Learner = _loaded(learner)
    dataset = learner.dataset
    summary, latest = _loaded((dataset.summary, dataset.latest))
    retained = summary and RunningSummary(summary, latest, dataset.half_life)
    if dataset.window_size and chunks is None:
        retained = RunningSummary(summary, latest[:0])
    elif dataset.window_size:
        retained = Window.of(dataset.window_size, _loaded(chunks), latest)
    design = Design.of(dataset.design, RowSpec.of(learner.settings))
    counts = dataset.half_life, dataset.window_size, dataset.rows, dataset.departed
    rest = _loaded((dataset.refused, dataset.traffic, dataset.suspects))
    return replace(loaded, dataset=Dataset(design, retained, *counts, *rest))


def _chunks(learner: Learner) -> dict[int, Examples]:
    return learner.dataset.retained.chunks if isinstance(learner.dataset.retained, Window) else {}


def _stored_start(learner: Learner) -> stored.Start:
    return _stored_learner(learner), {n: _stored(chunk) for n, chunk in _chunks(learner).items()}


def _once(unchanging: Any, convert: Callable[[Any], Any] = _stored) -> bytes:
    if unchanging not in _UNCHANGING:
        _UNCHANGING[unchanging] = encode(convert(unchanging))
    return _UNCHANGING[unchanging]


def _numbered(prefix: str, parts: Mapping[str, bytes]) -> dict[int, bytes]:
    names = (name.removeprefix(prefix) for name in parts if name.startswith(prefix))
    return {n: parts[f"{prefix}{n}"] for n in sorted(map(int, names))}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        array = value.astype(value.dtype.newbyteorder("<"), copy=False)
        return array.shape, array.tobytes(), array.dtype.str
    return value.item() if isinstance(value, np.generic) else value.model_dump()


def _decode(kind: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return kind.model_validate(value)
    shape, data, *dtype = value
    return np.frombuffer(data, *dtype).reshape(shape).copy()
