"""`configure`, `train` and `cancel`: the commands that a worker answers."""

from typing import Any

from thetastream.cli import report
from thetastream.cli.describing import describe_run
from thetastream.cli.flags import AsJson, ModelName, PlotFile, RedisUrl, with_options
from thetastream.cli.models import existing
from thetastream.cli.terminal import Exit, note, progress_bar, say
from thetastream.client import Client
from thetastream.schemas.documents import Result
from thetastream.schemas.options import Configuring, LiveTraining, ObjectiveOptions


@with_options(Configuring)
def configure(
    model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False, **options: Any
) -> None:
    # Only the worker can validate these: they are merged with the settings that it holds.
    with Client(redis) as client:
        reply = client.model(model).configure(**options)
    if json:
        say(reply.to_json())
    else:
        settings = reply.settings.model_dump(mode="json", exclude_none=True)
        width = max(map(len, settings))
        lines = [f"{name:<{width}}  {report.setting(value)}" for name, value in settings.items()]
        say(report.heading(reply), "", *lines, *report.removal(reply), *report.warnings(reply))


@with_options(LiveTraining)
def train(
    model: ModelName,
    /,
    *,
    plot: PlotFile = None,
    redis: RedisUrl = None,
    json: AsJson = False,
    **options: Any,
) -> Exit:
    LiveTraining.parse(options)
    with Client(redis) as client:
        learner = existing(client, model)
        try:
            with progress_bar("waiting for the worker") as advance:
                run = learner.train(
                    on_progress=lambda run: advance(*report.run_progress(run)), **options
                )
        except KeyboardInterrupt:
            note("Interrupted: the worker was told to cancel the run.")
            raise
        say(*([run.to_json()] if json else describe_run(run)))
        if run.applied and (pinned := learner.current().pinned):
            note(f"note: version {pinned} is pinned, and serves until `unpin`")
        if plot and run.path:
            from thetastream.cli.plots.descent import save_descent

            save_descent(run, learner.scene(_objective_of(run, options)), plot)
    return report.exit_status(run)


def _objective_of(run: Result, options: dict[str, Any]) -> ObjectiveOptions:
    """The model's, but for what the run's own options say."""
    merged = run.settings.model_dump() | options
    return ObjectiveOptions.parse({name: merged[name] for name in ObjectiveOptions.model_fields})


def cancel(model: ModelName, /, *, redis: RedisUrl = None, json: AsJson = False) -> Exit:
    with Client(redis) as client:
        reply = existing(client, model).cancel()
    say(reply.to_json() if json else reply.message or f"No run of {model} is under way now.")
    return report.exit_status(reply)
