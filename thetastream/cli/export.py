"""`export`: the served model, for use without thetastream."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from thetastream.cli.flags import ModelName, RedisUrl, Version
from thetastream.cli.models import existing
from thetastream.cli.terminal import note, say
from thetastream.client import Client
from thetastream.serving.sql import to_sql

Format = Annotated[Literal["json", "sql"], Parameter(help="A document, or a SQL select list.")]


def export(
    model: ModelName, /, *, format: Format = "json", version: Version = None, redis: RedisUrl = None
) -> None:
    with Client(redis) as client:
        formula = existing(client, model).predictor(version).formula
    if format == "json":
        say(*formula.model_dump_json(indent=2).split("\n"))
    elif sys.stdout.isatty():
        say(*to_sql(formula).split("\n"))
        note("note: invisible characters are escaped here; redirect to a file for the exact SQL")
    else:  # SQL has no escapes that its engines share
        sys.stdout.write(f"{to_sql(formula)}\n")
