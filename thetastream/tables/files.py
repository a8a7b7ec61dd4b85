"""Reading a table from a file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from thetastream.errors import InputError, suggestion
from thetastream.tables.cells import table_of
from thetastream.tables.table import Table


def read_file(
    path: str | Path, *, targets: Sequence[str] = (), drop: Sequence[str] = ()
) -> Iterator[Table]:
    """The rows of a CSV file with a header, a table at a time."""
    try:
        frame = pl.read_csv(Path(path).read_bytes(), infer_schema=False)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from None
    for name in (*targets, *drop):
        if name not in frame.columns:
            raise InputError(f'{path} has no column "{name}"{suggestion(name, frame.columns)}')
    return (
        table_of(part.columns, [column.to_list() for column in part])
        for part in frame.drop(drop).iter_slices(100_000)
    )
