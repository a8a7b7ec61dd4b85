"""Workbooks, as CSV. A stray cell can ask for gigabytes, so this runs apart, under a limit."""

import csv
import io
import json
import resource
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

_MOST_CELLS, _MOST_MEMORY = 10_000_000, 2**30
_TOO_LARGE = "it spans over 10 million cells or 1 GiB; delete stray cells, or save it as CSV"


def lines_of(path: str, sheet: str | None, wanted: set[str]) -> list[str]:
    """One for each row. Raises OSError, with the cause."""
    request, program = json.dumps([path, sheet, list(wanted)]), [sys.executable, "-P", __file__]
    done = subprocess.run(program, input=request.encode(), capture_output=True, check=False)
    if done.returncode:
        raise OSError(done.stdout.decode() or _TOO_LARGE)
    return done.stdout.decode().split("\r\n")[:-1]


def _chosen(file: io.BufferedReader, name: str | None, wanted: set[str]) -> CalamineSheet:
    has_merges, merits = b"opendocument" not in file.peek()[:100], {}
    book = CalamineWorkbook.from_filelike(file)
    for number, each in enumerate(book.sheets_metadata, 1):
        is_named = name and name.casefold() in (each.name.casefold(), str(number))
        if is_named or (not name and each.visible == SheetVisibleEnum.Visible):
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=has_merges)
            if sheet.total_height * (sheet.total_width + 1) > _MOST_CELLS:
                raise MemoryError
            top = {str(c).strip().casefold() for row in sheet.to_python(nrows=100) for c in row}
            merits[sheet] = min(sheet.height, sheet.width) > 1, len(wanted & top)
    best = [sheet for sheet, merit in merits.items() if merit == max(merits.values())]
    if not best or (len(best) > 1 and merits[best[0]][1]):
        raise LookupError(", ".join([each.name for each in best] or book.sheet_names))
    return best[0]


def _as_text(cell: object) -> str:
    if isinstance(cell := cell.total_seconds() if isinstance(cell, timedelta) else cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.17e}"  # never like 1.234 thousands
    return str(cell).lower() if isinstance(cell, bool) else " ".join(str(cell).splitlines())


def _as_csv(path: str, name: str | None, wanted: list[str]) -> str:
    with open(path, "rb") as file:
        rows = (sheet := _chosen(file, name, set(wanted))).to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in (row for row in rows[top : bottom + 1] if any(row[:left] + row[right + 1 :])):
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    csv.writer(text := io.StringIO()).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


if __name__ == "__main__":
    with suppress(ValueError):  # there is a lower limit already
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        answer, status = _as_csv(*json.load(sys.stdin)), 0
    except LookupError as names:
        answer, status = f"say which worksheet with --sheet: {names}", 1
    except CalamineError as error:
        answer, status = f"it is not a readable workbook ({error}); if it is a zip, unpack it", 1
    sys.stdout.buffer.write(answer.encode())
    sys.exit(status)
