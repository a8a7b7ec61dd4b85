"""Parquet files, a slice at a time."""

import json
from collections.abc import Iterator

import numpy as np
import polars as pl

from thetastream.ingest.files.sheet import BATCH_CELLS, Batch, Sheet
from thetastream.ingest.files.source import Source

# pandas' units, in NumPy's
_PERIODS = {"Y": "Y", "Q": "3M", "M": "M", "W": "W", "h": "h", "min": "m", "s": "s", "ms": "ms"}


def read_parquet(source: Source) -> Sheet:
    scan = pl.scan_parquet(source.unpacked(), glob=False, hive_partitioning=False)
    names = ["" if name.startswith("__index_level_") else name for name in scan.collect_schema()]
    count, size = scan.select(pl.len()).collect().item(), 2 * BATCH_CELLS // len(names)

    def batches() -> Iterator[Batch]:
        for start in range(0, count, size):
            frame = scan.slice(start, size).collect()
            yield Batch(list(map(_cells, frame)), np.arange(len(frame)) + start + 1, {})

    return Sheet(names, batches)


def _cells(column: pl.Series) -> object:
    if isinstance(kind := column.dtype, pl.Extension):
        column = column.ext.storage()
        if kind.ext_name() == "pandas.period":
            unit = json.loads(kind.ext_metadata() or "")["freq"].lstrip("0123456789").split("-")[0]
            starts = column.fill_null(0).to_numpy().astype(f"M8[{_PERIODS.get(unit, 'D')}]")
            column = pl.Series(starts.astype("M8[ms]")).set(column.is_null(), None)
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return column.to_list()
    if column.dtype.is_temporal():
        return column.dt.to_string("iso")
    return column if column.dtype.is_numeric() else column.cast(pl.String).replace("", None)
