"""`forecast`: the next times of a model that needs no input but time."""

import sys
from functools import cache, partial
from typing import Annotated

from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.cells import csv_line
from thetastream.cli.flags import AsJson, Level, ModelName, PlotFile, RedisUrl, Version
from thetastream.cli.models import existing
from thetastream.cli.terminal import note, say
from thetastream.client import Client
from thetastream.pictures.answers import forecasts_of
from thetastream.schemas.http import USUAL_LEVEL, USUAL_STEPS, Forecasts

Steps = Annotated[
    int, Parameter(validator=validators.Number(gte=1), metavar="N", help="How many times.")
]


def forecast(
    model: ModelName,
    /,
    *,
    steps: Steps = USUAL_STEPS,
    level: Level = None,
    version: Version = None,
    plot: PlotFile = None,
    redis: RedisUrl = None,
    json: AsJson = False,
) -> None:
    level = level or USUAL_LEVEL
    with Client(redis) as client:
        learner = existing(client, model)
        source = cache(partial(learner.predictor, version))
        forecasts = forecasts_of(source, steps, level)
        if json:
            say(forecasts.model_dump_json(exclude_none=True))
        else:
            say(*_table(forecasts, level) if sys.stdout.isatty() else _csv(forecasts))
        note(*(f"note: {each}" for each in forecasts.notes or ()))
        if plot:
            from thetastream.cli.plots.model import save_model

            save_model(source, learner.scene(), plot, forecasts, level)


def _columns(forecasts: Forecasts, lower: str, upper: str) -> dict[str, list[float | None]]:
    """Given the forms of the bounds' headings."""
    lists = {"{}": forecasts.predictions, lower: forecasts.lower, upper: forecasts.upper}
    return {
        form.format(target): [row[target] for row in rows]
        for form, rows in lists.items()
        if rows
        for target in rows[0]
    }


def _csv(forecasts: Forecasts) -> list[str]:
    columns = _columns(forecasts, "_lower_{}", "_upper_{}")
    rows = zip(forecasts.times, *columns.values(), strict=True)
    return [csv_line([_heading(forecasts), *columns]), *map(csv_line, rows)]


def _table(forecasts: Forecasts, level: float) -> list[str]:
    whose = "{} " * (len(forecasts.predictions[0]) > 1)
    columns = _columns(forecasts, *(f"{whose}{100 * level:g}% {e}" for e in ("lower", "upper")))
    cells = ([report.number(value, 6) for value in each] for each in columns.values())
    return report.table(
        [[_heading(forecasts), *columns], *zip(forecasts.times, *cells, strict=True)]
    )


def _heading(forecasts: Forecasts) -> str:
    return "row" if forecasts.times[0].isdigit() else "time"
