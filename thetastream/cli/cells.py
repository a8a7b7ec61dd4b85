"""Lines of CSV that are safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable

from thetastream.cli.terminal import printable

_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@])""")


def csv_line(cells: Iterable[str | float | None]) -> str:
    """A number that is not finite leaves its cell empty."""
    return ",".join(_text(cell) if isinstance(cell, str) else _number(cell) for cell in cells)


def _number(value: float | None) -> str:
    return repr(value) if value is not None and math.isfinite(value) else ""


def _text(text: str) -> str:
    """Text that no spreadsheet runs as a formula, even one that splits the line at ";"."""
    if not text:
        return ""
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow([_FORMULA.sub(r"\1'", printable(text))])
    return cell.getvalue()
