"""A column may have any SQL type, so each cell is read as the service reads it."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

from thetastream.ingest.cells import parse_column
from thetastream.ingest.names import plain
from thetastream.schemas.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH
from thetastream.serving.export.words import (
    Cases,
    as_number,
    case,
    identifier,
    literal,
    lookup,
    numeral,
)

_DIGITS = "'0123456789'"
_OTHER_SPACES = "\t\n\r\N{NO-BREAK SPACE}"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Reader:
    """Its expressions are NULL where the row would be refused."""

    missing_words: list[str]
    missing_numbers: list[float]

    def number(self, column: str, missing: float | None, limit: float = MAX_MAGNITUDE) -> str:
        cell, fill = identifier(column), "NULL" if missing is None else numeral(missing)
        number = as_number(cell)
        cases = [*self._missing(number, fill), (f"abs({number}) <= {numeral(limit)}", number)]
        cases = [(_is_numeral(cell), case(cases, indent="\n      "))]
        if missing is not None:
            cases.append((_is_one_of(cell, self.missing_words), fill))
        return case(cases)

    def level(
        self,
        column: str,
        effects: dict[str, str],
        other: str,
        missing: str | None,
        valued: list[str],
    ) -> str:
        """The effect of the cell's level, or else `other`. Those `valued` go by value too."""
        cell, fill = identifier(column), effects.get(missing, other) if missing else "NULL"
        known = {each: effect for level, effect in effects.items() for each in _spellings(level)}
        # SQLite keeps a boolean as 1 or 0, and the others as a word.
        truths = {
            f"CAST({t} AS TEXT)": known[key]
            for t in ("TRUE", "FALSE")
            if (key := literal(t.lower())) in known
        }
        wholes = {
            literal(level): effect
            for level, effect in effects.items()
            if re.fullmatch(r"-?\d+", level)
        }
        values = parse_column(valued)[0].tolist()
        by_value = {
            numeral(v): effects[level] for level, v in zip(valued, values, strict=True) if v == v
        }

        number, text = as_number(_trimmed(cell)), _trimmed(cell)
        effect = (
            case([(_is_numeral(cell), lookup(number, by_value, other))], other)
            if by_value
            else other
        )
        if wholes:  # 7.0 is 7
            has_zero_fraction = f"rtrim(ltrim({text}, '-0123456789'), '0') = '.'"
            effect = case(
                [(has_zero_fraction, lookup(f"rtrim(rtrim({text}, '0'), '.')", wholes, effect))],
                effect,
            )
        cases = [
            *([(f"{text} = 'NA'", effects["NA"])] if "NA" in effects else ()),
            (_is_one_of(cell, self.missing_words), fill),
            *((case([(_is_numeral(cell), test)]), fill) for test, _ in self._missing(number, fill)),
            (
                f"length(CAST({cell} AS TEXT)) <= {MAX_NAME_LENGTH}",
                lookup(_plain(cell), known | truths, effect),
            ),
        ]
        return case(cases)

    def _missing(self, number: str, fill: str) -> Cases:
        listed = ", ".join(map(numeral, self.missing_numbers))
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
        text = f"replace({text}, {literal(old)}, {literal(new)})"
    return f"trim({text})"


def _spellings(word: str) -> list[str]:
    """What `lower` makes of the word in its usual cases: in SQLite it changes only A to Z."""
    cases = word, plain(word), word.lower(), word.upper(), word.title(), word.capitalize()
    forms = (normalize(form, each) for each in cases for form in ("NFC", "NFD"))
    lowered = {
        low for each in (*cases, *forms) for low in (each.lower(), each.translate(_ASCII_LOWER))
    }
    return [literal(each) for each in sorted(lowered) if plain(each) == plain(word)]


def _is_one_of(cell: str, words: Iterable[str]) -> str:
    return f"{_plain(cell)} IN ({', '.join(each for word in words for each in _spellings(word))})"


def _trimmed(cell: str) -> str:
    return f"trim(CAST({cell} AS TEXT))"
