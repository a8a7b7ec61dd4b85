"""The options of commands. The wire, the command line and Python all use these names."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from thetastream.errors import InputError, suggestion
from thetastream.schemas.entries import id_order, last_id_of
from thetastream.schemas.limits import (
    MAX_FEATURES,
    MAX_RECENT_ROWS,
    MAX_SOURCES,
    MAX_TARGETS,
    MAX_WINDOW,
)
from thetastream.schemas.values import (
    Bounds,
    Count,
    Duration,
    Encoding,
    EntryId,
    HeaderLine,
    Initial,
    ModelNames,
    Names,
    Penalty,
    Positive,
    Producers,
    Schedule,
    Separator,
    Terms,
    Threshold,
    Timezone,
    Version,
    VersionName,
    Word,
    Words,
)

AUTO = "auto"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def check_names(cls, given: Mapping[str, Any]) -> None:
        for name in given:
            if name not in cls.model_fields:
                raise InputError(f'unknown option "{name:.80}"{suggestion(name, cls.model_fields)}')

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate options, as values or as the wire's text. None or "null" means the default."""
        cls.check_names(given)
        plain = {name: v.tolist() if hasattr(v, "tolist") else v for name, v in given.items()}
        chosen = {name: value for name, value in plain.items() if value not in (None, "null")}
        try:
            return cls.model_validate(chosen)
        except ValidationError as error:
            raise InputError(_explain(error, chosen)) from None


def _explain(error: ValidationError, given: Mapping[str, Any]) -> str:
    problems = error.errors()
    place = problems[0]["loc"][:1]
    reasons = dict.fromkeys(
        problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        for problem in problems
        if problem["loc"][:1] == place
    )
    reason = ", or ".join(reasons)
    if place and place[0] not in given:
        return f'option "{place[0]}" is needed'
    return f'option "{place[0]}" is {given[str(place[0])]!r:.80}: {reason}' if place else reason


class ObjectiveOptions(Options):
    """What J is."""

    intercept: bool = Field(default=True, description="Fit an intercept; if false it stays 0.")
    loss: Literal["squared", "huber", "logistic"] = Field(
        default="squared", description="Use huber against outliers, logistic for yes/no targets."
    )
    huber_delta: Threshold | Literal["auto"] = Field(
        default="auto", description="The error beyond which huber loss grows only linearly."
    )
    l1: Penalty = Field(default=0.0, description="Adds l1·Σ|slope| to J.")
    l2: Penalty = Field(default=0.0, description="Adds ½·l2·Σslope² to J.")


class DescentOptions(Options):
    """How one step is taken."""

    alpha: Positive | Literal["auto"] = Field(
        default="auto", description="The rate: a number for the textbook rule, or auto."
    )
    batch_size: Count = Field(default=32, description="Rows in each minibatch step.")
    initial: Initial | None = Field(
        default=None,
        description="θ to start from: [b, w1, …], one such list by target, or current.",
    )
    reduction: Literal["mean", "sum"] = Field(
        default="mean", description="Divide each step by its number of rows, or do not."
    )
    scale: bool = Field(default=False, description="Take the steps on standardised features.")
    momentum: float = Field(
        default=0.0, ge=0, lt=1, description="Share of the previous step that is added to the next."
    )
    schedule: Schedule = Field(
        default="constant", description="How the rate falls with the step number t."
    )

    @model_validator(mode="after")
    def _auto_takes_no_tuning(self) -> Self:
        if self.alpha == "auto":
            for name in ("momentum", "schedule"):
                if getattr(self, name) != DescentOptions.model_fields[name].default:
                    raise ValueError(f"{name} needs a number for alpha; auto sets its own steps")
        return self


class FileOptions(Options):
    """How a file is read, where its content leaves a doubt."""

    separator: Separator | None = Field(
        default=None, description="What stands between the columns: a character, tab or space."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    encoding: Encoding | None = Field(default=None, description="Of the text, such as shift_jis.")
    header: HeaderLine | None = Field(default=None, description="The header's line, or none.")
    sheet: Word | None = Field(default=None, description="The worksheet, by name or number.")


class DataOptions(Options):
    """What the rows mean."""

    targets: Names = Field(
        default=["y"], min_length=1, max_length=MAX_TARGETS, description="The columns to predict."
    )
    features: Names | None = Field(
        default=None,
        max_length=MAX_FEATURES,
        description="The columns to learn from; others are then ignored. Default: early rows'.",
    )
    terms: Terms | None = Field(
        default=None,
        description="The features, as a formula such as size + curve(age) + size:region; or auto.",
    )
    time: Names = Field(
        default=[],
        max_length=6,
        description="What dates a row: a column, a date and an hour, or year, month, day, hour.",
    )
    timezone: Timezone | None = Field(
        default=None, description="Whose clock the calendar terms follow, such as Europe/Madrid."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None, description="How to read 03/04/2024. Default: as the early rows show."
    )
    horizon: Annotated[int, Field(ge=1, le=MAX_RECENT_ROWS)] | Duration | None = Field(
        default=None,
        description="How far ahead predictions are wanted, such as 24h. Default: the next row.",
    )
    categorical: Names = Field(
        default=[],
        max_length=MAX_FEATURES,
        description="Columns whose numbers are codes for levels.",
    )
    missing: Literal["reject", "mean"] = Field(
        default="reject", description="Reject a row with a missing feature, or fill it in."
    )
    na: Words = Field(
        default=[], max_length=100, description="More values that mean missing, such as -200."
    )
    positive: Word | None = Field(
        default=None, description="Which of a logistic target's two values is 1."
    )
    bounds: Bounds = Field(
        default={},
        max_length=MAX_FEATURES,
        description='Refuse a row with a value outside these: {"load": [0, 100]}. Null is no end.',
    )
    half_life: Positive | Duration | None = Field(
        default=None,
        description="A row's weight halves over this many later rows, or a duration such as 7d.",
    )
    window: Annotated[int, Field(ge=1, le=MAX_WINDOW)] | Duration | None = Field(
        default=None,
        description="Only this many of the latest rows count, or those of a duration such as 7d.",
    )

    @model_validator(mode="after")
    def _one_way_to_forget(self) -> Self:
        if self.half_life and self.window:
            raise ValueError("give half_life or window, not both; null clears either")
        return self

    @model_validator(mode="after")
    def _no_target_is_a_feature(self) -> Self:
        for name in set(self.targets) & set(self.features or ()):
            raise ValueError(f'"{name}" cannot be both a target and a feature')
        for name in set(self.targets) & set(self.time):
            raise ValueError(f'"{name}" cannot be both a target and the time')
        return self

    @model_validator(mode="after")
    def _only_times_are_timed(self) -> Self:
        timed = {"timezone": self.timezone, "date_order": self.date_order}
        timed["a horizon in time"] = self.horizon if isinstance(self.horizon, str) else None
        for name in (name for name, value in timed.items() if value and not self.time):
            raise ValueError(f"{name} needs time: name the column that dates a row")
        return self


class LearningOptions(ObjectiveOptions, DescentOptions, DataOptions):
    """How rows are learned as they come."""

    mode: Literal["batch", "sgd", "minibatch", "manual"] = Field(
        default="batch", description="What arriving rows do to θ."
    )

    @model_validator(mode="after")
    def _only_classes_have_a_positive(self) -> Self:
        if self.positive is not None and self.loss != "logistic":
            raise ValueError("positive needs loss=logistic; null clears it")
        return self

    @model_validator(mode="after")
    def _penalties_need_a_fixed_scale(self) -> Self:
        if self.scale and self.alpha != "auto" and (self.l1 or self.l2):
            raise ValueError("as rows arrive, scale cannot go with l1 or l2; use alpha=auto")
        return self


class Settings(LearningOptions):
    """What `configure` sets. Those that it does not name keep their values."""

    keep: int = Field(
        default=256 * 2**20, ge=0, le=2**60, description="Bytes of learned rows to keep buffered."
    )
    id_lifetime: Positive = Field(
        default=7 * 86_400.0, description="Seconds for which a predicted row waits for its label."
    )
    sources: ModelNames = Field(
        default=[], max_length=MAX_SOURCES, description="Models whose rows this one fits, pooled."
    )

    @model_validator(mode="after")
    def _only_summaries_pool(self) -> Self:
        forgets = self.window or self.half_life
        if self.sources and (self.mode != "batch" or self.loss != "squared" or forgets):
            raise ValueError(
                "sources needs mode=batch and squared loss; set forgetting on each source"
            )
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("a source is named twice")
        return self


class Applying(Options):
    """What `configure` and `forget` take besides."""

    apply: bool = Field(default=True, description="If false, only report what would change.")


class Configuring(Settings, Applying):
    """The options of `configure`."""


class Forgetting(Applying):
    """The options of `forget`."""

    from_id: EntryId | None = Field(
        default=None, description="The first entry. Default: the oldest."
    )
    to_id: EntryId | None = Field(default=None, description="The last entry. Default: the newest.")
    row: Count | None = Field(default=None, description="Only this row of the one entry named.")
    producers: Producers = Field(default=[], description="Only the entries with such a _producer.")

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not (self.from_id or self.to_id or self.producers):
            raise ValueError("say which entries, with from_id and to_id; reset forgets them all")
        if self.row and not ("-" in (self.from_id or "") and self.from_id == self.to_id):
            raise ValueError("row needs one entry's id, as both from_id and to_id")
        if self.from_id and self.to_id and id_order(self.from_id) > last_id_of(self.to_id):
            raise ValueError("from_id comes after to_id")
        return self


def partitions_among(model: str, sources: list[str]) -> list[str]:
    """The sources that hold this model's own rows."""
    return [name for name in sources if re.fullmatch(rf"{re.escape(model)}\.part-\d+", name)]


def usual_mode(loss: str) -> str:
    """Only squared loss has a summary for `batch` mode to follow cheaply."""
    return "sgd" if loss in ("huber", "logistic") else "batch"


class Training(ObjectiveOptions, DescentOptions):
    """The options of `train`. The objective is the model's unless given; descent starts afresh."""

    method: Literal["batch", "sgd", "minibatch", "exact"] = Field(
        default="batch", description="Step over all rows, one, or batch_size; or the closed form."
    )
    iterations: Count | None = Field(default=None, description="Passes over the data.")
    epochs: Count | None = Field(default=None, description="Another name for iterations.")
    tolerance: float | None = Field(
        default=None, ge=0, description="Stop when a pass lowers J by less than this."
    )
    shuffle: bool | None = Field(
        default=None, description="Reorder the rows for each pass. Default: only with alpha=auto."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="The seed for shuffling.")

    @model_validator(mode="after")
    def _one_count(self) -> Self:
        if self.iterations and self.epochs:
            raise ValueError("give iterations or epochs, not both: each counts passes")
        return self


class LiveTraining(Training):
    """The options of `train` on a model that is being served."""

    apply: bool = Field(default=True, description="Serve the θ found; if false, it is a trial.")
    name: VersionName | None = Field(default=None, description="A name for it in the history.")


class Saving(Options):
    """The options of `save`."""

    name: VersionName | None = Field(default=None, description="A name for this version.")


class Pinning(Options):
    """The options of `pin`."""

    version: Version = Field(description="The number or name of a version in the history.")


class Cancellation(Options):
    """The options of `cancel`."""

    request: str | None = Field(
        default=None, description="The entry id of one command. Default: every unfinished run."
    )
