"""Prints the table. Name cases, or how their names start: python -m benchmarks.neighbours cpu"""

import sys

from benchmarks.harness import print_table
from benchmarks.neighbours import delivery, memory, results, row_costs, scans, waits, web, width

CASES = [
    case
    for job in (waits, memory, width, row_costs, scans, web, delivery, results)
    for case in job.CASES
]

if __name__ == "__main__":
    asked, names = tuple(sys.argv[1:]) or ("",), [case.name for case in CASES]
    for start in asked:
        if not any(name.startswith(start) for name in names):
            sys.exit(f"there is no case {start}; choose from {', '.join(names)}")
    lines = (line for case in CASES if case.name.startswith(asked) for line in case.lines())
    print_table(["Case", "Measured", "Wanted", ""], lines)
