"""Opening what format 1 stored."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic_core import to_json

from thetastream.core.runaway import new_watch
from thetastream.core.screening import new_screen
from thetastream.errors import StoreError
from thetastream.ingest.names import plain
from thetastream.ingest.wire.batch import Batch
from thetastream.model.admission import admit, admitted
from thetastream.model.labels import PendingLabels
from thetastream.model.learning import new_learner
from thetastream.model.producers import Producers, Runs
from thetastream.model.state import Model
from thetastream.model.stored.codec import Parts, load_state
from thetastream.model.stored.format2 import FORMAT, Journal
from thetastream.model.stored.format2 import Model as StoredModel
from thetastream.model.stored.values import decode, encode
from thetastream.model.traffic import Traffic
from thetastream.schemas.documents import Saved
from thetastream.schemas.entries import VERSION_PART
from thetastream.schemas.format1 import term_of
from thetastream.schemas.limits import EARLY_ROWS, MAX_LEVELS
from thetastream.schemas.options import Settings

Fields = dict[str, Any]


def check_format(stored: bytes | None) -> int:
    if stored not in [b"%d" % (each + 1) for each in range(FORMAT)]:
        found = (stored or b"none").decode(errors="replace")
        raise StoreError(
            f"its state has format {found}, and this version reads up to {FORMAT}; "
            "upgrade thetastream"
        )
    return int(stored or 0)


def upgraded(parts: Mapping[str, bytes]) -> Parts:
    """In today's format, but for what only the buffered entries can give."""
    if check_format(parts.get("format")) == FORMAT:
        return dict(parts)
    try:
        old = decode(parts.get("state", b""), Fields)
        new = {"state": encode(_model(old)), "position": encode(old["position"])}
        if pinned := old["history"]["pinned"]:  # it may have fallen out of the history
            new[f"{VERSION_PART}{pinned['version']}"] = to_json(pinned)
    except (LookupError, TypeError, ValueError) as error:
        raise StoreError(f"its stored state is damaged: {error!r}") from None
    kept = {
        name.replace("page:", "chunk:", name.startswith("page:")): data
        for name, data in parts.items()
    }
    return kept | new


def state_in(parts: Mapping[str, bytes]) -> StoredModel:
    return load_state(upgraded(parts))


def completed(
    model: Model, state: bytes, buffer: Iterable[Batch]
) -> tuple[Model, list[tuple[str, Journal]]]:
    """With what format 1 left to its buffer: the journal, and the rows of an open vote."""
    producers = Producers(_runs(decode(state, Fields)["producers"].get("at_reset", {})))
    labels = PendingLabels()
    dataset, journals = model.learner.dataset, []
    fresh = Model(model.name, new_learner(model.settings))
    for batch in buffer:
        journal, producers, labels, unmatched = admit(batch, producers, labels, model.learner)
        journals.append((batch.last_id, journal))
        model = replace(model, gap_at=unmatched[-1].entry) if unmatched else model
        if dataset.rows < EARLY_ROWS:
            fresh, _ = fresh.learning(admitted(batch, journal, model.settings.targets))
    if not dataset.rows:
        empty = new_learner(model.settings)
        model = replace(
            model, learner=replace(empty, dataset=replace(empty.dataset, refused=dataset.refused))
        )
    elif (fresh.learner.dataset.rows, fresh.learner.design.names) == (
        dataset.rows,
        dataset.design.names,
    ):
        model = replace(model, provisional=fresh.provisional)
        model = model.serving(model.learner.theta) if model.settings.mode == "manual" else model
    history = model.history
    documents = {version: _with_shares(data, model) for version, data in history.documents.items()}
    return replace(model, history=replace(history, documents=documents)), journals


def _with_shares(document: bytes, model: Model) -> bytes:
    """A saved version did not note its levels' shares of the rows, so it takes today's."""
    saved = Saved.model_validate_json(document)
    today = {term["id"]: term for term in model.latest.dataset.published_design.document["terms"]}
    for term in saved.design["terms"]:
        now = today.get(term["id"], term)
        known = dict(zip(now.get("levels", ()), now.get("shares", ()), strict=False))
        shares = [known.get(level, 0.0) for level in term.get("levels", ())]
        if total := sum(shares):
            term["shares"] = [share / total for share in shares]
    return saved.model_dump_json().encode()


def _model(old: Fields) -> Fields:
    learner, position, pool = old["learner"], old["position"], None
    own = _learner(learner, learner["dataset"])
    if learner["pooled"]:
        pooled = _learner(learner, learner["pooled"])
        pool = {
            "learner": pooled,
            "commits": learner["pooled_commits"],
            "problem": learner["pooling_fault"],
        }
        own["theta"] = np.zeros(
            (len(learner["settings"]["targets"]), 1 + len(learner["dataset"]["slots"]))
        )
        own["descent"] = None
    return {
        "learner": own,
        "pool": pool,
        "producers": {
            "senders": _runs(old["producers"]["last_seq"]),
            "files": _runs(old["producers"]["files"]),
        },
        "pin": old["history"]["pinned"] and old["history"]["pinned"]["version"],
        "served_errors": list(old["served"].values()),
        "version_names": old["history"]["names"],
        "version": old["version"],
        "last_id": position["last_id"],
        "lost": position["lost"],
    }


def _runs(last_seqs: dict[str, int]) -> dict[str, Runs]:
    return {producer: [(0, seq)] for producer, seq in last_seqs.items()}


def _learner(old: Fields, dataset: Fields) -> Fields:
    settings = Settings.model_validate(old["settings"])
    terms = [_term(column, settings) for column in dataset["layout"]["columns"]]
    features = [(terms[j]["id"], max(level, 0)) for j, level in dataset["slots"]]
    none = {"X": np.empty((0, len(features))), "Y": np.empty((0, len(settings.targets)))}
    return old | {
        "dataset": dataset
        | {
            "design": {"terms": terms, "features": features},
            "summary": dataset["settled"],
            "latest": dataset["window"]["tail"] if dataset["window"] else dataset["latest"] or none,
            "departed": 0,
            "traffic": Traffic(),
            "suspects": [],
            "refused": {"count": dataset["rejected"], "reasons": dataset["reasons"]},
        },
        "thresholds": old["deltas"],
        "drifts": [old["drift"]] if old["drift"] else [],
        "descent": old["online"] and _descent(**old["online"]),
    }


def _term(column: Fields, settings: Settings) -> Mapping[str, Any]:
    name, fills = column["name"], settings.missing == "mean"
    if column["kind"] == "number":
        return term_of(
            name, fills, None, **{key: column[key] for key in ("early_mean", "total", "count")}
        )
    if column["kind"] != "text":
        return term_of(name, False, None, kind="left out", holds=column["note"])
    limit = None if plain(name) in map(plain, settings.categorical) else MAX_LEVELS
    return term_of(name, fills, column["levels"], merged=column["merged"], limit=limit)


def _descent(adaptive: Fields | None, textbook: Fields, scaler: Fields | None) -> Fields:
    if adaptive:
        moments = _array(adaptive["moments"])[[0, 1, 2, 0]]
        ranges, screen = new_screen(moments.shape[1], len(_array(adaptive["deltas"])))
        new = {
            "moments": moments,
            "thresholds": adaptive["deltas"],
            "ranges": ranges,
            "screen": screen,
        }
        return adaptive | new | {"type": "Adaptive"}
    theta, stopped = _array(textbook["theta"]), textbook["diverged"]
    textbook |= {
        "type": "Textbook",
        "latest": theta,
        "gathered": textbook["gradient"],
        "stopped": stopped,
    }
    textbook |= {"thresholds": textbook["deltas"], "watch": new_watch(len(theta))}
    textbook["sound"] = np.zeros(theta.shape) if stopped else theta
    if not scaler:
        return textbook
    moments = np.array([_array(scaler["mean"]), _array(scaler["variance"])])
    return {"type": "Scaled", "textbook": textbook, "moments": moments, "weight": scaler["weight"]}


def _array(stored: Any) -> Any:
    return decode(encode(stored), np.ndarray)
