"""The prediction service that a user would write: FastAPI in front of River."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.harness import linear_data
from benchmarks.peer_loops import river_model

app, model = FastAPI(), river_model()


class Rows(BaseModel):
    rows: list[dict[str, float]]


class Predictions(BaseModel):
    predictions: list[dict[str, float]]


@app.post("/models/served/predict")
async def predict(body: Rows) -> Predictions:
    return Predictions(predictions=[{"y": model.predict_one(row)} for row in body.rows])


if __name__ == "__main__":
    for x, y in zip(*linear_data(1000, int(sys.argv[2])), strict=True):
        model.learn_one({f"x{j + 1}": value for j, value in enumerate(x.tolist())}, float(y))
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", access_log=False)
