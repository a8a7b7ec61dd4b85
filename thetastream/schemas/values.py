"""The kinds of value that options take, from Python or from the wire's text."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)
from pydantic_core import from_json

from thetastream.schemas.limits import (
    MAX_FEATURES,
    MAX_FORMULA_LENGTH,
    MAX_MAGNITUDE,
    MAX_NAME_LENGTH,
    check_model_name,
)

_LONGEST_JSON = 8 * 2**20
_FAIL_FAST = Field(fail_fast=True)
_DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?([a-z]+)")
_UNITS = {
    name: seconds
    for seconds, names in {
        1e-3: "ms",
        1: "s sec second seconds",
        60: "m min minute minutes",
        3600: "h hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for name in names.split()
}


def _from_json(value: Any) -> Any:
    """On the wire every value is text, and lists are JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        if len(value) > _LONGEST_JSON:
            raise ValueError(f"it is over the limit of {_LONGEST_JSON // 2**20} MiB")
        try:
            return from_json(value)  # unlike json.loads, it refuses text that cannot be stored
        except (ValueError, TypeError):
            raise ValueError("it is not valid JSON") from None
    return value


def _as_object(value: Any) -> Any:
    """Counted first, as an error for each of a million members would take gigabytes."""
    if isinstance(value := _from_json(value), dict) and len(value) > MAX_FEATURES:
        raise ValueError(f"it should have at most {MAX_FEATURES} items")
    return value


def _as_list(value: Any) -> Any:
    value = _from_json(value)
    return [value] if isinstance(value, str) else value


def _as_words(value: Any) -> Any:
    value = _from_json(value)
    words = value if isinstance(value, list | tuple) else [value]
    return [str(word) if isinstance(word, int | float) else word for word in words]


def _check_names(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("a column is named twice")
    if any(name.startswith("_") for name in names):
        raise ValueError('names that start with "_" are reserved')
    return names


def _check_order(bounds: tuple[Any, Any]) -> tuple[Any, Any]:
    if None not in bounds and bounds[0] > bounds[1]:
        raise ValueError("the lower bound comes first")
    return bounds


def _as_separator(value: str) -> str:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value)
    if len(value.encode(errors="replace")) != 1 or value in '"\r\n':
        raise ValueError("it should be one character, tab or space")
    return value


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("no encoding has that name; try utf-8, cp1251 or shift_jis") from None
    return name


def seconds_in(duration: str) -> float:
    """Of a duration such as 90s, 15min, 24h, 7d or 2w."""
    found = _DURATION.fullmatch(duration.strip().lower())
    seconds = float(found[1]) * _UNITS.get(found[2], 0) if found else 0
    if not 1e-3 <= seconds <= 1e10:
        raise ValueError("a duration is a number and one of ms, s, min, h, d, w, such as 24h")
    return seconds


def _as_duration(value: Any) -> Any:
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, str):
        seconds_in(value)
        return "".join(value.lower().split())
    return value


def _as_terms(text: str) -> str:
    return "auto" if text.strip().lower() == "auto" else text


def _check_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("no time zone has that name; try UTC or Europe/Madrid") from None
    return name


def _plain_root(value: Any) -> Any:
    return "1/sqrt(t)" if value == "1/√t" else value


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Names = Annotated[list[Name], _FAIL_FAST, BeforeValidator(_as_list), AfterValidator(_check_names)]
ModelName = Annotated[str, AfterValidator(check_model_name)]
VersionName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,127}$")]
Version = Annotated[int | VersionName, Field(union_mode="left_to_right"), BeforeValidator(str)]
Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Positive = Annotated[float, Field(gt=0, le=MAX_MAGNITUDE)]
Threshold = Annotated[float, Field(ge=1 / MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Penalty = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]
Count = Annotated[int, Field(ge=1, le=10**15)]
Numbers = Annotated[list[Number], _FAIL_FAST]
Initial = Annotated[Numbers | dict[str, Numbers] | Literal["current"], BeforeValidator(_as_object)]
Schedule = Annotated[Literal["constant", "1/t", "1/sqrt(t)"], BeforeValidator(_plain_root)]
ModelNames = Annotated[list[ModelName], _FAIL_FAST, BeforeValidator(_as_list)]
Words = Annotated[list[Name], _FAIL_FAST, BeforeValidator(_as_words)]
ENTRY_ID = r"^[0-9]{1,18}(-[0-9]{1,18})?$"
EntryId = Annotated[str, Field(pattern=ENTRY_ID), BeforeValidator(str)]
Bounds = Annotated[
    dict[Name, Annotated[tuple[Number | None, Number | None], AfterValidator(_check_order)]],
    BeforeValidator(_as_object),
]
Producers = Annotated[list[Name], _FAIL_FAST, BeforeValidator(_as_list)]
Word = Annotated[Name, BeforeValidator(str)]
Separator = Annotated[str, BeforeValidator(_as_separator)]
Encoding = Annotated[str, AfterValidator(_check_encoding)]
HeaderLine = Annotated[
    int, Field(ge=0, le=1000), BeforeValidator(lambda v: 0 if v == "none" else v)
]
Duration = Annotated[str, BeforeValidator(_as_duration)]
Timezone = Annotated[Name, AfterValidator(_check_timezone)]
Terms = Annotated[
    str, Field(min_length=1, max_length=MAX_FORMULA_LENGTH), AfterValidator(_as_terms)
]
