"""The words that SQLite, DuckDB and PostgreSQL share."""

from collections.abc import Mapping

from thetastream.errors import InputError

Cases = list[tuple[str, str]]

_TERMS_IN_A_GROUP = 50  # engines limit the depth of an expression, and a + b + c nests


def total(terms: list[str]) -> str:
    starts = range(0, len(terms), _TERMS_IN_A_GROUP)
    groups = ["\n  + ".join(terms[start : start + _TERMS_IN_A_GROUP]) for start in starts]
    return " + ".join(f"(\n  {group}\n)" for group in groups)


def case(cases: Cases, otherwise: str = "NULL", indent: str = "\n    ") -> str:
    whens = "".join(f"{indent}WHEN {test} THEN {value}" for test, value in cases)
    return f"CASE{whens} ELSE {otherwise} END"


def lookup(key: str, values: Mapping[str, str], otherwise: str) -> str:
    whens = "".join(f"\n        WHEN {known} THEN {value}" for known, value in values.items())
    return f"CASE {key}{whens} ELSE {otherwise} END" if values else otherwise


def as_number(cell: str) -> str:
    return f"CAST({cell} AS DOUBLE PRECISION)"


def numeral(value: float) -> str:
    """With an exponent, so that it is a float and not a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot spell {text!r}, which holds a NUL; export JSON instead")
    return mark + text.replace(mark, 2 * mark) + mark
