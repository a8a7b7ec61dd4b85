"""What to do when many rows are refused."""

from collections.abc import Sequence

from thetastream.design.checking import MISSING, NOT_A_NUMBER
from thetastream.design.classes import NOT_A_CLASS, NOT_YES_OR_NO
from thetastream.schemas.documents import RejectionCount, Snapshot

_MANY = 0.1  # of the rows


def remedies(
    model: Snapshot, learned: int, reasons: Sequence[RejectionCount], spelling: str
) -> list[str]:
    """`spelling` is the format of an option and its value."""
    option, faults = spelling.format, dict[str, list[str]]()
    is_many = sum(each.count for each in reasons) > min(learned, max(2, _MANY * learned))
    for example in (each.example for each in reasons if is_many):
        is_target, reason = example.field in model.settings.targets, example.reason
        if reason == MISSING and not is_target:
            remedy = f"gaps in {{}}: give {option('missing', 'mean')}, or drop the column"
        elif reason.startswith(NOT_A_NUMBER) and is_target:
            remedy = f"text in {{}}: if it has two values, give {option('loss', 'logistic')}"
        elif reason.startswith(NOT_A_NUMBER):
            either = f"{option('na', 'TEXT')} or {option('categorical', 'COLUMN')}"
            remedy = f"text among the numbers in {{}}: give {either}"
        elif reason.startswith((NOT_A_CLASS, NOT_YES_OR_NO)):
            remedy = f"other values in {{}}: it takes two, and {option('positive', 'VALUE')} is 1"
        else:
            continue
        faults.setdefault(remedy, []).append(f'"{example.field}"')
    return [remedy.format(", ".join(columns)) for remedy, columns in faults.items()]
