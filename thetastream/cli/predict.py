"""`predict`: one row given as name=value pairs, or a file of rows."""

import csv
import io
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, Drop, ModelName, RedisUrl
from thetastream.cli.models import existing
from thetastream.cli.terminal import as_json, note, printable, say
from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.documents import Rejection, Snapshot
from thetastream.tables.prediction import Predictor
from thetastream.tables.table import Rows

Values = Annotated[str, Parameter(help="A name=value pair for each feature, or one CSV file.")]


def predict(
    model: ModelName,
    /,
    *values: Values,
    drop: Drop = None,
    redis: RedisUrl = None,
    json: AsJson = False,
) -> None:
    with Client(redis) as client:
        snapshot = existing(client, model).current()
    if len(values) == 1 and ("=" not in values[0] or os.path.exists(values[0])):
        _predict_file(snapshot, Path(values[0]), drop or (), json)
    else:
        _predict_row(snapshot, values, json)


def _predict_row(snapshot: Snapshot, pairs: Sequence[str], json: bool) -> None:
    predictor = Predictor(snapshot)
    if not pairs and snapshot.features:
        example = " ".join(f"{name}=…" for name in snapshot.features[: report.EQUATION_TERMS])
        raise InputError(f"give a file of rows, or a value for each feature: {example}")
    values = predictor.predict(_parse_pairs(pairs)).ravel().tolist()
    prediction = dict(zip(predictor.targets, values, strict=True))
    if json:
        say(as_json({"version": snapshot.version, "predictions": [prediction]}))
    else:
        say(*(f"{target} = {report.number(value, 10)}" for target, value in prediction.items()))


def _parse_pairs(pairs: Sequence[str]) -> dict[str, str]:
    row: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.rpartition("=")
        if not name:
            raise InputError(f'expected name=value, got "{pair}"')
        if name in row:
            raise InputError(f'"{name}" is given twice')
        row[name] = value
    return row


def _predict_file(snapshot: Snapshot, file: Path, drop: Sequence[str], json: bool) -> None:
    """Write one line for each input row, in order. A refused row's line holds no numbers."""
    from thetastream.tables.files import read_file  # Polars, which one row does not need

    predictor = Predictor(snapshot)
    tables = read_file(file, drop=drop)
    if not json:
        say(_csv_header(predictor.targets))
    rows, refused = 0, 0
    examples: list[Rejection] = []
    for table in tables:
        predictions, rejections = predictor.predict_rows(Rows.of(table))
        if json:
            say(*(_json_line(predictor.targets, row) for row in predictions.tolist()))
        else:
            say(*map(_csv_line, predictions.tolist()))
        for rejection in rejections[: report.REJECTIONS_SHOWN - len(examples)]:
            examples.append(rejection.model_copy(update={"row": rows + rejection.row}))
        rows, refused = rows + len(table), refused + len(rejections)
    note(*report.describe_rejections(refused, examples))
    if refused == rows:
        raise InputError(f"no row of {file} could be predicted")


def _csv_header(names: Sequence[str]) -> str:
    """The leading quote keeps a spreadsheet from running a name as a formula."""
    cells = [f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name for name in names]
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(printable, cells))
    return line.getvalue()


def _csv_line(values: Sequence[float]) -> str:
    # Readers skip an empty line, which would shift every later row.
    return ",".join([repr(value) if math.isfinite(value) else "" for value in values]) or '""'


def _json_line(targets: Sequence[str], values: Sequence[float]) -> str:
    finite = [value if math.isfinite(value) else None for value in values]
    return as_json(dict(zip(targets, finite, strict=True)))
