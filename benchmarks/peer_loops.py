"""The loops that a user would write: XREAD, a Pydantic model per row, then a learner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pydantic
import redis
from river import linear_model, preprocessing
from sklearn.linear_model import SGDRegressor


def _reads(url: str, key: str, names: list[str]) -> Iterator[list[dict[str, float]]]:
    fields: dict[str, Any] = dict.fromkeys(names, (pydantic.FiniteFloat, ...))
    Row = pydantic.create_model("Row", **fields)
    server: Any = redis.Redis.from_url(url, decode_responses=True)
    position = "0-0"
    while reply := server.xread({key: position}, count=1000):
        entries, rows = reply[0][1], []
        for _, entry in entries:
            try:
                text = entry.get("_json")
                row = Row.model_validate_json(text) if text else Row.model_validate(entry)
            except pydantic.ValidationError:
                continue
            rows.append(row.__dict__)
        position = entries[-1][0]
        yield rows


def river_loop(url: str, key: str, names: list[str]) -> int:
    model, learned = preprocessing.StandardScaler() | linear_model.LinearRegression(), 0
    for rows in _reads(url, key, names):
        for row in rows:
            y = row.pop("y")
            model.learn_one(row, y)
        learned += len(rows)
    return learned


def sklearn_loop(url: str, key: str, names: list[str]) -> int:
    model, learned = SGDRegressor(), 0
    for rows in _reads(url, key, names):
        values = np.array([list(row.values()) for row in rows])
        model.partial_fit(values[:, :-1], values[:, -1])
        learned += len(rows)
    return learned
