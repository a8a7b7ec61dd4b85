"""Spreadsheets: the worksheet that holds the wanted columns, or else the first with a table."""

from collections.abc import Iterator, Sequence
from datetime import date, time

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from thetastream.errors import InputError
from thetastream.ingest.files.grid import SAMPLE_ROWS, Row, batch_of_rows, find_grid
from thetastream.ingest.files.sheet import BATCH_CELLS, Batch, Sheet
from thetastream.ingest.files.source import Source


def read_workbook(source: Source, wanted: Sequence[str]) -> Sheet:
    try:
        with source.unpacked().open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise InputError(
            f"it is not a readable workbook ({error}); if it is a zip archive, unpack it"
        ) from None
    names = {name.strip().casefold() for name in wanted}

    def merit(cells: Sequence[Sequence[object]]) -> tuple[int, bool]:
        top = {str(cell).strip().casefold() for row in cells[:100] for cell in row}
        return len(names & top), len(cells) > 1 and len(cells[0]) > 1

    cells = max(sheets, key=merit, default=[])

    def rows(start: int, count: int) -> list[Row]:
        numbered = enumerate(cells[start : start + count], start + 1)
        return [Row(line, list(map(_as_text, row))) for line, row in numbered]

    grid = find_grid(rows(0, SAMPLE_ROWS), wanted)

    def batches() -> Iterator[Batch]:
        size = BATCH_CELLS // len(grid.names)
        for start in range(grid.first_line - 1, len(cells), size):
            yield batch_of_rows(rows(start, size), len(grid.names))

    return grid.sheet(batches)


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):  # exact, and never taken for grouped thousands as 1.234 could be
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.17e}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
