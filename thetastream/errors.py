"""Every error that thetastream raises on purpose. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable


class ThetastreamError(Exception):
    """The root of the tree."""


class InputError(ThetastreamError, ValueError):
    """The caller's data, options or names cannot be used."""


class NoDataError(ThetastreamError):
    """The model does not exist, or has learned no row yet."""


class NoWorkerError(ThetastreamError):
    """No worker is running, so nothing would answer."""


class WaitTimeoutError(ThetastreamError, TimeoutError):
    """The worker did not answer within the caller's time limit."""


class StoreError(ThetastreamError):
    """Redis refused a request, or holds something that cannot be used."""


class UnreachableError(StoreError):
    """Redis cannot be reached."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A hint to end a message with when `name` looks like a slip for a known name, else ""."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=0.6)
    return f'; did you mean "{spellings[nearest[0]]}"?' if nearest else ""
