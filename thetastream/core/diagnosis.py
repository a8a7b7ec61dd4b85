"""A loss curve, explained in plain words."""

from thetastream.core.descent import Run


def diagnose(run: Run, J_min: float, alpha: float | None, limit: float, noisy: bool) -> str:
    """`alpha` is None on auto; `limit` is the greatest stable α; `noisy` is for sampled steps."""
    if run.outcome == "converged":
        return f"healthy: J reached its minimum, {J_min:.6g}"
    gap = f"J is {run.J:.6g} and its minimum is {J_min:.6g}"
    more = f"more iterations needed: {gap}; raise iterations"
    if run.outcome == "stalled":
        more += " and lower the tolerance"
    if alpha is None:
        return more
    if run.outcome == "diverged" and alpha <= limit:
        return f"alpha too large: J rose to {run.J:.6g}; lower alpha or momentum, or use alpha=auto"
    if alpha > limit and (run.outcome == "diverged" or not noisy):
        return (
            f"alpha too large: alpha {alpha:g} is above {limit:.3g}, the limit for this data; "
            "lower it or use alpha=auto"
        )
    if noisy and _has_levelled(run, J_min):
        return (
            f"alpha too large to settle: {gap}, and noise keeps it there; "
            "lower alpha, add a schedule or use alpha=auto"
        )
    if alpha < limit / 20:
        return (
            f"alpha too small: {gap}; alpha {alpha:g} is far below {limit:.3g}, "
            "the limit for this data; raise it or use alpha=auto"
        )
    return f"{more}, or use alpha=auto"


def _has_levelled(run: Run, J_min: float) -> bool:
    """Whether J, well down from its start, made no headway in the second half of the run."""
    gaps = [J - J_min for _, J in run.curve]
    halfway = min(gaps[: len(gaps) // 2 + 1])
    return len(gaps) > 4 and 0.999 * halfway < gaps[-1] < gaps[0] / 2
