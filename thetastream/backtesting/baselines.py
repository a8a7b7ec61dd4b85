"""What anyone could predict with no model, from targets that are as old as the model's."""

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Column, Last
from thetastream.design.formula.recent import Recent
from thetastream.design.formula.spacing import Spacing
from thetastream.ingest.table import Places
from thetastream.schemas.values import seconds_in

_SEASONS = {"24h": "a day before", "7d": "a week before", "365d": "a year before"}
_MOST_STEPS = 2500  # in a season


def baselines(
    Y: Array, instants: Array, known: Places, spacing: Spacing, has_time: bool
) -> dict[str, Array]:
    """`known` says how many of the first rows each one may be predicted from."""
    with np.errstate(invalid="ignore"):
        means = np.cumsum(np.vstack([Y[:1] * 0, Y]), axis=0)[known] / known[:, None]
    spans: dict[int | str, str] = {1: "the last value"}
    for span, name in _SEASONS.items() if has_time and spacing.step else ():
        steps, repeats = spacing.rows_in(span), np.ptp(instants) / seconds_in(span)
        if spacing.rows_in(spacing.horizon) < steps <= _MOST_STEPS and repeats >= 3:
            spans[span] = f"the value {name}"
    columns = {str(j): each for j, each in enumerate(Y.T)}
    lags = [Last(Column(name), span) for span in spans for name in columns]
    _, found = Recent.start(lags, spacing, list(columns)).observed(instants, columns, lags, spacing)
    return {"the mean so far": means} | dict(
        zip(spans.values(), np.hsplit(found, len(spans)), strict=True)
    )
