"""Terms as text: each one's share of a model's predictions, or what it adds to one of them."""

from collections.abc import Mapping

from thetastream.cli.report import count, number, table
from thetastream.schemas.documents import Snapshot

_TERMS_SHOWN = 12
_BAR = 24  # characters
_LONGEST_NAME, _LONGEST_FORMULA = 60, 200


def of_terms(model: Snapshot, most: int = _TERMS_SHOWN) -> list[str]:
    lines = []
    for target, effects in model.effects.items():
        shares = _largest({name: each.share for name, each in effects.items()}, most)
        rows = table([["term", f"share of {target}"], *([n, f"{s:.1%}"] for n, s in shares)])
        bars = ["", *("█" * round(_BAR * share) for _, share in shares)]
        lines += [f"{row}  {bar}".rstrip() for row, bar in zip(rows, bars, strict=True)]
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
    rows = [["(average)" if model.terms else "(intercept)", number(base, 6)]]
    rows += ([name, f"{adds:+.6g}"] for name, adds in _largest(terms, _TERMS_SHOWN))
    if model.settings.loss == "logistic":
        rows.append(["(sum: the log of the odds)", number(base + sum(terms.values()), 6)])
    return [f"  {line}" for line in table(rows)]


def _largest(values: Mapping[str, float], most: int) -> list[tuple[str, float]]:
    """In order of size, and then the rest as one."""
    ranked = sorted(values.items(), key=lambda each: -abs(each[1]))
    if len(ranked) > most + 1:
        rest = ranked[most:]
        ranked[most:] = [(f"({count(len(rest), 'more term')})", sum(value for _, value in rest))]
    return [
        (name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…", value)
        for name, value in ranked
    ]
