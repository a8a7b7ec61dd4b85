"""The design for several models' rows together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from thetastream.design.design import Design
from thetastream.design.levels import level_key
from thetastream.design.spec import RowSpec
from thetastream.design.terms import LeftOut, Term
from thetastream.errors import InputError
from thetastream.ingest.names import find_columns


def pooled_design(spec: RowSpec, sources: Mapping[str, Design]) -> Design:
    """Raises InputError if it cannot be exact."""
    columns = _shared_columns(spec, list(sources.values()))
    if spec.uses:
        from thetastream.design.formula.pooling import pooled_formula  # only then is it loaded

        return pooled_formula(columns, sources)
    for name in (name for name, each in sources.items() if each.formula is not None):
        raise InputError(f'source "{name}" has terms; configure the same terms here')
    return columns


def _shared_columns(spec: RowSpec, designs: Sequence[Design]) -> Design:
    """Those that they all have, with every level that any has seen."""
    names = list(spec.features or ())
    for design in designs if spec.features is None else ():
        known = find_columns(names, design.columns)
        names += (name for name, j in zip(design.columns, known, strict=True) if j is None)
    places = [find_columns(design.columns, names) for design in designs]
    terms: list[Term] = []
    levels: dict[tuple[int, str], tuple[int, int, str]] = {}
    for j, name in enumerate(names):
        found = [
            d.terms[p] for d, own in zip(designs, places, strict=True) if (p := own[j]) is not None
        ]
        if len(found) < len(designs) or len({term.kind for term in found}) > 1:
            found = [LeftOut(name, holds="values that not every source has learned alike")]
        fills = spec.fills or all(term.fills for term in found)
        terms.append(replace(found[0].pooled(found), column=name, fills=fills))
        for level in (level for term in found for level in getattr(term, "levels", ())):
            levels.setdefault((j, level_key(level)), (0, j, level))
    return Design(spec).with_terms(terms).admitting(list(levels.values()))
