"""Arguments that commands share, and flags generated from the option schemas."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Parameter, validators
from pydantic.fields import FieldInfo

from thetastream.cli.report import setting
from thetastream.errors import InputError
from thetastream.ingest.names import plain
from thetastream.schemas.http import USUAL_LEVEL
from thetastream.schemas.options import Options


def _check_plot_file(_: object, file: Path | None) -> None:
    """Before the run, which may be long."""
    if file and file.suffix.lower() not in (".png", ".svg"):
        raise ValueError("Its name must end in .png or .svg.")
    check_folder(_, file)


def check_folder(_: object, file: Path | None) -> None:
    if file and not file.parent.is_dir():
        raise ValueError(f"There is no folder {file.parent}.")


ModelName = Annotated[str, Parameter(help="The model's name.")]
DataFile = Annotated[
    str, Parameter(help="A table: CSV, TSV, JSON, Parquet or xlsx; - is standard input.")
]
Drop = Annotated[
    list[str] | None, Parameter(metavar="COLUMN", help="A column to leave out. Repeatable.")
]
AsJson = Annotated[bool, Parameter(show_default=False, help="Print JSON.")]
PlotFile = Annotated[
    Path | None,
    Parameter(metavar="FILE", validator=_check_plot_file, help="Draw it, as .png or .svg."),
]
Version = Annotated[
    str | None, Parameter(help="One in the history, by number or name. Default: the served one.")
]
Level = Annotated[
    float | None,
    Parameter(
        validator=validators.Number(gt=0, lt=1),
        help=f"The interval's level. Default: {USUAL_LEVEL}.",
    ),
]
RedisUrl = Annotated[
    str | None,
    Parameter(
        metavar="URL", help="The server. Default: THETASTREAM_REDIS_URL, else the one `up` runs."
    ),
]

_ALIASES = {"targets": "--target"}

Command = Callable[..., int | None]


def parse_pairs(pairs: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Names and values may both hold "=", so a pair is cut where that leaves a column's name."""
    known = set(map(plain, columns))
    row: dict[str, str] = {}
    for pair in pairs:
        cuts = [place for place, char in enumerate(pair) if char == "=" and place]
        if not cuts:
            raise InputError(f'expected name=value, got "{pair}"')
        cut = max((cut for cut in cuts if plain(pair[:cut]) in known), default=cuts[0])
        if pair[:cut] in row:
            raise InputError(f'"{pair[:cut]}" is given twice')
        row[pair[:cut]] = pair[cut + 1 :]
    return row


def with_options(*schemas: type[Options]) -> Callable[[Command], Command]:
    """Give a command one flag for each field of `schemas`, in place of its `**options`.

    The command receives only the options that the user gave, as the text that the wire would
    carry, so the schemas alone decide defaults, validity and the wording of errors.
    """
    fields = {name: field for schema in schemas for name, field in schema.model_fields.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(*arguments: Any, **keywords: Any) -> int | None:
            for name in fields.keys() & keywords.keys():
                if isinstance(keywords[name], list) and len(keywords[name]) == 1:
                    keywords[name] = keywords[name][0]  # one item, or the whole list as JSON
            return command(*arguments, **keywords)

        *own, _options = inspect.signature(command).parameters.values()
        parameters = [*own, *(_flag(name, field) for name, field in fields.items())]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    kinds = list(_alternatives(field.annotation))
    value: Any = str | None
    negative, description = None, field.description or ""
    if bool in kinds:
        value, negative = bool | None, f"--no-{name.replace('_', '-')}"
    elif any(get_origin(kind) is list for kind in kinds):
        value, description = list[str] | None, f"{description} Repeat the flag, or give JSON."
    elif all(get_origin(kind) is Literal for kind in kinds):
        choices = ", ".join(str(choice) for kind in kinds for choice in get_args(kind))
        description = f"{description} One of: {choices}."
    if field.default is not None:
        description = f"{description} Default: {setting(field.default)}."
    flag = Parameter(
        alias=_ALIASES.get(name),
        group="Options",
        help=description,
        metavar=None if negative else "VALUE",
        negative=negative or (),
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[value, flag]
    )


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that a field accepts, out of their unions and constraints."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _alternatives(parts[0])
    elif origin in (None, Literal, list, dict):
        if annotation is not type(None):
            yield annotation
    else:
        for part in parts:
            yield from _alternatives(part)
