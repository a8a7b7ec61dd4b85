"""Prints the speed table."""

import gc

from benchmarks import backlog
from benchmarks.harness import print_table

# As the worker's process does; the peers run in this process too, and gain alike.
gc.freeze()
gc.set_threshold(200_000, 50, 50)

print_table(
    ["Work", "thetastream", "Beside", "Ratio", "Target", ""],
    (comparison.cells() for comparison in backlog.run()),
)
