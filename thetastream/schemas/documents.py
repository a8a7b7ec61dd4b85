"""What the worker publishes: the model, results and rejections. Non-finite numbers become null."""

import math
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, model_validator

from thetastream.schemas import format1
from thetastream.schemas.design import DesignDocument
from thetastream.schemas.options import Settings, partitions_among

Status = Literal[
    "ok", "converged", "max_iterations", "stalled", "diverged", "cancelled", "no_data", "invalid"
]
FAILED: frozenset[Status] = frozenset({"diverged", "cancelled", "no_data", "invalid"})


def entry_in(source: str, entry_id: str) -> str:
    """An entry as a pooled model names it: ids repeat across streams."""
    return f"{source}/{entry_id}" if source else entry_id


WarningCode = Literal[
    "left_out",
    "no_values",
    "levels_full",
    "constant",
    "collinear",
    "separation",
    "sources",
    "untrained",
    "diverged",
    "initial",
    "refusing",
    "above_baseline",
    "wild_value",
    "added_field",
    "stopped_column",
    "held_by_group",
    "no_lags",
    "late_rows",
    "repeated_times",
    "features_full",
]


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


class Document(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Rejection(Document):
    """One refused row."""

    entry: str = ""  # the id of its input entry, as "source/id" if a pooled source refused it
    row: int = 1  # its place, from 1, in that entry or in the data given to `fit`
    line: int | None = None  # its line, if it was read from a file
    field: str = ""
    reason: str
    value: str = ""

    @property
    def kind(self) -> tuple[str, str]:
        """What rejections are counted by."""
        return self.field, self.reason

    def in_source(self, source: str) -> "Rejection":
        return self.model_copy(update={"entry": entry_in(source, self.entry)})

    def arrival(self) -> list[int]:
        """Sorts rejections by the time of their entries, across streams."""
        return [*map(int, filter(None, self.entry.rpartition("/")[2].split("-"))), self.row]

    def __str__(self) -> str:
        column = f', column "{self.field}"' if self.field else ""
        value = f', got "{self.value}"' if self.value else ""
        place = f"line {self.line}" if self.line else f"row {self.row}"
        return f"{place}{column}: {self.reason}{value}"


class RejectionCount(Document):
    """How many rows were refused for one reason in one column, and the latest of them."""

    count: int
    example: Rejection

    def in_source(self, source: str) -> "RejectionCount":
        return RejectionCount(count=self.count, example=self.example.in_source(source))


class Metrics(Document):
    """Errors of what was served for each row before it was learned, averaged over the targets."""

    mae: float | None = None
    rmse: float | None = None
    recent_mae: float | None = None
    recent_rmse: float | None = None
    # The same, had the mean of the earlier targets been predicted.
    baseline_mae: float | None = None
    baseline_rmse: float | None = None
    recent_baseline_mae: float | None = None
    recent_baseline_rmse: float | None = None
    # Of the predictions that were really served, for the rows whose labels came later.
    labels: int = 0
    served_mae: float | None = None
    served_rmse: float | None = None
    # Of a series: how often a row fell within its 90% interval.
    coverage: float | None = None
    recent_coverage: float | None = None


class Drift(Document):
    """A rise in one target's predict-then-learn error."""

    row: int  # how many rows had been learned when it was noticed
    target: str
    rmse_before: float | None
    rmse_since: float | None


class Learning(Document):
    """Where learning has got to, while a pinned version serves."""

    features: list[str]
    theta: dict[str, list[float]]
    J: float | None


class Statistics(Document):
    """How θ fits one target, over the rows that J covers. Null where the theory does not hold."""

    r2: float | None
    rmse: float | None
    residual_std: float | None = None
    standard_errors: list[float | None] | None = None


class Effect(Document):
    """What one term adds to one target's h, over the rows that J covers."""

    mean: float
    spread: float  # its standard deviation
    share: float  # of all the terms' spreads


class Snapshot(Document):
    """A model at one version."""

    model: str
    version: int
    last_id: str
    rows: int
    rejected: int
    lost: int
    skipped: int = 0  # entries that had been sent before
    features: list[str]
    theta: dict[str, list[float]]  # by target: the intercept, then one slope per feature
    J: float | None
    J_min: float | None
    J_covers: str = "all rows"
    solved_as_of: int | None = None  # the row as of which J_min and `collinear` hold, if they lag
    huber_delta: dict[str, float] | None = None
    statistics: dict[str, Statistics] = {}
    terms: str | None = None  # the formula in use, with every column named
    effects: dict[str, dict[str, Effect]] = {}  # by target and term, if there is a formula
    collinear: list[str] = []  # features that are constant, or that the data cannot tell apart
    inputs: list[str] = []  # the columns that the features are made from
    levels: dict[str, list[str]] = {}  # of each text column, in order of arrival
    merged: dict[str, dict[str, list[str]]] = {}  # by column and level, its other spellings
    means: dict[str, float] = {}  # what fills a missing value, under missing=mean
    filled: dict[str, int] = {}  # by column, how many were
    positive: dict[str, str] = {}  # by logistic target, the value whose probability is predicted
    left_out: dict[str, str] = {}  # what each unused column holds
    rejected_by_reason: list[RejectionCount] = []
    pinned: int | None = None  # the version whose θ this is, if it is not the latest
    learning: Learning | None = None
    drift: Drift | None = None  # the latest, until the error has come down again
    metrics: Metrics
    settings: Settings
    warnings: list[str]
    warning_codes: list[WarningCode] = []  # of each, in the same order
    design: DesignDocument = {"terms": [], "features": []}

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        if "design" not in self.model_fields_set:
            format1.complete(self)
        return self

    def warnings_of(self, *codes: WarningCode) -> list[str]:
        return [
            w for w, code in zip(self.warnings, self.warning_codes, strict=True) if code in codes
        ]

    @property
    def partitions(self) -> list[str]:
        """The sources that hold this model's own rows."""
        return partitions_among(self.model, self.settings.sources)

    @property
    def served_version(self) -> int:
        return self.pinned or self.version


class Saved(Snapshot):
    """A version in the history."""

    name: str | None = None
    method: str | None = None  # if it was trained
    status: Status | None = None


class Reply(Document):
    """What a result says beyond the model's own fields."""

    kind: Literal["update", "progress", "reply", "drift"] = "reply"
    command: str | None = None
    request: str | None = None  # the command's entry id
    sender: str | None = None  # its "_producer:_seq", if it had them
    status: Status | None = None
    message: str | None = None

    method: str | None = None
    iterations: int | None = None
    iteration_limit: int | None = None
    rows_used: int | None = None
    history: list[float] | None = None  # J, from the starting θ on
    history_iterations: list[int] | None = None  # the iteration that each J belongs to
    path: dict[str, list[list[float]]] | None = None  # by target, θ on the way
    path_iterations: list[int] | None = None
    diagnosis: str | None = None
    alpha: float | Literal["auto"] | None = None
    applied: bool | None = None  # whether the model took the run's θ, or the change
    replaced: int | None = None  # the version in the history that has the θ from before the run
    removed: int | None = None  # how many learned rows left the model, or would

    saved: bool | None = None  # whether this version is in the history
    name: str | None = None
    predictions: list[dict[str, float]] | None = None


class Result(Reply, Snapshot):
    """An entry of the results stream. While a run is under way, θ and J are the run's."""

    @classmethod
    def of(cls, model: Snapshot, reply: Reply) -> Self:
        return cls(**vars(model), **vars(reply))

    def snapshot(self) -> Snapshot:
        return Snapshot.model_construct(
            **{name: getattr(self, name) for name in Snapshot.model_fields}
        )

    def to_json(self) -> str:
        """The model's fields, and those of the others that apply."""
        unused = {name for name in Reply.model_fields if getattr(self, name) is None}
        return self.model_dump_json(exclude=unused)


class Unsent(NamedTuple):
    """A result, in its two halves. Most share their model's, which is then sent only once."""

    model: Snapshot
    reply: Reply


class Overview(Document):
    model: str
    health: Literal["ok", "warning", "behind", "waiting for a worker", "held up"] = "ok"
    message: str | None = None
    backlog: int = 0
    version: int = 0
    mode: str | None = None
    rows: int = 0
    rejected: int = 0
    J: float | None = None
