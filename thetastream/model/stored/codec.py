"""A model, to and from the parts of its stored state."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from thetastream.core.examples import Examples
from thetastream.core.inference import Margins
from thetastream.core.recent_errors import RecentErrors
from thetastream.core.retention import Window
from thetastream.core.timed_window import TimedWindow
from thetastream.design.spec import RowSpec
from thetastream.model.dataset import Dataset
from thetastream.model.history import History
from thetastream.model.labels import PendingLabels, ServedErrors
from thetastream.model.learner import Learner
from thetastream.model.producers import Producers
from thetastream.model.provisional import Provisional
from thetastream.model.state import Model, Pool
from thetastream.model.stored import datasets
from thetastream.model.stored import format2 as stored
from thetastream.model.stored.values import decode, encode, encoded_once, loaded, to_stored
from thetastream.model.tally import Tally
from thetastream.schemas.entries import ID_PART, MARGINS_PART, VERSION_PART

Parts = dict[str, bytes]

_PLAIN_FIELDS = ("forgotten", "version", "last_id", "lost", "skipped", "held_by", "gap_at")


def dump(model: Model) -> Parts:
    """All its parts but the pending ids."""
    voting, pool, history, chunks = (
        model.provisional,
        model.pool,
        model.history,
        _chunks(model.learner),
    )
    parts: Parts = {}
    state = stored.Model(
        learner=_stored_learner(model.learner, parts),
        producers=to_stored(model.producers),
        served_errors=model.labels.errors,
        version_names=history.names,
        pin=history.pin,
        pool=stored.Pool(_stored_learner(pool.learner, parts, "pool:"), pool.commits, pool.problem)
        if pool
        else None,
        refused_in_vote=to_stored(voting and voting.refused),
        early_labels=dict(model.labels.early),
        unmatched_labels=to_stored(model.labels.unmatched),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
    )
    index = " ".join([*parts, *(f"chunk:{n}" for n in list(chunks)[:1])]).encode()
    parts |= {"format": b"%d" % stored.FORMAT, "state": encode(state), "index": index}
    parts |= {f"chunk:{n}": encoded_once(chunk) for n, chunk in chunks.items()}
    parts |= {f"held:{n}": encoded_once(rows) for n, rows in enumerate(model.learner.held)}
    parts |= {f"{VERSION_PART}{version}": data for version, data in history.documents.items()}
    parts |= {f"{MARGINS_PART}{n}": encoded_once(each) for n, each in history.margins.items()}
    if voting:
        parts["start"] = encoded_once(voting.start, _stored_start)
        parts |= {f"step:{n}": encoded_once(step) for n, step in enumerate(voting.steps)}
    return parts


def changed_ids(model: Model) -> Parts:
    """Empty for one that has gone."""
    rows = model.labels.rows
    return {
        f"{ID_PART}{each}": rows[each][1] if each in rows else b"" for each in model.labels.changed
    }


def load_state(parts: Mapping[str, bytes]) -> stored.Model:
    """With the parts that its index names."""
    state: stored.Model = decode(parts.get("state", b""), stored.Model)
    datasets.gather(state.learner.dataset, parts)
    if state.pool:
        datasets.gather(state.pool.learner.dataset, parts)
    return state


def load(name: str, parts: Mapping[str, bytes]) -> Model:
    state = load_state(parts)
    chunks = {n: decode(data, stored.Chunk) for n, data in _numbered("chunk:", parts).items()}
    state.learner.held = [
        decode(data, stored.Examples) for data in _numbered("held:", parts).values()
    ]
    provisional = None
    if state.refused_in_vote:
        start = _learner(*decode(parts["start"], stored.Start))
        kinds = stored.Rows | stored.Configured | stored.Trained
        steps = [decode(data, kinds) for data in _numbered("step:", parts).values()]
        provisional = Provisional.of(start, loaded(steps), loaded(state.refused_in_vote))
    ids = {
        key.removeprefix(ID_PART): data for key, data in parts.items() if key.startswith(ID_PART)
    }
    errors, unmatched = ServedErrors(*state.served_errors), loaded(state.unmatched_labels)
    labels = PendingLabels(errors=errors, early=state.early_labels, unmatched=unmatched or Tally())
    margins = {n: load_margins(data) for n, data in _numbered(MARGINS_PART, parts).items()}
    pool = state.pool
    return Model(
        name,
        _learner(state.learner, chunks),
        provisional,
        Pool(_learner(pool.learner, {}), pool.commits, pool.problem) if pool else None,
        load_producers(state),
        labels.holding(ids),
        History(_numbered(VERSION_PART, parts), margins, state.version_names, state.pin),
        **{name: getattr(state, name) for name in _PLAIN_FIELDS},
    )


def load_learner(state: stored.Model, pooled: bool = True) -> Learner:
    """The one that θ belongs to, or else the model's own, without the rows that it keeps whole."""
    return _learner(state.pool.learner if state.pool and pooled else state.learner, None)


def load_dataset(state: stored.Model, pooled: bool = True) -> Dataset:
    return load_learner(state, pooled).dataset


def load_producers(state: stored.Model) -> Producers:
    return Producers(state.producers.senders, state.producers.files)


def load_margins(data: bytes) -> Margins | RecentErrors:
    margins: Margins | RecentErrors = loaded(decode(data, stored.Margins | stored.RecentErrors))
    return margins


def load_journal(records: Iterable[bytes]) -> stored.Journal:
    journal = stored.Journal()
    for record in (decode(data, stored.Journal) for data in records):
        journal.repeats |= record.repeats
        journal.labelled |= record.labelled
        journal.refused |= record.refused
    return journal


def _stored_learner(learner: Learner, parts: Parts | None, prefix: str = "") -> stored.Learner:
    dataset = datasets.store_dataset(learner.dataset, parts, prefix)
    return stored.Learner(
        *(learner.settings, dataset, learner.theta, learner.thresholds),
        *(to_stored(learner.scores), to_stored(learner.watch), learner.drifts),
        *(to_stored(learner.descent), learner.findings, to_stored(learner.errors)),
        to_stored(learner.earlier),
        list(map(to_stored, learner.held)) if parts is None else [],
    )


def _learner(learner: stored.Learner, chunks: dict[int, stored.Chunk] | None) -> Learner:
    dataset = datasets.load(learner.dataset, RowSpec.of(learner.settings), chunks)
    value: Learner = loaded(learner)
    return replace(value, dataset=dataset)


def _chunks(learner: Learner) -> dict[int, Examples]:
    retained = learner.dataset.retained
    return retained.chunks if isinstance(retained, Window | TimedWindow) else {}


def _stored_start(learner: Learner) -> stored.Start:
    chunks = {n: to_stored(chunk) for n, chunk in _chunks(learner).items()}
    return _stored_learner(learner, None), chunks


def _numbered(prefix: str, parts: Mapping[str, bytes]) -> dict[int, bytes]:
    names = (name.removeprefix(prefix) for name in parts if name.startswith(prefix))
    return {n: parts[f"{prefix}{n}"] for n in sorted(map(int, names))}
