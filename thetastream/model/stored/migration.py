"""Opening what format 1 stored."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic_core import to_json

from thetastream.errors import StoreError
from thetastream.ingest.names import plain
from thetastream.ingest.wire.entries import Batch
from thetastream.model.admission import Producers, admit, admitted
from thetastream.model.labels import PendingLabels
from thetastream.model.learning import new_learner
from thetastream.model.state import Model
from thetastream.model.stored.codec import Parts, decode, encode
from thetastream.model.stored.format2 import FORMAT, Journal
from thetastream.model.stored.format2 import Model as StoredModel
from thetastream.schemas.documents import Saved
from thetastream.schemas.entries import START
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
        pinned = old["history"]["pinned"]
    except (LookupError, TypeError, ValueError) as error:
        raise StoreError(f"its stored state is damaged: {error!r}") from None
    kept = {
        name.replace("page:", "chunk:", name.startswith("page:")): data
        for name, data in parts.items()
    }
    return kept | new | {"pinned": to_json(pinned) if pinned else b""}


def state_in(parts: Mapping[str, bytes]) -> StoredModel:
    state: StoredModel = decode(upgraded(parts)["state"], StoredModel)
    return state


def completed(
    model: Model, state: bytes, buffer: Iterable[Batch]
) -> tuple[Model, list[tuple[str, Journal]]]:
    """With what format 1 left to its buffer: the journal, and the rows of an open vote."""
    producers, labels = (
        Producers(decode(state, Fields)["producers"].get("at_reset", {})),
        PendingLabels(),
    )
    dataset, journals = model.learner.dataset, []
    fresh = Model(model.name, new_learner(model.settings))
    for batch in buffer:
        journal, producers, labels = admit(batch, producers, labels, model.settings)
        journals.append((batch.last_id, journal))
        unknown = [entry for entry, why in journal.refused.items() if why[1] == "_label"]
        model = replace(model, gap_at=unknown[-1]) if unknown else model
        if dataset.rows < EARLY_ROWS:
            fresh, _ = fresh.learning(admitted(batch, journal))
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
    pinned = history.pinned_document and _with_shares(history.pinned_document, model)
    return replace(
        model, history=replace(history, documents=documents, pinned_document=pinned)
    ), journals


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
        "refused_in_vote": None,
        "pool": pool,
        "producers": old["producers"],
        "served_errors": list(old["served"].values()),
        "version_names": old["history"]["names"],
        "version": old["version"],
        "last_id": position["last_id"],
        "lost": position["lost"],
        "gap_at": START,
    }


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
        return adaptive | {"type": "Adaptive", "thresholds": adaptive["deltas"]}
    textbook |= {
        "type": "Textbook",
        "thresholds": textbook["deltas"],
        "gathered": textbook["gradient"],
    }
    if not scaler:
        return textbook
    moments = np.array([np.frombuffer(scaler[name][1]) for name in ("mean", "variance")])
    return {"type": "Scaled", "textbook": textbook, "moments": moments, "weight": scaler["weight"]}
