"""The loops that a user would write: XREAD, a Pydantic model per row, then a learner."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pydantic
import redis
from river import linear_model, preprocessing
from sklearn.linear_model import SGDRegressor


@cache
def _row_model(numbers: tuple[str, ...], has_text: bool) -> type[pydantic.BaseModel]:
    fields: dict[str, Any] = dict.fromkeys(numbers, (pydantic.FiniteFloat, ...))
    return pydantic.create_model("Row", **fields, **({"region": (str, ...)} if has_text else {}))


@cache
def _server(url: str) -> Any:
    return redis.Redis.from_url(url, decode_responses=True)


def _reads(
    url: str, key: str, numbers: list[str], levels: Sequence[str]
) -> Iterator[list[dict[str, float]]]:
    Row, position = _row_model(tuple(numbers), bool(levels)), "0-0"
    indicators = {level: {other: float(other == level) for other in levels} for level in levels}
    while reply := _server(url).xread({key: position}, count=1000):
        entries, rows = reply[0][1], []
        for _, entry in entries:
            try:
                text = entry.get("_json")
                row = (
                    Row.model_validate_json(text) if text else Row.model_validate(entry)
                ).__dict__
            except pydantic.ValidationError:
                continue
            rows.append(indicators[row.pop("region")] | row if levels else row)
        position = entries[-1][0]
        yield rows


def river_model() -> Any:
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def river_loop(url: str, key: str, numbers: list[str], levels: Sequence[str]) -> int:
    model, learned = river_model(), 0
    for rows in _reads(url, key, numbers, levels):
        for row in rows:
            y = row.pop("y")
            model.learn_one(row, y)
        learned += len(rows)
    return learned


def sklearn_loop(url: str, key: str, numbers: list[str], levels: Sequence[str]) -> int:
    model, learned = SGDRegressor(), 0
    for rows in _reads(url, key, numbers, levels):
        values = np.array([list(row.values()) for row in rows])
        model.partial_fit(values[:, :-1], values[:, -1])
        learned += len(rows)
    return learned
