"""A backup file: a line that names the format, then checksummed frames of MessagePack."""

import json
import os
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from thetastream.errors import InputError
from thetastream.schemas.entries import VERSION_PART, Entry
from thetastream.schemas.limits import MODEL_NAME

FORMAT = 2
_TITLE = b"thetastream backup, format "
_FRAME = struct.Struct("<QI")  # its length and CRC-32


class Opening(msgspec.Struct, tag=True):
    """Starts a model. The first names the partitions, which follow it in this order."""

    model: str
    partitions: tuple[str, ...] = ()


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
    """How the input stands to the state. A model that does not end in this was cut off."""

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
    """The records, up to the last closing one. Raises InputError on reaching any damage."""
    damaged = InputError(f"{path} is cut off or damaged")
    try:
        with path.open("rb") as file:
            _check_title(path, file.readline(len(_TITLE) + 10))
            size, unclosed = os.fstat(file.fileno()).st_size, 1
            while unclosed:
                length, checksum = _FRAME.unpack(file.read(_FRAME.size))
                if (
                    length > size - file.tell()
                    or zlib.crc32(frame := file.read(length)) != checksum
                ):
                    raise damaged
                yield (record := _DECODER.decode(frame))
                unclosed += len(record.partitions) if isinstance(record, Opening) else 0
                unclosed -= isinstance(record, Closing)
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


@dataclass(frozen=True)
class Renaming:
    """What a backup's records become when its model, and so its partitions, take other names."""

    model: str
    partitions: dict[str, str]  # each one's new name, by its old one

    def document(self, text: bytes) -> bytes:
        fields = json.loads(text)
        if fields["model"] == self.model and not self.partitions:
            return text
        fields = (self._within(fields) if self.partitions else fields) | {"model": self.model}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()

    def state_part(self, name: bytes, data: bytes) -> bytes:
        if self.partitions and name.startswith(VERSION_PART.encode()):
            return self.document(data)
        if self.partitions and name.startswith((b"state", b"start", b"step:")):  # with settings
            return msgspec.msgpack.encode(self._within(msgspec.msgpack.decode(data)))
        return data

    def command(self, entry: Entry) -> Entry:
        """One that is still to be read may name the partitions too."""
        entry_id, fields = entry[0], list(entry[1])
        for at in range(0, len(fields), 2) if b"_command" in fields[::2] else ():
            if fields[at] == b"sources":
                fields[at + 1] = self._text(fields[at + 1].decode("latin-1")).encode("latin-1")
        return entry_id, fields

    def _within(self, value: Any, field: str = "") -> Any:
        if isinstance(value, dict) and field == "commits":
            return {self.partitions.get(name, name): each for name, each in value.items()}
        if isinstance(value, dict):
            return {name: self._within(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._within(each, field) for each in value]
        return (
            self._text(value) if isinstance(value, str) and field in ("sources", "entry") else value
        )

    def _text(self, text: str) -> str:
        return MODEL_NAME.sub(lambda name: self.partitions.get(name[0], name[0]), text)
