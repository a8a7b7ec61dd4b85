"""A file's bytes and text, readable from the start as often as needed."""

import bz2
import gzip
import hashlib
import io
import lzma
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from thetastream.errors import InputError

_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # their separators hold a zero byte
_HEAD_BYTES = 2**18
_CHUNK_CHARACTERS = 2**22
_LINES_IN_A_CELL = 1_000


class Source:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if str(path) == "-":
            self._keep(sys.stdin.buffer)
        elif not self.path.is_file():  # a pipe
            with self.path.open("rb") as pipe:
                self._keep(pipe)
        with self.path.open("rb") as file:
            start = file.read(8)
        self._open = next((opener for m, opener in _PACKED.items() if start.startswith(m)), open)
        with self.open() as file:
            self.head = file.read(_HEAD_BYTES)

    def _keep(self, stream: IO[bytes]) -> None:
        """Copy a stream that can be read only once to a file that goes when this object does."""
        with tempfile.NamedTemporaryFile(prefix="thetastream-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self._open(self.path, "rb")
        return file

    @cached_property
    def digest(self) -> str:
        """Of the content, and of how it is cut into chunks."""
        with self.open() as file:
            digest = hashlib.sha256(b"%d\n" % _CHUNK_CHARACTERS)
            while chunk := file.read(2**20):
                digest.update(chunk)
        return digest.hexdigest()

    def unpacked(self) -> Path:
        """The content as a plain file, for formats that are not read from start to end."""
        if self._open is not open:
            with self.open() as file:
                self._keep(file)
            self._open = open
        return self.path

    @cached_property
    def _encoding(self) -> str:
        head = self.head
        if len(head) == _HEAD_BYTES and b"\0" not in head:
            head = head.rstrip(bytearray(range(128, 256)))  # do not end inside a character
        encodings = _NARROW + _WIDE if b"\0" in head else _NARROW
        match = charset_normalizer.from_bytes(head, cp_isolation=encodings, threshold=10).best()
        if match is None or str(match).count("\0") > len(head) / 10:
            raise InputError("it is not a table in a known format: save it as CSV in UTF-8")
        return match.encoding

    def chunks(self, size: int = _CHUNK_CHARACTERS, skip: int = 0) -> Iterator[str]:
        """The text after `skip` lines, in whole lines, and not cut inside a quoted cell."""
        with io.TextIOWrapper(self.open(), self._encoding, errors="backslashreplace") as file:
            for _ in range(skip):
                file.readline()
            while chunk := file.read(size):
                chunk, ending = chunk.removeprefix("\ufeff"), [file.readline()]
                quotes = sum(text.count('"') for text in (chunk, *ending) if '"' in text)
                while quotes % 2 and len(ending) < _LINES_IN_A_CELL:
                    ending.append(file.readline())
                    quotes += ending[-1].count('"')
                if rest := "".join(ending):  # trimmed by itself, to spare a copy of the chunk
                    yield chunk + rest.removesuffix("\x1a").removesuffix("\n")
                else:
                    yield chunk.removesuffix("\x1a").removesuffix("\n")
