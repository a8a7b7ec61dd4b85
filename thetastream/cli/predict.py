"""`predict`: one row given as name=value pairs, or a file of rows."""

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic_core import to_json

from thetastream.cli import report, shares
from thetastream.cli.flags import (
    AsJson,
    Drop,
    Level,
    ModelName,
    RedisUrl,
    Version,
    parse_pairs,
    with_options,
)
from thetastream.cli.models import existing
from thetastream.cli.terminal import note, say
from thetastream.client import Client
from thetastream.errors import InputError, NoDataError
from thetastream.pictures.answers import breakdowns_of
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.http import USUAL_LEVEL
from thetastream.schemas.options import FileOptions
from thetastream.serving.predictor import Predictor

Values = Annotated[str, Parameter(help="A name=value pair for each feature, or one file.")]
RowId = Annotated[
    str | None, Parameter(help="Keep the row under this id, for `label` to complete.")
]
WithInterval = Annotated[bool, Parameter(show_default=False, help="Add a prediction interval.")]
Explain = Annotated[bool, Parameter(show_default=False, help="Split each prediction by term.")]


@with_options(FileOptions)
def predict(
    model: ModelName,
    /,
    *values: Values,
    id: RowId = None,
    interval: WithInterval = False,
    level: Level = None,
    explain: Explain = False,
    version: Version = None,
    drop: Drop = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **reading: Any,
) -> None:
    is_file = len(values) == 1 and ("=" not in values[0] or os.path.exists(values[0]))
    if is_file and id is not None:
        raise InputError("--id names one row: give name=value pairs, not a file")
    level = level or (USUAL_LEVEL if interval else None)
    with Client(redis) as client:
        source = existing(client, model) if id is None else client.model(model)
        try:
            predictor = source.predictor(version, with_intervals=bool(level))
        except NoDataError:
            if id is not None:  # so that its label can give the model its first row
                source.remember([id], [parse_pairs(values, ())])
            raise
        if is_file:
            # Polars is slow to load, and one row does not need it.
            from thetastream.cli.predict_file import Question, predict_file

            predict_file(Question(predictor, level, explain), values[0], drop or (), reading, json)
            return
        row = _row_in(values, predictor.model.inputs)
        answer = _answer_row(predictor, row, level, explain)
        if id is not None:
            source.remember([id], [row], answer["predictions"])
    if json:
        say(to_json(answer, inf_nan_mode="null").decode())
    else:
        say(*_describe(answer, predictor.model, level))


def _row_in(pairs: Sequence[str], inputs: Sequence[str]) -> dict[str, str]:
    if not pairs and inputs:
        example = " ".join(f"{name}=…" for name in inputs[: report.EQUATION_TERMS])
        raise InputError(f"give a file of rows, or a value for each column: {example}")
    return parse_pairs(pairs, inputs)


def _answer_row(
    predictor: Predictor, row: dict[str, str], level: float | None, explain: bool
) -> dict[str, Any]:
    """As HTTP would answer."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        features = predictor.features_of(row)
    note(*(f"note: {remark.message}" for remark in remarks or ()))
    values = predictor.interval(features, level) if level else [predictor.apply(features.X)]
    answer: dict[str, Any] = {"version": predictor.version}
    answer |= zip(("predictions", "lower", "upper"), map(predictor.by_target, values), strict=False)
    return answer | ({"explanations": breakdowns_of(predictor, features.X)} if explain else {})


def _describe(answer: dict[str, Any], model: Snapshot, level: float | None) -> Iterator[str]:
    for target, value in answer["predictions"][0].items():
        line = f"{target} = {report.number(value, 10)}"
        if level:
            lower, upper = (report.number(answer[end][0][target], 10) for end in ("lower", "upper"))
            line += f"  ({100 * level:g}% interval: {lower} to {upper})"
        yield line
        for explanation in answer.get("explanations", ()):
            yield from shares.of_prediction(model, **explanation[target])
