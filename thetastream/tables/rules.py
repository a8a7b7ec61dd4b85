"""The settings that say how rows are read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Array
from thetastream.schemas.options import Dataset, Objective
from thetastream.tables.alignment import Aligned
from thetastream.tables.cells import parse_column
from thetastream.tables.spelling import YES_NO, missing_words, plain
from thetastream.tables.table import NOT_TEXT, Text


@dataclass
class Rules:
    targets: list[str]
    features: list[str] | None
    categorical: list[str]
    na: list[str]
    fills: bool  # a missing feature takes its column's mean
    yes_no: bool  # the targets are probabilities
    intercept: bool

    @classmethod
    def of(cls, dataset: Dataset, objective: Objective) -> "Rules":
        fills, yes_no = dataset.missing == "mean", objective.loss == "logistic"
        named = dataset.targets, dataset.features, dataset.categorical, dataset.na
        return cls(*named, fills, yes_no, objective.intercept)

    def is_categorical(self, column: str) -> bool:
        return plain(column) in map(plain, self.categorical)

    def interpret(self, rows: Aligned) -> Aligned:
        """The rows with every spelling of missing as an empty cell, and yes and no as numbers."""
        inputs, targets, texts = rows.inputs, rows.targets, {}
        if len(self._missing_numbers):
            inputs, targets = (
                np.where(np.isin(part, self._missing_numbers), np.nan, part)
                for part in (inputs, targets)
            )
        for j, text in rows.texts.items():
            words, is_text = [plain(label) for label in text.labels], text.codes >= 0
            if not words:
                texts[j] = text
                continue
            codes = np.maximum(text.codes, 0)
            emptied = np.array([word in self._missing_words for word in words])[codes] & is_text
            if self.yes_no and 0 <= (target := j - inputs.shape[1]) < targets.shape[1]:
                meanings = np.array([YES_NO.get(word, np.nan) for word in words])[codes]
                targets = targets.copy()
                targets[is_text, target] = meanings[is_text]
                emptied |= is_text & ~np.isnan(meanings)
            texts[j] = Text(np.where(emptied, np.int32(NOT_TEXT), text.codes), text.labels)
        return replace(rows, inputs=inputs, targets=targets, texts=texts)

    @cached_property
    def _missing_words(self) -> frozenset[str]:
        return missing_words(self.na)

    @cached_property
    def _missing_numbers(self) -> Array:
        return parse_column(self.na)[0]
