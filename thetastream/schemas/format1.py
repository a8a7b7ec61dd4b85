"""What the documents of stored format 1 lack: a design, and codes for their warnings."""

from typing import Any

from thetastream.schemas.design import Feature, TermDocument, quoted
from thetastream.schemas.limits import MAX_CATEGORICAL_LEVELS

_CODES = {
    "column ": "left_out",
    "these features": "constant",
    "the data cannot": "collinear",
    "the features separate": "separation",
    "θ is still zero": "untrained",
    "diverged": "diverged",
    "θ started": "initial",
    "": "sources",
}


def term_of(column: str, fills: bool, levels: list[str] | None, **state: Any) -> TermDocument:
    term: Any = {"id": quoted(column), "kind": "number", "column": column, "fills": fills}
    if levels is not None:
        term |= {"id": f"levels({quoted(column)})", "kind": "levels", "levels": levels}
        term |= {"by_value": len(levels), "limit": MAX_CATEGORICAL_LEVELS}
    term |= {name: value for name, value in state.items() if value is not None}
    return term  # type: ignore[no-any-return]


def complete(model: Any) -> None:
    """Features were known by name alone. Each column's come in order, which settles a clash."""
    fills = model.settings.missing == "mean"
    terms = [
        term_of(name, fills, model.levels.get(name), early_mean=model.means.get(name))
        for name in model.inputs
    ]
    features = [(term["id"], 0) for term in terms if "levels" not in term]
    indicators: dict[str, list[Feature]] = {}
    for first in (False, True):
        for term in terms:
            for part, level in enumerate(term.get("levels", ())):
                if first == (part == 0):
                    indicators.setdefault(f"{term['column']}={level}", []).append(
                        (term["id"], part)
                    )
    features += (indicators[name].pop(0) for name in model.features[len(features) :])
    model.design = {"terms": terms, "features": features}
    model.warning_codes = [
        next(code for start, code in _CODES.items() if warning.startswith(start))
        for warning in model.warnings
    ]
