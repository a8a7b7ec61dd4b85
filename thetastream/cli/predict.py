"""`predict`: one row given as name=value pairs, or a file of rows."""

import csv
import io
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, Drop, ModelName, RedisUrl
from thetastream.cli.models import existing
from thetastream.cli.terminal import as_json, note, printable, say
from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.documents import Rejection, RejectionCount, Snapshot
from thetastream.tables.prediction import Predictor
from thetastream.tables.spelling import plain
from thetastream.tables.table import Rows

Values = Annotated[str, Parameter(help="A name=value pair for each feature, or one file.")]

_NOTES_SHOWN = 20
_REASON = "_rejected"  # no target's name starts with "_"
_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@])""")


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
        _predict_file(snapshot, values[0], drop or (), json)
    else:
        _predict_row(snapshot, values, json)


def _predict_row(snapshot: Snapshot, pairs: Sequence[str], json: bool) -> None:
    predictor = Predictor(snapshot)
    if not pairs and snapshot.inputs:
        example = " ".join(f"{name}=…" for name in snapshot.inputs[: report.EQUATION_TERMS])
        raise InputError(f"give a file of rows, or a value for each column: {example}")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        values = predictor.predict(_parse_pairs(pairs, snapshot.inputs)).ravel().tolist()
    note(*(f"note: {remark.message}" for remark in remarks or ()))
    prediction = dict(zip(predictor.targets, map(_finite, values), strict=True))
    if json:
        say(as_json({"version": snapshot.version, "predictions": [prediction]}))
    else:
        say(*(f"{target} = {report.number(value, 10)}" for target, value in prediction.items()))


def _parse_pairs(pairs: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Names and values may both hold "=", so a pair is cut where that leaves a column's name."""
    known = set(map(plain, columns))
    row: dict[str, str] = {}
    for pair in pairs:
        cuts = [place for place, char in enumerate(pair) if char == "=" and place]
        if not cuts:
            raise InputError(f'expected name=value, got "{pair}"')
        cut = max((cut for cut in cuts if plain(pair[:cut]) in known), default=cuts[0])
        if pair[:cut] in row:
            raise InputError(f'"{pair[:cut]}" is given twice')
        row[pair[:cut]] = pair[cut + 1 :]
    return row


def _predict_file(snapshot: Snapshot, file: str, drop: Sequence[str], json: bool) -> None:
    """Write one line for each input row, in order. A refused row has a reason and no numbers."""
    from thetastream.tables.files import read_file  # Polars, which one row does not need

    predictor = Predictor(snapshot)
    tables = read_file(file, drop=drop)
    if not json:
        say(",".join(map(_text_cell, [*predictor.targets, _REASON])))
    rows = 0
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], Rejection] = {}
    notes: list[str] = []
    for table in tables:
        predictions, features = predictor.predict_rows(Rows.of(table, rows))
        reasons = {each.row: str(each) for each in features.rejections}
        numbered = enumerate(predictions.tolist(), rows + 1)
        if json:
            say(*(_json_line(predictor.targets, row, reasons.get(n)) for n, row in numbered))
        else:
            say(*(_csv_line(row, reasons.get(n)) for n, row in numbered))
        for rejection in features.rejections:
            counts[report.kind(rejection)] += 1
            examples.setdefault(report.kind(rejection), rejection)
        notes = list(dict.fromkeys([*notes, *features.notes]))[:_NOTES_SHOWN]
        rows += len(table)
    tally = [RejectionCount(count=counts[kind], example=examples[kind]) for kind in counts]
    note(*(f"note: {each}" for each in notes), *report.describe_rejections(counts.total(), tally))
    if counts.total() == rows:
        raise InputError(f"no row of {report.source(file)} could be predicted")


def _text_cell(text: str) -> str:
    """Text that no spreadsheet runs as a formula, even one that splits the line at ";"."""
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow([_FORMULA.sub(r"\1'", printable(text))])
    return cell.getvalue()


def _csv_line(values: Sequence[float], reason: str | None) -> str:
    numbers = [repr(value) if math.isfinite(value) else "" for value in values]
    return ",".join([*numbers, _text_cell(reason) if reason else ""])


def _json_line(targets: Sequence[str], values: Sequence[float], reason: str | None) -> str:
    prediction = dict(zip(targets, map(_finite, values), strict=True))
    return as_json({**prediction, _REASON: reason} if reason else prediction)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
