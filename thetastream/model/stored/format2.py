"""Stored format 2, spelt out. Once it is released, a change here needs a new format.

A model's state is a hash of parts, so that a commit writes only those that changed:

    format, consumed   numbers, as text            position     Position
    state              Model                       version:N    a saved document, as JSON
    chunk:N            Chunk, of a window          margins:N    its Margins or RecentErrors
    start              Start, of an open vote      id:ID        PendingRow, as JSON
    step:N             Rows, Configured, Trained   commit_times [count, seconds], as JSON
    held:N             Examples: the values of the rows that plans are made from
    document_end       the published document, from its `design` on
    index              the parts that a reader of `state` needs with it, between spaces
    design, summary, latest:N, older:N   what a Dataset names; with "pool:" in front, its pool's

A large part may be stored in pieces: see store/pieces.py.

An array is [shape, bytes, type], little-endian; with no bytes, it is all zeros. Rows and summaries
may lack the newest features, which were 0 in them. Settings and other documents are as published.
"""

from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from thetastream.core.aging import NEVER
from thetastream.schemas.design import DesignDocument, Feature
from thetastream.schemas.documents import Drift, RejectionCount
from thetastream.schemas.options import Settings

FORMAT = 2

Array = np.ndarray


class Examples(Struct):
    X: Array
    Y: Array
    weights: Array | None = None
    entries: Array | None = None
    times: Array | None = None


class Chunk(Examples):
    """If sparse, X has only the cells that are not 0."""

    sparse: tuple[Array, Array, int] | None = None  # their columns, each row's start, the width


class Summary(Struct):
    origin: Array
    factor: Array  # its upper triangle, column by column


class Tally(Struct):
    count: int
    reasons: list[RejectionCount]
    latest: list[list[int]] = []


class Traffic(Struct):
    latest: Array
    gaps: dict[str, int]
    empty_for: dict[str, int]
    added: dict[str, int]


class Suspect(Struct):
    row: Examples
    at: int
    column: str
    variance: float
    gaps: int
    older: Summary | str | None


class Clock(Struct):
    half_life: float | None
    window: float | None
    duration: str
    now: float
    began: float
    recent: tuple[float, ...]
    arrivals: float


class Dataset(Struct):
    """A string is the name of the part that holds the value."""

    design: DesignDocument | str
    summary: Summary | str | None  # of the rows before `latest`, but for a window's oldest chunk
    latest: Examples | list[str] | None  # in a window, the rows after its chunks
    half_life: float | None  # in rows
    window_size: int | None
    rows: int
    departed: int
    refused: Tally
    traffic: Traffic
    suspects: list[Suspect]
    oldest: Chunk | str | None = None  # a window's oldest chunk
    loose_rows: int = 0  # how many of a window's `oldest` and `latest` are not in `summary`
    clock: Clock | None = None  # a window that has one has all its rows in `summary`
    settled_at: float = NEVER  # the time that `summary` is weighted for
    in_window: int | None = None


class Adaptive(Struct, tag=True):
    moments: Array
    totals: Array
    thetas: Array
    pending: Array
    pending_rates: Array
    pending_losses: Array
    losses: Array
    thresholds: Array
    ranges: Array
    screen: Array
    seen: int
    now: float = NEVER


class WarmUp(Struct, tag=True):
    start: Adaptive
    latest: Adaptive
    rows: Examples


class Textbook(Struct, tag=True):
    latest: Array
    gathered: Array
    velocity: Array
    thresholds: Array
    sound: Array
    watch: Array
    units: Array
    seen: int
    stopped: bool


class Scaled(Struct, tag=True):
    textbook: Textbook
    moments: Array
    weight: float


class Scores(Struct):
    means: Array
    sums: Array


class DriftWatch(Struct):
    state: Array


class RecentErrors(Struct, tag=True):
    errors: Array
    hits: Array
    recent_hits: Array


class EarlierThetas(Struct):
    rows: list[int]
    thetas: list[Array]


class Findings(Struct, frozen=True):
    rows: int  # as of which they hold
    least: float | None
    constant: list[int]  # features
    collinear: list[int]


class Learner(Struct):
    settings: Settings
    dataset: Dataset
    theta: Array
    thresholds: Array
    scores: Scores
    watch: DriftWatch
    drifts: list[Drift]
    descent: WarmUp | Adaptive | Textbook | Scaled | None
    findings: Findings | None = None
    errors: RecentErrors | None = None
    earlier: EarlierThetas | None = None
    held: list[Examples] = []  # unless they are parts


class Pool(Struct):
    learner: Learner
    commits: dict[str, str]
    problem: str


class Producers(Struct):
    senders: dict[str, list[tuple[int, int]]]
    files: dict[str, list[tuple[int, int]]]


class Forgotten(NamedTuple):
    first: tuple[int, int]  # entry ids
    last: tuple[int, int]
    row: int = 0  # only this one of the entry
    producers: list[str] = []  # only their entries


class Model(Struct):
    learner: Learner
    producers: Producers
    served_errors: tuple[int, float, float]
    version_names: dict[str, int]
    pin: int | None
    version: int
    last_id: str
    lost: int
    pool: Pool | None = None
    refused_in_vote: Tally | None = None  # None unless a vote is open
    early_labels: dict[str, tuple[str, dict[str, Any], dict[str, float]]] = {}
    unmatched_labels: Tally | None = None
    forgotten: list[Forgotten] = []
    skipped: int = 0
    held_by: str = ""
    gap_at: str = "0-0"


class Margins(Struct, tag=True):
    mean: Array
    whitener: Array
    weight: float
    intercept: bool
    residual_std: Array
    spare_rows: int


Start = tuple[Learner, dict[int, Chunk]]  # with its window's chunks


class Text(Struct):
    codes: Array
    strings: list[str]


class Table(Struct):
    names: tuple[str, ...]
    blocks: list[Array]
    texts: dict[int, Text]


class Origins(Struct):
    starts: Array
    numbers: Array
    entries: Array | None
    times: Array | None
    served: Array | None


class Rows(Struct, tag=True):
    origins: Origins
    parts: list[tuple[Table, Array]]


class Configured(Struct, tag=True):
    settings: Settings


class Trained(Struct, tag=True):
    features: list[Feature]
    theta: Array
    thresholds: Array


class Span(Struct):
    last_id: str
    size: int


class Position(Struct):
    last_id: str
    consumed: int
    mark: str
    fingerprint: int
    spans: list[Span]


class PendingRow(NamedTuple):
    at: int  # the milliseconds of the prediction's entry id
    record: dict[str, Any] | None  # None once it has had its label
    served: dict[str, float]
    sequence: int = 0  # the rest of that id


class LabelledRow(NamedTuple):
    at: int  # with `sequence`, the prediction's entry id
    sequence: int
    record: dict[str, Any]
    served: dict[str, float]
    targets: dict[str, float]


class Journal(Struct):
    """An entry of the journal stream: what became of one commit's input entries, by their ids."""

    repeats: set[str] = set()
    labelled: dict[str, LabelledRow] = {}
    refused: dict[str, tuple[str, str, str]] = {}
