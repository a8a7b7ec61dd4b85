"""Opening a file under a command's options."""

from collections.abc import Mapping, Sequence
from typing import Any

from thetastream.errors import InputError, suggestion
from thetastream.ingest.files.reading import FileTables
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import excerpt
from thetastream.schemas.options import DataOptions, FileOptions


def open_table(
    file: str, drop: Sequence[str], options: Mapping[str, Any]
) -> tuple[FileTables, dict[str, Any]]:
    """The file, and the options that are not about reading it, with its spellings of columns."""
    reading = {name: options[name] for name in options.keys() & FileOptions.model_fields}
    asked = DataOptions.parse({n: options[n] for n in options.keys() & DataOptions.model_fields})
    tables = FileTables(file, asked.targets, drop, asked.na, **reading)
    spelt = {
        "targets": tables.targets,
        "features": [_column(name, "features", tables) for name in asked.features or ()],
        "categorical": [_column(name, "categorical", tables) for name in asked.categorical],
        "time": [_column(name, "time", tables) for name in asked.time],
        "bounds": {_column(name, "bounds", tables): ends for name, ends in asked.bounds.items()},
    }
    others = {name: value for name, value in options.items() if name not in reading}
    return tables, others | {name: value for name, value in spelt.items() if value}


def _column(name: str, option: str, tables: FileTables) -> str:
    (place,) = find_columns(tables.names, (name,))
    if place is not None:
        return tables.names[place]
    if name in tables.left_out:
        raise InputError(f'--{option} names "{name}", but {tables.left_out[name]}')
    hint = suggestion(name, tables.names) or f"; they are {excerpt(', '.join(tables.names))}"
    raise InputError(f'--{option} names "{name}", which is not among the columns read{hint}')
