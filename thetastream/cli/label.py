"""`label`: the targets of a row that was predicted earlier."""

from typing import Annotated

from cyclopts import Parameter

from thetastream.cli import report
from thetastream.cli.flags import AsJson, ModelName, RedisUrl, parse_pairs
from thetastream.cli.models import existing
from thetastream.cli.terminal import say
from thetastream.client import Client
from thetastream.errors import InputError
from thetastream.schemas.limits import KEPT_REJECTIONS

RowId = Annotated[str, Parameter(help="The id that was given to predict.")]
Targets = Annotated[str, Parameter(help="The true value, or a name=value pair for each target.")]


def label(
    model: ModelName, id: RowId, /, *values: Targets, redis: RedisUrl = None, json: AsJson = False
) -> None:
    with Client(redis) as client:
        learner = existing(client, model)
        targets = learner.sync().settings.targets
        if len(values) == len(targets) == 1 and "=" not in values[0]:
            row = {targets[0]: values[0]}
        elif values:
            row = parse_pairs(values, targets)
        else:
            raise InputError(f"give the true values: {' '.join(f'{name}=…' for name in targets)}")
        entry = learner.label(id, row)
        snapshot = learner.sync()
        for refusal in learner.rejections(KEPT_REJECTIONS, since=entry):
            if refusal.entry == entry:
                raise InputError(f"the label was rejected: {refusal}")
    if json:
        say(snapshot.model_dump_json())
    else:
        say(f"{report.quoted(id)} has its label.", *report.working_life(snapshot))
