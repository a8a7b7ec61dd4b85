"""A backup file: a line that names the format, then checksummed frames of MessagePack."""

import os
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from thetastream.errors import InputError
from thetastream.schemas.entries import Entry

FORMAT = 2
_TITLE = b"thetastream backup, format "
_FRAME = struct.Struct("<QI")  # its length and CRC-32


class Opening(msgspec.Struct, tag=True):
    model: str


class Entries(msgspec.Struct, tag=True):
    """The next entries of a stream."""

    part: str
    entries: list[Entry]


class Value(msgspec.Struct, tag=True):
    """A whole key: a string, or the pairs of a hash or a sorted set, end to end."""

    part: str
    kind: str
    content: list[bytes]


class Closing(msgspec.Struct, tag=True):
    """How the input stands to the state. A file that does not end in this was cut off."""

    state_format: bytes | None
    sources: list[str]
    mark: str
    keep_from: str  # read entries before this were trimmed meanwhile; "0-0" if all were
    read_to: str
    consumed: int


Record = Opening | Entries | Value | Closing
_DECODER: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(Record)


def write_archive(path: Path, records: Iterable[Record]) -> None:
    """`path` changes only once all is on the disk."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    try:
        with tempfile.TemporaryDirectory(prefix=".thetastream-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(b"%b%d\n" % (_TITLE, FORMAT))
                for frame in map(msgspec.msgpack.encode, records):
                    file.writelines([_FRAME.pack(len(frame), zlib.crc32(frame)), frame])
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_archive(path: Path) -> Iterator[Record]:
    """The records, up to the closing one. Raises InputError on reaching any damage."""
    damaged = InputError(f"{path} is cut off or damaged")
    try:
        with path.open("rb") as file:
            _check_title(path, file.readline(len(_TITLE) + 10))
            size, record = os.fstat(file.fileno()).st_size, None
            while not isinstance(record, Closing):
                length, checksum = _FRAME.unpack(file.read(_FRAME.size))
                if (
                    length > size - file.tell()
                    or zlib.crc32(frame := file.read(length)) != checksum
                ):
                    raise damaged
                yield (record := _DECODER.decode(frame))
    except (struct.error, msgspec.DecodeError):
        raise damaged from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def model_in(path: Path) -> str:
    """The name that the model had."""
    opening = next(read_archive(path))
    if not isinstance(opening, Opening):
        raise InputError(f"{path} is cut off or damaged")
    return opening.model


def _check_title(path: Path, line: bytes) -> None:
    number = line.removeprefix(_TITLE).strip()
    if not line.startswith(_TITLE) or not number.isdigit():
        raise InputError(f"{path} is not a thetastream backup")
    if int(number) > FORMAT:
        raise InputError(
            f"{path} has format {int(number)}, and this version reads up to {FORMAT}; "
            "upgrade thetastream"
        )
