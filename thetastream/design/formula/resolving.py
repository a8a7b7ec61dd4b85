"""Fitting a formula to the columns that the rows turn out to have."""

from collections.abc import Container, Sequence

from thetastream.design.formula.factors import Column, Factor, LevelsOf
from thetastream.design.formula.parsing import Formula, Vocabulary
from thetastream.design.formula.products import Product, columns_in
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.terms import LeftOut, Number, Term, Time, Undecided, Unused
from thetastream.ingest.names import find_columns, plain


def factor_of(term: Term, marked: Container[str]) -> Factor:
    """`marked` has the columns that are written as levels(x)."""
    if isinstance(term, Levels):
        return LevelsOf(Column(term.column), is_bare=plain(term.column) not in marked)
    return Column(term.column)


def resolved(
    text: str, terms: Sequence[Term], spec: RowSpec, marked: Container[str] = ()
) -> list[Product]:
    """With the columns' own spellings and kinds."""
    factors = [*(factor_of(term, marked) for term in terms), *map(Column, spec.predicted)]
    names = [*(term.column for term in terms), *spec.predicted]
    known = dict(zip(names, factors, strict=True))

    def column(name: str) -> Factor:
        place = None if name in known else find_columns(names, [name])[0]
        return known.get(name, Column(name)) if place is None else factors[place]

    rest = tuple(known[term.column] for term in terms if spec.is_in_dot(term))
    return Formula(text).products(Vocabulary(column, rest, is_strict=False)) if text else []


def fitted(text: str, terms: Sequence[Term], spec: RowSpec) -> tuple[list[Term], list[Product]]:
    """The terms as the formula reads them, and those of its products whose columns are ready."""
    assert spec.uses
    terms = [
        Number(term.column, spec.fills)
        if plain(term.column) in spec.uses.numbers and isinstance(term, Levels | LeftOut)
        else term
        for term in terms
    ]
    products = resolved(text, terms, spec, spec.uses.levels)
    if spec.uses.formula:
        used = columns_in(products) | {
            term.column for term in terms if spec.dates_rows(term.column)
        }
        terms = [
            term if term.column in used or spec.is_slip(term, terms) else Unused(term.column)
            for term in terms
        ]
    if not spec.uses.has_dot:  # so a column that is not named is not even noticed
        terms = [term for term in terms if not isinstance(term, Unused)]
    ready = {term.column for term in terms if not isinstance(term, LeftOut | Undecided | Time)}
    return terms, [each for each in products if columns_in([each]) <= {*ready, *spec.predicted}]
