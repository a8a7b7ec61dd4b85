"""`predict`: one row given as name=value pairs, or a file of rows."""

import csv
import io
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter, validators

from thetastream.cli import report
from thetastream.cli.flags import (
    AsJson,
    Drop,
    ModelName,
    RedisUrl,
    Version,
    parse_pairs,
    with_options,
)
from thetastream.cli.models import existing
from thetastream.cli.terminal import as_json, note, printable, say
from thetastream.client import Client
from thetastream.core.examples import Array
from thetastream.errors import InputError, NoDataError
from thetastream.ingest.rows import Rows
from thetastream.schemas.documents import Rejection, RejectionCount, finite
from thetastream.schemas.options import FileOptions
from thetastream.serving.features import Features
from thetastream.serving.predictor import Predictor

Values = Annotated[str, Parameter(help="A name=value pair for each feature, or one file.")]
RowId = Annotated[
    str | None, Parameter(help="Keep the row under this id, for `label` to complete.")
]
WithInterval = Annotated[bool, Parameter(show_default=False, help="Add a prediction interval.")]
Level = Annotated[
    float | None,
    Parameter(validator=validators.Number(gt=0, lt=1), help="The interval's level. Default: 0.95."),
]

_USUAL_LEVEL = 0.95
_NOTES_SHOWN = 20
_REASON = "_rejected"  # no target's name starts with "_"
_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@])""")


@with_options(FileOptions)
def predict(
    model: ModelName,
    /,
    *values: Values,
    id: RowId = None,
    interval: WithInterval = False,
    level: Level = None,
    version: Version = None,
    drop: Drop = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **reading: Any,
) -> None:
    is_file = len(values) == 1 and ("=" not in values[0] or os.path.exists(values[0]))
    if is_file and id is not None:
        raise InputError("--id names one row: give name=value pairs, not a file")
    with Client(redis) as client:
        source = existing(client, model) if id is None else client.model(model)
        has_interval = interval or level is not None
        try:
            predictor = source.predictor(version, has_interval)
        except NoDataError:
            if id is not None:  # so that its label can give the model its first row
                source.remember([id], [parse_pairs(values, ())])
            raise
        bounded = partial(predictor.interval, level=level or _USUAL_LEVEL)
        asked = Question(predictor, bounded if has_interval else None)
        if is_file:
            _predict_file(asked, values[0], drop or (), reading, json)
            return
        row = _row_in(values, predictor.model.inputs)
        answer = _answer_row(asked, row)
        if id is not None:
            source.remember([id], [row], [answer[0]])
    _say_row(asked.predictor.version, answer, level or _USUAL_LEVEL, json)


@dataclass
class Question:
    """What is wanted of each row: predictions, and perhaps their lower and upper bounds."""

    predictor: Predictor
    bounded: Callable[[Features], Sequence[Array]] | None = None

    @property
    def columns(self) -> list[str]:
        forms = ["{}", "_lower_{}", "_upper_{}"] if self.bounded else ["{}"]
        return [form.format(target) for form in forms for target in self.predictor.targets]

    def answer(self, rows: Features) -> Array:
        return np.hstack(self.bounded(rows)) if self.bounded else self.predictor.apply(rows.X)


def _row_in(pairs: Sequence[str], inputs: Sequence[str]) -> dict[str, str]:
    if not pairs and inputs:
        example = " ".join(f"{name}=…" for name in inputs[: report.EQUATION_TERMS])
        raise InputError(f"give a file of rows, or a value for each column: {example}")
    return parse_pairs(pairs, inputs)


def _answer_row(asked: Question, row: dict[str, str]) -> list[dict[str, float]]:
    """By target: the predictions, then any lower and upper bounds."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        features = asked.predictor.features_of(row)
    note(*(f"note: {remark.message}" for remark in remarks or ()))
    return asked.predictor.by_target(asked.answer(features))


def _say_row(version: int, answer: list[dict[str, float]], level: float, json: bool) -> None:
    if json:
        parts = ([{name: finite(value) for name, value in part.items()}] for part in answer)
        named = dict(zip(("predictions", "lower", "upper"), parts, strict=False))
        say(as_json({"version": version} | named))
        return
    for target in answer[0]:
        value, *bounds = (report.number(part[target], 10) for part in answer)
        within = f"  ({100 * level:g}% interval: {' to '.join(bounds)})" if bounds else ""
        say(f"{target} = {value}{within}")


def _predict_file(
    asked: Question, file: str, drop: Sequence[str], reading: dict[str, Any], json: bool
) -> None:
    """Write one line for each input row, in order. A refused row has a reason and no numbers."""
    from thetastream.ingest.files import FileTables  # Polars, which one row does not need

    tables = FileTables(file, (), drop, asked.predictor.model.settings.na, **reading)
    columns = asked.columns
    if not json:
        say(",".join(map(_text_cell, [*columns, _REASON])))
    rows = 0
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], Rejection] = {}
    notes: list[str] = []
    for table in tables:
        features = asked.predictor.check(Rows.of(table, rows))
        predictions = np.full((len(table), len(columns)), np.nan)
        predictions[features.places] = asked.answer(features)
        reasons = {each.row: str(each) for each in features.rejections}
        numbered = enumerate(predictions.tolist(), rows + 1)
        if json:
            say(*(_json_line(columns, row, reasons.get(n)) for n, row in numbered))
        else:
            say(*(_csv_line(row, reasons.get(n)) for n, row in numbered))
        for rejection in features.rejections:
            counts[rejection.kind] += 1
            examples.setdefault(rejection.kind, rejection)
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
    prediction = dict(zip(targets, map(finite, values), strict=True))
    return as_json({**prediction, _REASON: reason} if reason else prediction)
