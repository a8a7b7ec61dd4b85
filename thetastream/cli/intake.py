"""What `push` and `fit` share: saying how a file's reading went."""

from collections.abc import Sequence
from dataclasses import dataclass

from thetastream.cli import report
from thetastream.cli.terminal import note, say
from thetastream.design.remedies import remedies
from thetastream.errors import InputError
from thetastream.ingest.files import FileTables
from thetastream.schemas.documents import RejectionCount, Snapshot

_MERGES_SHOWN = 10


@dataclass
class Intake:
    """What became of one file's rows and columns."""

    file: str
    tables: FileTables
    model: Snapshot
    learned: int
    rejected: int
    reasons: list[RejectionCount]

    def require_rows(self) -> None:
        if self.learned <= 0:
            note(*report.describe_rejections(self.rejected, self.reasons))
            cause = "no row could be used" if self.rejected else "it has no rows"
            fault = f"nothing was learned from {report.source(self.file)}: {cause}"
            raise InputError("; ".join([fault, *self._remedies()]))

    def conclude(self, output: Sequence[str], json: bool) -> None:
        """Print the command's output, then the summary, which must not spoil JSON."""
        if json:
            say(*output)
            note(*self._summary())
        else:
            repeated = {f"warning: {each}" for each in self.model.warnings_of("left_out")}
            lines = [line for line in output if line not in repeated]
            say(*lines, *([""] if lines[-1] else []), *self._summary())

    def _summary(self) -> list[str]:
        return [
            f"Learned {report.count(self.learned, 'row')}, rejected {self.rejected:,}.",
            *report.by_reason(self.rejected, self.reasons),
            *(f"{each[0].upper()}{each[1:]}." for each in self._remedies()),
            *(f'Left out column "{name}": {why}.' for name, why in self._left_out().items()),
            *self._merges(),
        ]

    def _remedies(self) -> list[str]:
        return remedies(self.model, self.learned, self.reasons, "--{} {}")

    def _left_out(self) -> dict[str, str]:
        return self.tables.unused(self.model.left_out)

    def _merges(self) -> list[str]:
        lines = [
            f'Merged {", ".join(map(report.quoted, spellings))} into "{level}" in column "{name}".'
            for name, levels in self.model.merged.items()
            for level, spellings in levels.items()
        ]
        if len(lines) > _MERGES_SHOWN:
            more = report.count(len(lines) - _MERGES_SHOWN, "more level")
            lines[_MERGES_SHOWN:] = [f"Merged the spellings of {more}."]
        return lines
