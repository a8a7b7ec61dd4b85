"""All output passes through here, so that users' text can never act on the terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeVar


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


Chunk = TypeVar("Chunk", bound=Sized)
Advance = Callable[[str, float, float | None], None]  # a label, the work done, and its total


def printable(text: str) -> str:
    """`text` with control and invisible characters spelt as in JSON, so JSON stays valid."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def _escape(char: str) -> str:
    return r"\u007f" if char == "\x7f" else json.dumps(char)[1:-1]


def say(*lines: str) -> None:
    """Write a command's output."""
    sys.stdout.write("".join(f"{printable(line)}\n" for line in lines))
    sys.stdout.flush()


def as_json(document: object) -> str:
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def note(*lines: str) -> None:
    """Write an error or a remark, apart from the output."""
    sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    """A bar on standard error that leaves no trace. Only a terminal gets one."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(24), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda label, done, total: bar.update(
            task, description=printable(label), completed=done, total=total
        )


def counted(tables: Iterable[Chunk], advance: Advance, verb: str) -> Iterator[Chunk]:
    """Pass tables on, counting their rows on a progress bar."""
    rows = 0
    for table in tables:
        yield table
        rows += len(table)
        advance(f"{verb} {rows:,} rows", rows, None)


@contextmanager
def live_view(draw: Callable[[], Sequence[str]]) -> Iterator[None]:
    """Keep the lines that `draw` returns on the screen, redrawn several times a second."""
    from rich.live import Live
    from rich.text import Text

    def frame() -> Text:
        return Text("\n".join(map(printable, draw())))

    with Live(get_renderable=frame, refresh_per_second=8):
        yield
