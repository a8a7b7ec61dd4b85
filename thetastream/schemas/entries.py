"""The reserved fields of input entries."""

from functools import lru_cache
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from thetastream.errors import InputError
from thetastream.schemas.limits import MAX_NAME_LENGTH

Entry = tuple[bytes, list[bytes]]  # its id, then name, value, name, value …

_COLUMNS = TypeAdapter(Annotated[tuple[str, ...], Field(min_length=1)])
_SENDER = TypeAdapter(
    tuple[
        Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)],
        Annotated[int, Field(ge=0, lt=2**63)],
    ]
)


@lru_cache(maxsize=16)
def block_columns(text: bytes) -> tuple[str, ...]:
    try:
        return _COLUMNS.validate_json(text)
    except ValidationError:
        raise InputError("_columns must be a JSON list of one or more names") from None


def sender(producer: bytes | str | None, seq: bytes | str | None) -> tuple[str, int]:
    try:
        return _SENDER.validate_python((producer, seq))
    except ValidationError:
        raise InputError("_producer, a name, and _seq, a whole number, go together") from None


def command_of(fields: list[bytes]) -> dict[str, str]:
    """A command's fields as text."""
    text = [field.decode(errors="replace") for field in fields]
    return dict(zip(text[::2], text[1::2], strict=True))
