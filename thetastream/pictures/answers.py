"""Forecasts and explanations, in the form that the command line and HTTP both give."""

from collections.abc import Callable
from typing import Any

from thetastream.core.examples import Array
from thetastream.errors import InputError
from thetastream.schemas.http import Forecasts
from thetastream.serving.predictor import Predictor

PredictorSource = Callable[[bool], Predictor]  # given whether intervals are wanted


def forecasts_of(source: PredictorSource, steps: int, level: float) -> Forecasts:
    """With intervals if the model can give them, and otherwise with the reason."""
    try:
        predictor, notes = source(True), None
        forecast = predictor.forecast(steps, level)
    except InputError as error:
        predictor, notes = source(False), [f"there is no interval: {error}"]
        forecast = predictor.forecast(steps)  # which raises if the fault was the forecast's
    lists = zip(("predictions", "lower", "upper"), forecast[1:], strict=True)
    named: Any = {name: predictor.by_target(each) for name, each in lists if each is not None}
    return Forecasts(version=predictor.version, times=forecast.times, notes=notes, **named)


def breakdowns_of(predictor: Predictor, X: Array) -> list[dict[str, dict[str, Any]]]:
    """For each row and target, the fields of a `Breakdown`."""
    base, terms = predictor.parts(X)
    return [
        {
            target: {
                "base": base.item(i, j),
                "terms": {name: adds.item(i, j) for name, adds in terms.items()},
            }
            for j, target in enumerate(predictor.targets)
        }
        for i in range(len(X))
    ]
