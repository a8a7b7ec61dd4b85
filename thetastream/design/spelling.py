"""Which text means missing, or yes or no, and what a piece of text looks like."""

import re
from collections.abc import Iterable
from typing import Literal

from thetastream.ingest.names import plain

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
YES_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    rf"""(\w+,?\ )?
    ( \d{{1,4}} (?P<mark>[-/.]) \d{{1,2}} (?P=mark) \d{{1,4}}\b   # 2024-01-31, 31.01.24, 18.00.00
    | \d{{4}}-\d\d-\d\dt | \d{{8}}t\d                             # ISO, with a time
    | \d{{4}}[-/]\d\d$
    | \d{{1,2}}:\d\d
    | \d{{1,2}}(st|nd|rd|th)?[-\ /.]*{_MONTH}[-\ /,]*\d{{2,4}}
    | {_MONTH}[-\ ]\d{{1,4}}
    )""",
    re.VERBOSE,
)
_DRESSED_NUMBER = re.compile(r"[-+−(]? ?[$€£¥]? ?[-−]?\d[\d.,_' ]*(e[-+]?\d+)? ?[%$€£¥]?\)?")
_NUMBERED = re.compile(r"[a-z][\w./ -]*\d{3}")  # such as PC 17599
_DATE_NAME = re.compile(r"^(day|dteday)$|(?<!to )\b(date|datetime|datum|fecha|dob|timestamp)\b")
_LONGEST_WORD = 100


def missing_words(extra: Iterable[str]) -> frozenset[str]:
    return _MISSING.union(map(plain, extra))


def look_of(text: str) -> Literal["date", "number", "numbered", "prose", "word"]:
    """For text in its plain form. "1,5" and "$12" look like numbers, but are not read."""
    if len(text) > _LONGEST_WORD:
        return "prose"
    if _DATE.match(text):
        return "date"
    if _NUMBERED.fullmatch(text):
        return "numbered"
    return "number" if _DRESSED_NUMBER.fullmatch(text) else "word"


def names_a_date(column: str) -> bool:
    return bool(_DATE_NAME.search(plain(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", column))))
