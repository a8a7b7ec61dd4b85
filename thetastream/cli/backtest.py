"""`backtest`: each row of a file predicted from the earlier ones, with no Redis."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter, validators

from thetastream.backtesting import Backtest, BacktestOptions, backtest_tables
from thetastream.backtesting.outcome import MODEL
from thetastream.cli import report, shares
from thetastream.cli.cells import csv_line
from thetastream.cli.flags import AsJson, DataFile, Drop, PlotFile, check_folder, with_options
from thetastream.cli.intake import Intake
from thetastream.cli.terminal import as_json, counted, progress_bar
from thetastream.design.times import spelt
from thetastream.errors import InputError
from thetastream.ingest.files.opening import open_table
from thetastream.schemas.documents import finite
from thetastream.schemas.options import FileOptions

Output = Annotated[
    Path | None,
    Parameter(metavar="FILE", validator=check_folder, help="Write each prediction here, as CSV."),
]
Last = Annotated[
    int | None,
    Parameter(validator=validators.Number(gte=1), metavar="N", help="Score only the last N rows."),
]


@with_options(FileOptions, BacktestOptions)
def backtest(
    file: DataFile,
    /,
    *,
    drop: Drop = None,
    last: Last = None,
    output: Output = None,
    plot: PlotFile = None,
    json: AsJson = False,
    **options: Any,
) -> None:
    for written in filter(None, (output, plot)):
        _check_is_not(file, written)
    tables, meaning = open_table(file, drop or (), options)
    with progress_bar("reading") as advance:
        test = backtest_tables(
            counted(tables, advance, "read"),
            meaning,
            lambda done, rows: advance(f"predicted {done:,} of {rows:,} rows", done, rows),
        )
    model = test.model
    if output:
        with output.open("w", encoding="utf-8") as lines:
            lines.writelines(f"{csv_line(row)}\n" for row in _rows(test))
    intake = Intake(file, tables, model, model.rows, model.rejected, model.rejected_by_reason)
    intake.conclude([as_json(_document(test, last))] if json else _describe(test, last), json)
    if plot:
        _save_plot(test, last, plot)


def _check_is_not(file: str, written: Path) -> None:
    with suppress(OSError):  # one that is not there is not the other
        if os.path.samestat(os.stat(0 if file == "-" else file), written.stat()):
            raise InputError(f"{written} is the file that is read; write to another")


def _describe(test: Backtest, last: int | None) -> list[str]:
    scores, model = test.scores(last), test.model
    if not scores:
        return ["No row could be scored: too few came before it.", *report.warnings(model)]
    own, rows = scores[MODEL].rmse, [["predicted by", "MAE", "RMSE", "RMSE ratio"]]
    for name, (mae, rmse) in scores.items():
        ratio = f"{rmse / own:.3g}" if own and name != MODEL else ""
        rows.append([name, report.number(mae, 5), report.number(rmse, 5), ratio])
    lines = [_heading(test, last), "", *report.table(rows), ""]
    if (held := test.coverage(last)) is not None:
        lines.append(f"{100 * test.level:g}% intervals held {held:.1%} of the rows")
    return [*lines, *shares.formula(model), *report.warnings(model)]


def _heading(test: Backtest, last: int | None) -> str:
    horizon = test.model.settings.horizon or 1
    ahead = horizon if isinstance(horizon, str) else report.count(horizon, "row")
    scored = report.count(int(test.scored(last).sum()), "row")
    return f"{scored} scored, each predicted {ahead} ahead from the earlier ones"


def _document(test: Backtest, last: int | None) -> dict[str, Any]:
    scores = {
        name: {"mae": finite(mae), "rmse": finite(rmse)}
        for name, (mae, rmse) in test.scores(last).items()
    }
    facts = {"rows", "rejected", "rejected_by_reason", "terms", "warnings"}
    return {
        "scored": int(test.scored(last).sum()),
        "model": scores.pop(MODEL, None),
        "baselines": scores,
        "level": test.level,
        "coverage": test.coverage(last),
    } | test.model.model_dump(mode="json", include=facts)


def _rows(test: Backtest) -> Iterator[tuple[Any, ...]]:
    """The header, and then a line for each row and target."""
    settings, middle = test.model.settings, test.predictions
    targets = len(settings.targets)
    columns: dict[str, Any] = {"row": test.rows.repeat(targets).tolist()}
    if times := test.times:
        has_offset = bool(settings.timezone) or bool((times.instants != times.clocks).any())
        columns["time"] = np.repeat(spelt(times, has_offset), targets).tolist()
    if targets > 1:
        columns["target"] = settings.targets * len(test.rows)
    values = test.actual, middle, middle - test.margins, middle + test.margins
    for name, each in zip(("actual", "prediction", "lower", "upper"), values, strict=True):
        columns[name] = each.ravel().tolist()
    yield tuple(columns)
    yield from zip(*columns.values(), strict=True)


def _save_plot(test: Backtest, last: int | None, file: Path) -> None:
    from thetastream.cli.plots.series import save_backtest
    from thetastream.pictures.timelines import Timeline, on_the_clock

    at = on_the_clock(test.times.clocks) if test.times else test.rows
    middle, margins, order = test.predictions[:, 0], test.margins[:, 0], at.argsort(kind="stable")
    columns: tuple[Any, ...] = at, test.actual[:, 0], middle, middle - margins, middle + margins
    timeline = Timeline(*(each[order] for each in columns)).last(last or len(at))
    save_backtest(timeline, _heading(test, last), test.model.settings.targets[0], test.level, file)
