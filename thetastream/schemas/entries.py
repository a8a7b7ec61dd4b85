"""The reserved fields of input entries."""

from functools import lru_cache
from typing import Annotated, NamedTuple, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from thetastream.errors import InputError
from thetastream.schemas.limits import MAX_NAME_LENGTH

T = TypeVar("T")
Entry = tuple[bytes, list[bytes]]  # its id, then name, value, name, value …

START = "0-0"
LONG_COMMANDS = ("train", "configure", "forget")  # they may pass over every row, so can be stopped
# How some fields of the state hash start.
ID_PART, VERSION_PART, MARGINS_PART = "id:", "version:", "margins:"

_COLUMNS: TypeAdapter[tuple[str, ...]] = TypeAdapter(
    Annotated[tuple[str, ...], Field(min_length=1)]
)
_STRINGS = TypeAdapter(dict[str, list[str]])
_REFUSALS = TypeAdapter(dict[Annotated[int, Field(ge=0)], Annotated[str, Field(max_length=1000)]])
_SERVED = TypeAdapter(dict[str, Annotated[float, Field(allow_inf_nan=False)]])
_SENDER = TypeAdapter(
    tuple[
        Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)],
        Annotated[int, Field(ge=0, lt=2**63)],
    ]
)


class Stamp(NamedTuple):
    entry: str
    producer: str
    seq: int


@lru_cache(maxsize=16)
def block_columns(text: bytes) -> tuple[str, ...]:
    return _parse(_COLUMNS, text, "_columns must be a JSON list of one or more names")


def block_strings(text: bytes) -> dict[str, list[str]]:
    return _parse(
        _STRINGS, text, "_text must be a JSON object with a list of strings for each column"
    )


def block_refusals(text: bytes) -> dict[int, str]:
    return _parse(_REFUSALS, text, "_refused must be a JSON object of reasons, by row")


def served_values(text: str) -> dict[str, float]:
    return _parse(_SERVED, text.encode(), "_served must be a JSON object of numbers, by target")


def _parse(adapter: TypeAdapter[T], text: bytes, complaint: str) -> T:
    try:
        return adapter.validate_json(text)
    except ValidationError:
        raise InputError(complaint) from None


def sender(producer: bytes | str | None, seq: bytes | str | None) -> tuple[str, int]:
    try:
        return _SENDER.validate_python((producer, seq))
    except ValidationError:
        raise InputError("_producer, a name, and _seq, a whole number, go together") from None


def command_of(fields: list[bytes]) -> dict[str, str]:
    """A command's fields as text."""
    text = [field.decode(errors="replace") for field in fields]
    return dict(zip(text[::2], text[1::2], strict=True))


def pop_sender(fields: dict[str, str]) -> tuple[str, int] | None:
    given = fields.pop("_producer", None), fields.pop("_seq", None)
    return None if given == (None, None) else sender(*given)


def id_order(entry_id: str) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence or 0)


def last_id_of(entry_id: str) -> tuple[int, int]:
    """As the end of a range, a time alone takes in all of its millisecond."""
    return id_order(entry_id if "-" in entry_id else f"{entry_id}-{2**63}")
