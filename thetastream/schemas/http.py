"""The bodies of HTTP requests and answers, beyond the worker's own documents."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from thetastream.schemas.documents import Rejection
from thetastream.schemas.limits import MAX_NAME_LENGTH

MAX_SERIES_ROWS = 10_000  # in one request to a model with lags, whose rows are held together
USUAL_LEVEL, USUAL_STEPS = 0.95, 24

Row = dict[str, Any]
RowId = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RowsRequest(Request):
    rows: list[Row] = Field(
        min_length=1, fail_fast=True, examples=[[{"size": 2104, "rooms": 3, "y": 399900}]]
    )


class PredictRequest(Request):
    rows: list[Row] = Field(min_length=1, fail_fast=True, examples=[[{"size": 1650, "rooms": 3}]])
    ids: Annotated[list[RowId], Field(fail_fast=True)] | None = Field(
        default=None, description="One for each row, for labels to name later."
    )
    interval: float | None = Field(
        default=None, gt=0, lt=1, description="The level of a prediction interval, such as 0.95."
    )
    version: int | str | None = Field(
        default=None, description="One in the history, by number or name. Default: the served one."
    )
    explain: bool = Field(default=False, description="Split each prediction by term.")


class LabelsRequest(Request):
    labels: dict[RowId, Row] = Field(
        min_length=1, description="The targets, by id.", examples=[{"order-17": {"y": 41.5}}]
    )


class Breakdown(BaseModel):
    """These add up to the prediction or, under logistic loss, to the log of its odds."""

    base: float | None = Field(description="The intercept; or with `terms`, the mean prediction.")
    terms: dict[str, float | None] = Field(description="What each term adds to the base.")


class Predictions(BaseModel):
    version: int = Field(description="The version whose θ made these.")
    predictions: list[dict[str, float | None]]
    lower: list[dict[str, float | None]] | None = None
    upper: list[dict[str, float | None]] | None = None
    explanations: list[dict[str, Breakdown]] | None = None
    notes: list[str] | None = Field(
        default=None, description="On unseen levels, steps, or a θ that is not fit to use."
    )


class Forecasts(BaseModel):
    version: int = Field(description="The version whose θ made these.")
    times: list[str] = Field(description="In ISO 8601; or with no `time`, the rows' numbers.")
    predictions: list[dict[str, float | None]]
    lower: list[dict[str, float | None]] | None = None
    upper: list[dict[str, float | None]] | None = None
    notes: list[str] | None = Field(default=None, description="Why there is no interval.")


class Receipt(BaseModel):
    sent: int
    version: int | None = Field(
        default=None, description="A version that has read them all, if one has yet."
    )
    rejections: list[Rejection] = Field(
        default=[], description="`row` counts from 1 in the request."
    )


class Queued(BaseModel):
    request: str = Field(description="The id that this command's results will name.")


class Problem(BaseModel):
    detail: str
