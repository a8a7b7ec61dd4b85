"""What dates a row: how times are spelt, how they are read, and how a series spaces them."""

from thetastream.design.times.cadence import Cadence
from thetastream.design.times.clocks import Times, clocks_at, spelt, unfolded
from thetastream.design.times.reading import Cells, read_times
from thetastream.design.times.vote import has_day_and_month, spelling_of

__all__ = [
    "Cadence",
    "Cells",
    "Times",
    "clocks_at",
    "has_day_and_month",
    "read_times",
    "spelling_of",
    "spelt",
    "unfolded",
]
