"""The list of commands, and how each kind of ending becomes an exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Group, Parameter

from thetastream.cli.terminal import Exit, note
from thetastream.errors import InputError, ThetastreamError

# A command's module is imported only when it runs, which keeps the light commands light.
COMMANDS = {
    "Run the service": {
        "up": ("up:up", "Run Redis, a worker and the web service, keeping the data on disk."),
        "url": ("up:url", "Print the URL of the server that `up` runs."),
        "worker": ("worker:worker", "Run a worker alone, against your Redis."),
        "serve": ("serve:serve", "Run the HTTP API and the dashboard alone, against your Redis."),
        "demo": ("demo:demo", "Watch three methods learn from generated data."),
    },
    "Learn": {
        "push": ("push:push", "Send a file of rows to a model, and wait until they are learned."),
        "configure": ("training:configure", "Change a model's settings."),
        "train": ("training:train", "Run gradient descent on a model's rows."),
        "cancel": ("training:cancel", "Stop a model's unfinished training runs."),
        "fit": ("fit:fit", "Learn from a file, with no Redis."),
        "backtest": ("backtest:backtest", "Predict each row of a file from the earlier ones."),
    },
    "Use models": {
        "show": ("models:show", "Print a model's θ or terms, and J."),
        "watch": ("watch:watch", "Follow a model as it learns."),
        "predict": ("predict:predict", "Predict for name=value pairs, or for a file of rows."),
        "forecast": ("forecast:forecast", "Predict a series' next times, with intervals."),
        "label": ("label:label", "Send the true value for a row that was predicted with an id."),
        "export": ("export:export", "Print a model as JSON or SQL, to predict elsewhere."),
        "rejected": ("models:rejected", "List the rows that a model refused, and why."),
        "list": ("models:list_models", "List the models."),
        "delete": ("models:delete", "Delete a model, with its rows and results."),
        "backup": ("backup:backup", "Save a model, with its buffered rows, to a file."),
        "restore": ("backup:restore", "Load a model from a backup."),
    },
    "Keep versions": {
        "history": ("versions:history", "List a model's trained and saved versions."),
        "save": ("versions:save", "Keep a model's latest θ in its history."),
        "pin": ("versions:pin", "Serve a version from the history, while learning goes on."),
        "unpin": ("versions:unpin", "Serve the latest θ again."),
        "forget": ("forget:forget", "Take some entries, or a file, back out of a model."),
        "reset": ("versions:reset", "Forget a model's rows, and keep its settings and history."),
    },
}


def main() -> NoReturn:
    # BLAS's threads would only fight Redis or the file reader for the cores. NumPy reads this once.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imports and reads make many objects and few cycles, so collecting during them is wasted work.
    gc.set_threshold(200_000, 50, 50)
    status = run(sys.argv[1:])
    gc.freeze()  # nor is there any point on the way out
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    try:
        status = build_app(offers_version=list(arguments) == ["--version"])(
            _join_booleans(_command_first(arguments))
        )
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more on exit, so give it a sink.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.OK
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except CycloptsError as error:
        note(f"error: {' '.join(str(error).split())}")
        return Exit.BAD_INPUT
    except (ThetastreamError, OSError) as error:
        first, *rest = str(error).split("\n")
        note(f"error: {first}", *(f"  {line}" for line in rest))
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED
    return status or Exit.OK


def build_app(offers_version: bool = True) -> App:
    """Beside a command, --version is the command's own flag, or else a mistake."""
    app = App(
        name="thetastream",
        help="Linear models learned by gradient descent from Redis Streams.",
        help_format="plaintext",
        version_flags=["--version"] * offers_version,
        default_parameter=Parameter(negative=(), json_list=False),
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
    )
    for title, commands in COMMANDS.items():
        group = Group.create_ordered(title)
        for place, (name, (home, summary)) in enumerate(commands.items()):
            path = f"thetastream.cli.{home}"
            app.command(path, name=name, help=summary, group=group, sort_key=place)
    return app


def _command_first(arguments: Sequence[str]) -> list[str]:
    """Move `--json` and `--redis URL` from before the command to after it."""
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in ("--json", "--redis"):
        start += 2 if arguments[start] == "--redis" else 1
    return [*arguments[start : start + 1], *arguments[:start], *arguments[start + 1 :]]


def _join_booleans(arguments: Sequence[str]) -> list[str]:
    """Read `--intercept false`, the wire's spelling, as `--intercept=false`."""
    joined: list[str] = []
    for argument in arguments:
        previous = joined[-1] if joined else ""
        follows_flag = previous.startswith("--") and previous != "--" and "=" not in previous
        if follows_flag and argument.lower() in ("true", "false"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
