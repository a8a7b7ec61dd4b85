"""The settings that say how rows are read."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.losses import LOSSES
from thetastream.design.alignment import Aligned
from thetastream.design.spelling import missing_words
from thetastream.ingest.cells import numeral, parse_column
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.rows import Refusal, Rows
from thetastream.schemas.options import Settings

OUT_OF_BOUNDS = "the value is outside the bounds"


@dataclass(frozen=True)
class RowSpec:
    targets: list[str]
    features: list[str] | None
    categorical: list[str]
    na: list[str]
    bounds: dict[str, tuple[float | None, float | None]]
    fills: bool  # a missing feature is filled in
    yes_no: bool  # the targets are probabilities
    intercept: bool
    positive: str | None

    @classmethod
    def of(cls, settings: Settings) -> "RowSpec":
        named = settings.targets, settings.features, settings.categorical, settings.na
        yes_no = LOSSES[settings.loss].is_yes_no
        fills = settings.missing == "mean"
        return cls(*named, settings.bounds, fills, yes_no, settings.intercept, settings.positive)

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return missing_words(self.na)

    @cached_property
    def missing_numbers(self) -> Array:
        """With what float32 makes of each, unless that is a number that someone might mean."""
        numbers = parse_column(self.na)[0]
        narrowed = numbers[np.abs(numbers) < 3e38].astype(np.float32).tolist()
        odd = [n for n in narrowed if float(f"{n:.10g}") != n]
        return np.unique(np.r_[numbers[np.isfinite(numbers)], odd])

    def within_bounds(self, rows: Rows) -> Rows:
        """With the others refused. That turns on no column's kind, so they have no vote either."""
        outside: dict[int, Refusal] = {}
        for table, places in rows.parts if self.bounds else ():
            found = find_columns(table.names, list(self.bounds))
            for (column, (low, high)), j in zip(self.bounds.items(), found, strict=True):
                values = np.empty(0) if j is None else table.numbers([j])[:, 0]
                is_out = (values < (-np.inf if low is None else low)) | (
                    values > (np.inf if high is None else high)
                )
                ends = ", ".join("null" if end is None else numeral(end) for end in (low, high))
                reason = f"{OUT_OF_BOUNDS} [{ends}]"
                for i in np.flatnonzero(is_out & ~np.isin(values, self.missing_numbers)).tolist():
                    outside.setdefault(
                        places[i], Refusal(places[i], reason, column, numeral(float(values[i])))
                    )
        if not outside:
            return rows
        inside = rows.at(list(outside), invert=True)
        return replace(inside, refused=[*inside.refused, *outside.values()])

    def interpret(self, rows: Aligned, coded: Container[int] = ()) -> Aligned:
        """With every spelling of missing as an empty cell, but for NA in the `coded` inputs."""
        if not (rows.texts or self.na):
            return rows
        inputs, targets, texts = rows.inputs, rows.targets, {}
        for j, text in rows.texts.items():
            emptied = text.where(lambda string: plain(string) in self.missing_words)
            if j in coded:
                emptied &= ~text.where(lambda string: string.strip() == "NA")
            target = j - inputs.shape[1]
            if target < targets.shape[1]:
                numbers = inputs[:, j] if target < 0 else targets[:, target]
                emptied |= np.isin(numbers, self.missing_numbers)
            texts[j] = text.without(emptied)
        if len(self.missing_numbers):
            inputs, targets = (
                np.where(np.isin(part, self.missing_numbers), np.nan, part)
                for part in (inputs, targets)
            )
        return replace(rows, inputs=inputs, targets=targets, texts=texts)
