"""A file's bytes and text, readable from the start as often as needed."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes
from xopen import xopen

from thetastream.errors import InputError
from thetastream.schemas.limits import MAX_LINE

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_HEAD_BYTES, _CHUNK_CHARACTERS, _LINES_IN_A_CELL = 2**18, 2**22, 1_000


def _encoding_of(head: bytes) -> str:
    head = head[: end + end % 2] if (end := head.rfind(b"\n", _HEAD_BYTES // 2)) > 0 else head
    found = from_bytes(head, cp_isolation=_ENCODINGS, threshold=10)
    readings = sorted(found, key=lambda r: r.encoding != "utf_8")  # which is never by chance
    best = max(readings, key=lambda r: str(r).count("\n") - str(r).count("\0"), default=None)
    if best is None or str(best).count("\0") > len(head) / 10:
        raise InputError("it is not a table in a known format; if it is text, give --encoding")
    return best.encoding


class Source:
    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path, self._encoding = Path(path), encoding
        if str(path) == "-" or not self.path.is_file():  # it can be read only once
            self._keep(sys.stdin.buffer if str(path) == "-" else self.path.open("rb"))
        with self.open() as file:
            self.head = file.read(_HEAD_BYTES)

    def _keep(self, stream: IO[bytes]) -> None:
        with stream, tempfile.NamedTemporaryFile(prefix="thetastream-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """By descriptor, so that the content says how it is packed, and not the name."""
        with open(os.open(self.path, os.O_RDONLY), "rb") as raw:
            try:
                yield xopen(raw, "rb", threads=0)
            except Exception as error:  # each unpacker has its own
                raise InputError(str(error)) from None

    @cached_property
    def digest(self) -> str:
        """Of the content, and of how it is cut into chunks."""
        with self.open() as file:
            start = b"%d\n" % _CHUNK_CHARACTERS
            return hashlib.file_digest(file, lambda: hashlib.sha256(start)).hexdigest()

    def unpacked(self) -> Path:
        """The content as a plain file, for formats that are not read from start to end."""
        with self.path.open("rb") as raw, self.open() as file:
            if raw.read(4) != self.head[:4]:
                self._keep(file)
        return self.path.absolute()

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        self._encoding = self._encoding or _encoding_of(self.head)
        with self.open() as file:
            yield io.TextIOWrapper(file, self._encoding, "backslashreplace")

    def start(self, characters: int) -> str:
        with self.text() as file:
            return file.read(characters).removeprefix("\ufeff").removesuffix("\x1a")

    def chunks(self, skip: int = 0, size: int = _CHUNK_CHARACTERS) -> Iterator[str]:
        """The text after `skip` lines, in whole lines, and not cut inside a quoted cell."""
        with self.text() as file:
            for _ in range(skip):
                file.readline()
            while chunk := file.read(size).removeprefix("\ufeff"):
                ending, quotes = "", chunk.count('"') if '"' in chunk else 0
                for _ in range(_LINES_IN_A_CELL):
                    if len(line := file.readline(MAX_LINE)) == MAX_LINE:
                        raise InputError(f"a line is over {MAX_LINE:,} characters")
                    ending, quotes = ending + line, quotes + line.count('"')
                    if not quotes % 2 or len(ending) > 4 * MAX_LINE:
                        break
                start, last = (chunk, ending) if ending else ("", chunk)  # to spare a copy
                yield start + last.removesuffix("\x1a").removesuffix("\n")
