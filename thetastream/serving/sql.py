"""A formula as SQL, in the words that SQLite, DuckDB and PostgreSQL share.

A column may have any SQL type, so each cell is read as the service reads it. A term is NULL where
the row would be refused, which makes the whole sum NULL.
"""

import re
import string
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from thetastream.errors import InputError
from thetastream.ingest.cells import parse_column
from thetastream.ingest.names import plain
from thetastream.schemas.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH
from thetastream.serving.formula import Formula, NumberColumn, TextColumn

_DIGITS = "'0123456789'"
_OTHER_SPACES = "\t\n\r\N{NO-BREAK SPACE}"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TERMS_IN_A_GROUP = 50  # engines limit the depth of an expression, and a + b + c nests

Cases = list[tuple[str, str]]


def to_sql(formula: Formula) -> str:
    """A select list: one expression for each target, named after it."""
    columns = [f"{_prediction(formula, y)} AS {_name(y)}" for y in formula.intercept]
    return f"/* {formula.model}, version {formula.version} */\n" + ",\n".join(columns)


def _prediction(formula: Formula, target: str) -> str:
    terms = [
        _as_number(_number(formula.intercept[target])),
        *(_number_term(formula, column, target) for column in formula.numbers),
        *(_text_term(formula, column, target) for column in formula.texts),
    ]
    starts = range(0, len(terms), _TERMS_IN_A_GROUP)
    groups = ["\n  + ".join(terms[start : start + _TERMS_IN_A_GROUP]) for start in starts]
    h = " + ".join(f"(\n  {group}\n)" for group in groups)
    if formula.link == "identity":
        return h
    within_range = "CASE WHEN h > 700 THEN 700 WHEN h < -700 THEN -700 ELSE h END"  # or exp fails
    return f"(SELECT 1 / (1 + exp(-{within_range})) FROM (SELECT {h} AS h) AS linear)"


def _number_term(formula: Formula, column: NumberColumn, target: str) -> str:
    cell = _name(column.name)
    fill = "NULL" if column.missing is None else _number(column.missing)
    number = _as_number(cell)
    is_usable = f"abs({number}) <= {_number(MAX_MAGNITUDE)}"
    cases = [*_missing_number(formula, number, fill), (is_usable, number)]
    cases = [(_is_numeral(cell), _case(cases, indent="\n      "))]
    if column.missing is not None:
        cases.append((_is_one_of(cell, formula.missing_words), fill))
    return f"{_number(column.slope[target])} * {_case(cases)}"


def _text_term(formula: Formula, column: TextColumn, target: str) -> str:
    cell, zero = _name(column.name), _number(0.0)
    effects = {level: _number(values[target]) for level, values in column.levels.items()}
    fill = effects.get(column.missing, zero) if column.missing else "NULL"
    known = {each: effect for level, effect in effects.items() for each in _spellings(level)}
    # SQLite keeps a boolean as 1 or 0, and the others as a word.
    truths = {
        f"CAST({t} AS TEXT)": known[key]
        for t in ("TRUE", "FALSE")
        if (key := _text(t.lower())) in known
    }
    wholes = {
        _text(level): effect for level, effect in effects.items() if re.fullmatch(r"-?\d+", level)
    }
    values = parse_column(column.by_value)[0].tolist()
    by_value = {
        _number(v): effects[level]
        for level, v in zip(column.by_value, values, strict=True)
        if v == v
    }

    number, text = _as_number(_trimmed(cell)), _trimmed(cell)
    effect = (
        _case([(_is_numeral(cell), _lookup(number, by_value, zero))], zero) if by_value else zero
    )
    if wholes:  # 7.0 is 7
        has_zero_fraction = f"rtrim(ltrim({text}, '-0123456789'), '0') = '.'"
        effect = _case(
            [(has_zero_fraction, _lookup(f"rtrim(rtrim({text}, '0'), '.')", wholes, effect))],
            effect,
        )
    cases = [
        *([(f"{text} = 'NA'", effects["NA"])] if "NA" in effects else ()),
        (_is_one_of(cell, formula.missing_words), fill),
        *(
            (_case([(_is_numeral(cell), test)]), fill)
            for test, _ in _missing_number(formula, number, fill)
        ),
        (
            f"length(CAST({cell} AS TEXT)) <= {MAX_NAME_LENGTH}",
            _lookup(_plain(cell), known | truths, effect),
        ),
    ]
    return _case(cases)


def _missing_number(formula: Formula, number: str, fill: str) -> Cases:
    listed = ", ".join(map(_number, formula.missing_numbers))
    return [(f"{number} IN ({listed})", fill)] if listed else []


def _is_numeral(cell: str) -> str:
    """Only a numeral may be cast: SQLite would read other text as 0, and the others would fail.

    Take away a sign, digits, a point and digits; at most an exponent may be left.
    """
    text = rest = _trimmed(cell)
    for allowed in ("'+-'", _DIGITS, "'.'", _DIGITS):
        rest = f"ltrim({rest}, {allowed})"
    conditions = [
        f"lower(rtrim({rest}, {_DIGITS})) IN ('', 'e', 'e+', 'e-')",
        f"substr(ltrim({text}, '+-.'), 1, 1) BETWEEN '0' AND '9'",
        f"substr({text}, 2, 1) NOT IN ('+', '-')",
        f"rtrim({text}, 'eE+-') = {text}",
        f"{text} NOT LIKE '%..%'",
    ]
    return "\n      AND ".join(conditions)


def _plain(cell: str) -> str:
    """As `plain` does. A mark after each space lets a run of them shrink to one."""
    text = f"lower(coalesce(CAST({cell} AS TEXT), ''))"
    swaps = [*((space, " ") for space in _OTHER_SPACES), (" ", " ␞"), ("␞ ", ""), (" ␞", " ")]
    for old, new in swaps:
        text = f"replace({text}, {_text(old)}, {_text(new)})"
    return f"trim({text})"


def _spellings(word: str) -> list[str]:
    """What `lower` makes of the word in its usual cases: in SQLite it changes only A to Z."""
    cases = word, plain(word), word.lower(), word.upper(), word.title(), word.capitalize()
    forms = (normalize(form, case) for case in cases for form in ("NFC", "NFD"))
    lowered = {
        each for case in (*cases, *forms) for each in (case.lower(), case.translate(_ASCII_LOWER))
    }
    return [_text(each) for each in sorted(lowered) if plain(each) == plain(word)]


def _is_one_of(cell: str, words: Iterable[str]) -> str:
    return f"{_plain(cell)} IN ({', '.join(each for word in words for each in _spellings(word))})"


def _case(cases: Cases, otherwise: str = "NULL", indent: str = "\n    ") -> str:
    whens = "".join(f"{indent}WHEN {test} THEN {value}" for test, value in cases)
    return f"CASE{whens} ELSE {otherwise} END"


def _lookup(key: str, values: Mapping[str, str], otherwise: str) -> str:
    whens = "".join(f"\n        WHEN {known} THEN {value}" for known, value in values.items())
    return f"CASE {key}{whens} ELSE {otherwise} END" if values else otherwise


def _trimmed(cell: str) -> str:
    return f"trim(CAST({cell} AS TEXT))"


def _as_number(cell: str) -> str:
    return f"CAST({cell} AS DOUBLE PRECISION)"


def _number(value: float) -> str:
    """With an exponent, so that it is a float and not a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _name(name: str) -> str:
    return _quoted(name, '"')


def _text(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot spell {text!r}, which holds a NUL; export JSON instead")
    return mark + text.replace(mark, 2 * mark) + mark
