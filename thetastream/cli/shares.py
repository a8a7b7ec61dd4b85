"""Terms as text: each one's share of a model's predictions, or what it adds to one of them."""

from collections.abc import Mapping

from thetastream.cli.report import count, number
from thetastream.schemas.documents import Snapshot

_TERMS_SHOWN = 12
_LONGEST_FORMULA = 200


def of_terms(model: Snapshot, most: int = _TERMS_SHOWN) -> list[str]:
    lines = []
    for target, effects in model.effects.items():
        shares = _largest({name: each.share for name, each in effects.items()}, most)
        lines += _listed([("share", f"term of {target}"), *((f"{s:.1%}", n) for n, s in shares)])
    return lines


def formula(model: Snapshot) -> list[str]:
    if not model.terms:
        return []
    if len(model.terms) <= _LONGEST_FORMULA:
        return [f"Terms: {model.terms}"]
    terms = len({term_id for term_id, _ in model.design["features"]})
    size = f"{count(terms, 'term')} and {count(len(model.features), 'feature')}"
    return [f"The formula has {size}. `show --terms` prints it, and so does --json."]


def of_prediction(model: Snapshot, base: float, terms: Mapping[str, float]) -> list[str]:
    rows = [(number(base, 6), "(average)" if model.terms else "(intercept)")]
    rows += ((f"{adds:+.6g}", name) for name, adds in _largest(terms, _TERMS_SHOWN))
    if model.settings.loss == "logistic":
        rows.append((number(base + sum(terms.values()), 6), "(the sum: the log of the odds)"))
    return [f"  {line}" for line in _listed(rows)]


def _largest(values: Mapping[str, float], most: int) -> list[tuple[str, float]]:
    """In order of size, and then the rest as one."""
    ranked = sorted(values.items(), key=lambda each: -abs(each[1]))
    if len(rest := ranked[most:]) > 1:
        ranked[most:] = [(f"({count(len(rest), 'more term')})", sum(value for _, value in rest))]
    return ranked


def _listed(rows: list[tuple[str, str]]) -> list[str]:
    """The figure comes first, as a term's name can fill a line."""
    width = max(len(figure) for figure, _ in rows)
    return [f"{figure:>{width}}  {name}" for figure, name in rows]
