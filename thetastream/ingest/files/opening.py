"""Opening a file under the user's options."""

from collections.abc import Mapping, Sequence
from typing import Any

from thetastream.errors import InputError, suggestion
from thetastream.ingest.files.reading import FileTables, read_file
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import excerpt
from thetastream.schemas.options import DataOptions


def open_table(
    file: str, drop: Sequence[str], options: Mapping[str, Any]
) -> tuple[FileTables, dict[str, Any]]:
    """The file, and the options given that say what its rows mean, in the file's spellings."""
    given = {name: value for name, value in options.items() if name in DataOptions.model_fields}
    asked = DataOptions.parse(given)
    tables = read_file(file, targets=asked.targets, drop=drop)
    meaning = asked.model_dump(include=set(given)) | {"targets": tables.targets}
    for option in ("features", "categorical"):
        if names := meaning.get(option):
            meaning[option] = [_column(name, option, tables) for name in names]
    if bounds := asked.bounds:
        meaning["bounds"] = {_column(name, "bounds", tables): ends for name, ends in bounds.items()}
    DataOptions.parse(meaning)  # two spellings may have turned out to be one column
    return tables, meaning


def _column(name: str, option: str, tables: FileTables) -> str:
    (place,) = find_columns(tables.names, (name,))
    if place is not None:
        return tables.names[place]
    if name in tables.left_out:
        raise InputError(f'--{option} names "{name}", but {tables.left_out[name]}')
    hint = suggestion(name, tables.names) or f"; they are {excerpt(', '.join(tables.names))}"
    raise InputError(f'--{option} names "{name}", which is not among the columns read{hint}')
