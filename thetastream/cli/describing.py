"""A whole model or run, as `show`, `push`, `fit` and `train` print it."""

from thetastream.cli import report, shares
from thetastream.cli.curve import loss_curve
from thetastream.cli.report import EQUATION_TERMS, number, some
from thetastream.schemas.documents import FAILED, Result, Snapshot

_READABLE_SLOPES = 40
_TERMS_WHILE_WATCHING = 5
_TRIAL = "This was a trial: the model keeps the θ that it had."


def describe_model(model: Snapshot) -> list[str]:
    lines = [report.heading(model), "", *_parameters(model)]
    if model.metrics.mae is not None:
        errors = f"MAE {number(model.metrics.mae, 5)}, RMSE {number(model.metrics.rmse, 5)}"
        lines.append(f"On rows not yet learned: {errors}")
        lines.append(f"Predicting the mean instead: MAE {number(model.metrics.baseline_mae, 5)}")
    if model.filled:
        lines.append(
            f"Gaps filled: {some([f'{n:,} in {name}' for name, n in model.filled.items()])}"
        )
    return [*lines, *coverage(model), *report.working_life(model), *report.warnings(model)]


def describe_run(run: Result) -> list[str]:
    """The end of a run. A failed one has no θ of its own to show."""
    sections = [
        [report.outcome(run), *report.advice(run)],
        loss_curve(run.history or [], run.history_iterations),
        [] if run.status in FAILED else [*_parameters(run), *coverage(run)],
        [_TRIAL] if run.applied is False and run.status not in FAILED else [],
        [f"The θ from before is version {run.replaced}: `pin` serves it again."]
        if run.replaced
        else [],
        report.warnings(run),
    ]
    return _spaced(sections)


def in_brief(model: Snapshot) -> list[str]:
    """The equation, or else the largest terms."""
    if _has_readable_slopes(model):
        return _equations(model)
    return shares.of_terms(model, _TERMS_WHILE_WATCHING)


def coverage(model: Snapshot) -> list[str]:
    ever, lately = model.metrics.coverage, model.metrics.recent_coverage
    if ever is None or lately is None:
        return []
    return [f"90% intervals have held {ever:.1%} of the rows, and {lately:.1%} lately"]


def _spaced(sections: list[list[str]]) -> list[str]:
    return [line for section in sections if section for line in ["", *section]][1:]


def _has_readable_slopes(model: Snapshot) -> bool:
    """A shrunken slope means little by itself."""
    if not model.terms:
        return True
    is_shrunk = "shrink(" in model.terms or "curve(" in model.terms
    return len(model.features) <= _READABLE_SLOPES and not is_shrunk


def _parameters(model: Snapshot) -> list[str]:
    """The equation and θ by name, each term's share, and J."""
    if not model.theta:
        return ["No row has been learned yet."]
    slopes = [_equations(model), _listing(model)] if _has_readable_slopes(model) else []
    terms = [*shares.of_terms(model), *shares.formula(model), *_classes(model) * (not slopes)]
    covers = [] if model.J_covers == "all rows" else [f"J covers {model.J_covers}"]
    fits = [
        f"{target}: R² {number(each.r2, 4)}, RMSE {number(each.rmse, 5)}"
        for target, each in model.statistics.items()
    ]
    return _spaced([*slopes, terms, [report.cost(model), *covers, *fits]])


def _listing(model: Snapshot) -> list[str]:
    columns = [["θ", "(intercept)", *model.features]]
    for target, theta in model.theta.items():
        columns.append([target, *(number(value, 10) for value in theta)])
        if (statistics := model.statistics.get(target)) and statistics.standard_errors:
            columns.append(["std. error", *(number(e, 4) for e in statistics.standard_errors)])
    return report.table(list(zip(*columns, strict=True)))


def _equations(model: Snapshot) -> list[str]:
    form = "logit({})" if model.settings.loss == "logistic" else "{}"
    factors, baselines = (_formula_factors if model.terms else _column_factors)(model)
    lines = [report.equation(form.format(y), theta, factors) for y, theta in model.theta.items()]
    key = [f"[…] is 1 if true, else 0. Levels are relative to {baselines}"] if baselines else []
    return [*lines, *_classes(model), *key]


def _classes(model: Snapshot) -> list[str]:
    return [f'Predicts the probability that {y} is "{yes}"' for y, yes in model.positive.items()]


def _column_factors(model: Snapshot) -> tuple[list[str], str]:
    """The features as an equation writes them, and the levels that have none."""
    texts = {term["id"]: term for term in model.design["terms"] if term.get("levels")}
    features = model.design["features"]
    named = zip(model.features, features, strict=True)
    firsts = (term for term_id, term in texts.items() if (term_id, 0) not in features)
    return (
        [f"[{name}]" if term_id in texts else name for name, (term_id, _) in named],
        some([f"{term['column']}={term['levels'][0]}" for term in firsts], EQUATION_TERMS),
    )


def _formula_factors(model: Snapshot) -> tuple[list[str], str]:
    def written(name: str, term_id: str) -> str:
        # A level may hold a colon of its own, and a column's name an equals sign.
        parts = name.split(":") if name.count(":") == term_id.count(":") else [name]
        return "·".join(f"[{p}]" if "=" in p and p not in model.inputs else p for p in parts)

    named = zip(model.features, model.design["features"], strict=True)
    has_baselines = bool(model.design["formula"]["baselines"])
    return [
        written(name, term_id) for name, (term_id, _) in named
    ], "the one with no θ" * has_baselines
