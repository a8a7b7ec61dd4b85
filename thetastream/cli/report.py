"""Numbers, tables and the facts of a model, as text for people."""

import json
from collections.abc import Sequence

from thetastream.cli.terminal import Exit, printable
from thetastream.schemas.documents import FAILED, Drift, Rejection, RejectionCount, Result, Snapshot

EQUATION_TERMS = 12
REASONS_SHOWN = 10


def number(value: float | None, digits: int = 8) -> str:
    return "n/a" if value is None else f"{value:.{digits}g}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def quoted(text: str) -> str:
    return f'"{text}"'


def some(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def source(file: str) -> str:
    return "standard input" if file == "-" else file


def setting(value: object) -> str:
    """An option's value, as a user would type it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def heading(model: Snapshot) -> str:
    facts = [count(model.rows, "row")]
    if model.rejected:
        facts.append(f"{model.rejected:,} rejected")
    if model.lost:
        facts.append(f"{model.lost:,} lost")
    if model.skipped:
        facts.append(f"{model.skipped:,} skipped as repeats")
    facts += [f"mode {model.settings.mode}", f"version {model.version}"]
    if model.pinned:
        facts.append(f"pinned to {model.pinned}")
    return f"{model.model}: {', '.join(facts)}"


def equation(target: str, theta: Sequence[float], features: Sequence[str]) -> str:
    intercept, *slopes = theta
    terms = [
        f"{'-' if slope < 0 else '+'} {number(abs(slope), 6)}·{feature}"
        for slope, feature in zip(slopes, features, strict=True)
    ]
    if len(terms) > EQUATION_TERMS:
        terms[EQUATION_TERMS:] = [f"+ … ({len(terms) - EQUATION_TERMS:,} more)"]
    return " ".join([target, "=", number(intercept, 6), *terms])


def cost(model: Snapshot, digits: int = 8) -> str:
    """J, and how far it is above the least that any θ could reach."""
    line = f"J = {number(model.J, digits)}"
    if model.J is None or model.J_min is None:
        return line
    if model.solved_as_of:
        return f"{line}, J_min = {number(model.J_min, digits)} as of row {model.solved_as_of:,}"
    if number(model.J, digits) == number(model.J_min, digits):
        return f"{line}, the minimum"
    line += f", J_min = {number(model.J_min, digits)}"
    if 0 < model.J_min < model.J < 2 * model.J_min:
        line += f" ({100 * (model.J / model.J_min - 1):.2g}% above)"
    return line


def warnings(model: Snapshot) -> list[str]:
    return [f"warning: {warning}" for warning in model.warnings]


def removal(reply: Result) -> list[str]:
    """What `forget` or `configure` did to the rows, or would do."""
    rows = count(reply.removed or 0, "row")
    if reply.applied is False:
        return [f"{rows} would leave the model. This was a trial: nothing has changed."]
    return [] if reply.removed is None else [f"{rows} left the model."]


def drift(shift: Drift) -> str:
    rise = f"from {number(shift.rmse_before, 4)} to {number(shift.rmse_since, 4)}"
    return f"at row {shift.row:,} the RMSE of {shift.target} had risen {rise}"


def working_life(model: Snapshot) -> list[str]:
    """The error of what was served, the latest drift, and any pin."""
    lines, metrics = [], model.metrics
    if metrics.labels:
        errors = f"MAE {number(metrics.served_mae, 5)}, RMSE {number(metrics.served_rmse, 5)}"
        lines.append(f"As served, over {count(metrics.labels, 'late label')}: {errors}")
    if model.drift:
        lines.append(f"Drift: {drift(model.drift)}")
    if model.pinned:
        latest = f"; the latest θ has J = {number(model.learning.J)}" if model.learning else ""
        lines.append(f"Version {model.pinned} is pinned, and serves until `unpin`{latest}")
    return lines


def outcome(run: Result) -> str:
    """How a run ended, as in `batch: converged after 7 iterations on 47 rows`."""
    line = f"{run.method or run.command}: {run.status}"
    if run.iterations:
        line += f" after {count(run.iterations, 'iteration')}"
    if rows := run.rows_used or run.rows:
        line += f" on {count(rows, 'row')}"
    return line


def advice(run: Result) -> list[str]:
    text = run.message if run.status in FAILED else run.diagnosis
    return [text] if text else []


def placed(rejection: Rejection) -> str:
    """A rejection, with its entry if no line of a file is known."""
    entry = f"entry {rejection.entry}, " if rejection.entry and not rejection.line else ""
    return f"{entry}{rejection}"


def by_reason(total: int, reasons: Sequence[RejectionCount]) -> list[str]:
    """The commonest reasons first, each with its count and an example."""
    shown = sorted(reasons, key=lambda each: -each.count)[:REASONS_SHOWN]
    lines = [f"  {count(each.count, 'row')} like {placed(each.example)}" for each in shown]
    if (others := total - sum(each.count for each in shown)) > 0:
        lines.append(f"  {count(others, 'row')} for other reasons")
    return lines


def describe_rejections(total: int, reasons: Sequence[RejectionCount]) -> list[str]:
    return [f"Rejected {count(total, 'row')}:", *by_reason(total, reasons)] if total else []


def run_progress(run: Result) -> tuple[str, int, int | None]:
    """A progress bar's label, the work done and its total."""
    done = run.iterations or 0
    return f"iteration {done:,}, J = {number(run.J)}", done, run.iteration_limit


def exit_status(run: Result) -> Exit:
    if run.status == "invalid":
        return Exit.BAD_INPUT
    return Exit.FAILED if run.status in FAILED else Exit.OK
