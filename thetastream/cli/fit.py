"""`fit`: the same learning on a file, with no Redis."""

from typing import Any

from thetastream.cli import report
from thetastream.cli.describing import describe_run
from thetastream.cli.flags import AsJson, DataFile, Drop, PlotFile, with_options
from thetastream.cli.intake import Intake
from thetastream.cli.terminal import Exit, counted, progress_bar
from thetastream.fitting import fit_tables
from thetastream.ingest.files.opening import open_table
from thetastream.schemas.documents import FAILED
from thetastream.schemas.options import DataOptions, FileOptions, Training


@with_options(FileOptions, DataOptions, Training)
def fit(
    file: DataFile,
    /,
    *,
    drop: Drop = None,
    plot: PlotFile = None,
    json: AsJson = False,
    **options: Any,
) -> Exit:
    tables, meaning = open_table(file, drop or (), options)
    with progress_bar("reading") as advance:
        run = fit_tables(
            counted(tables, advance, "read"),
            meaning,
            on_progress=lambda run: advance(*report.run_progress(run)),
        )
    intake = Intake(file, tables, run, run.rows, run.rejected, run.rejected_by_reason)
    intake.require_rows()
    intake.conclude([run.to_json()] if json else describe_run(run), json)
    if plot and run.terms and run.status not in FAILED:
        from thetastream.cli.plots.model import save_model

        save_model(run.predictor, run.scene(), plot)
    elif plot and run.path:
        from thetastream.cli.plots.descent import save_descent

        save_descent(run, run.scene(), plot)
    return report.exit_status(run)
