"""`predict` with a file: a line of CSV or JSON for each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetastream.cli import report
from thetastream.cli.cells import csv_line
from thetastream.cli.terminal import as_json, note, say
from thetastream.core.examples import Array
from thetastream.errors import InputError
from thetastream.ingest.files import FileTables
from thetastream.ingest.rows import Origins, Rows
from thetastream.ingest.table import Table
from thetastream.schemas.documents import Rejection, RejectionCount, finite
from thetastream.schemas.limits import MAX_RECENT_ROWS
from thetastream.serving.features import Features
from thetastream.serving.predictor import Predictor

_NOTES_SHOWN = 20
_REASON = "_rejected"  # no target's name starts with "_"


@dataclass
class Question:
    """What is wanted of each row: predictions, and perhaps their bounds and their terms."""

    predictor: Predictor
    level: float | None
    explain: bool

    @property
    def columns(self) -> list[str]:
        prefixes = ["", "_lower_", "_upper_"] if self.level else [""]
        if self.explain:
            terms = self.predictor.parts(np.empty((0, len(self.predictor.model.features)))).terms
            prefixes += ["_base_", *(f"_term_{name}_" for name in terms)]
        return [prefix + target for prefix in prefixes for target in self.predictor.targets]

    def answer(self, rows: Features) -> Array:
        predictor = self.predictor
        values = (
            [*predictor.interval(rows, self.level)] if self.level else [predictor.apply(rows.X)]
        )
        if self.explain:
            base, terms = predictor.parts(rows.X)
            values += [base, *terms.values()]
        return np.hstack(values)


def predict_file(
    asked: Question, file: str, drop: Sequence[str], reading: dict[str, Any], json: bool
) -> None:
    """Write one line for each input row, in order. A refused row has a reason and no numbers."""
    tables = FileTables(file, (), drop, asked.predictor.model.settings.na, **reading)
    columns = asked.columns
    if not json:
        say(csv_line([*columns, _REASON]))
    rows = 0
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], Rejection] = {}
    notes: list[str] = []
    for piece in _pieces(tables, MAX_RECENT_ROWS if asked.predictor.has_lags else 1):
        features = asked.predictor.check(piece)
        predictions = np.full((len(piece), len(columns)), np.nan)
        predictions[features.places] = asked.answer(features)
        reasons = {each.row: str(each) for each in features.rejections}
        numbered = enumerate(predictions.tolist(), rows + 1)
        if json:
            say(*(_json_line(columns, row, reasons.get(n)) for n, row in numbered))
        else:
            say(*(csv_line([*row, reasons.get(n)]) for n, row in numbered))
        for rejection in features.rejections:
            counts[rejection.kind] += 1
            examples.setdefault(rejection.kind, rejection)
        notes = list(dict.fromkeys([*notes, *features.notes]))[:_NOTES_SHOWN]
        rows += len(piece)
    tally = [RejectionCount(count=counts[kind], example=examples[kind]) for kind in counts]
    note(*(f"note: {each}" for each in notes), *report.describe_rejections(counts.total(), tally))
    if asked.predictor.has_lags and 2 * counts.total() > rows:
        note("note: to predict rows of the past, each from those before it, use `backtest`")
    if counts.total() == rows:
        raise InputError(f"no row of {report.source(file)} could be predicted")


def _pieces(tables: Iterable[Table], fewest: int) -> Iterator[Rows]:
    """Rows that are predicted together. One past the horizon needs those before it."""
    earlier, held = 0, list[Table]()
    for table in tables:
        held.append(table)
        if (size := sum(map(len, held))) >= fewest:
            yield _joined(held, earlier)
            earlier, held = earlier + size, []
    if held:
        yield _joined(held, earlier)


def _joined(tables: list[Table], earlier: int) -> Rows:
    lines = np.concatenate([table.lines for table in tables if table.lines is not None])
    rows = Rows(Origins(np.array([0]), np.array([earlier + 1]), lines=lines))
    for table in tables:
        rows.add(table, len(rows) + np.arange(len(table)))
    return rows


def _json_line(targets: Sequence[str], values: Sequence[float], reason: str | None) -> str:
    prediction = dict(zip(targets, map(finite, values), strict=True))
    return as_json({**prediction, _REASON: reason} if reason else prediction)
