"""Parquet files, a slice at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from thetastream.ingest.files.sheet import BATCH_CELLS, Batch, Cells, Sheet
from thetastream.ingest.files.source import Source

_PANDAS_INDEX = "__index_level_"


def read_parquet(source: Source) -> Sheet:
    def scan() -> pl.LazyFrame:
        return pl.scan_parquet(source.unpacked().absolute(), glob=False, hive_partitioning=False)

    names = ["" if name.startswith(_PANDAS_INDEX) else name for name in scan().collect_schema()]
    count = scan().select(pl.len()).collect().item()

    def batches() -> Iterator[Batch]:
        size = 2 * BATCH_CELLS // len(names)
        for start in range(0, count, size):
            frame = scan().slice(start, size).collect()
            yield Batch(list(map(_cells, frame)), np.arange(len(frame)) + start + 1)

    return Sheet(names, batches)


def _cells(column: pl.Series) -> Cells:
    if column.dtype.is_numeric():
        return column
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return column.to_list()
    if column.dtype.is_temporal():
        return column.dt.to_string("iso")
    return column.cast(pl.String).replace("", None)
