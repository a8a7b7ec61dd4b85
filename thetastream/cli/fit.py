"""`fit`: the same learning on a file, with no Redis."""

from typing import Any

from thetastream.cli import report
from thetastream.cli.flags import AsJson, DataFile, Drop, with_options
from thetastream.cli.terminal import Exit, counted, note, progress_bar, say
from thetastream.fitting import fit_tables
from thetastream.schemas.options import Dataset, Training
from thetastream.tables.files import read_file


@with_options(Dataset, Training)
def fit(file: DataFile, /, *, drop: Drop = None, json: AsJson = False, **options: Any) -> Exit:
    targets = Dataset.parse({"targets": options.get("targets")}).targets
    tables = read_file(file, targets=targets, drop=drop or ())
    with progress_bar("reading") as advance:
        run = fit_tables(
            counted(tables, advance, "read"),
            options,
            on_progress=lambda run: advance(*report.run_progress(run)),
        )
    note(*report.describe_rejections(run.rejected, run.rejections))
    say(*([run.to_json()] if json else report.describe_run(run)))
    return Exit.BAD_INPUT if run.status == "no_data" else report.exit_status(run)
