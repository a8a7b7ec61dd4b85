"""Prints the peak RSS that reading a large input adds. Linux only. Linux only.

python -m tests.support.large_inputs MEGABYTES [CASE …]
"""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np

from thetastream.core.compiled import compile_kernels
from thetastream.ingest.wire.entries import Entries
from thetastream.model.state import Model
from thetastream.store.reader import page_of
from thetastream.store.resp import to_resp


def listed(item, size):
    """Items with commas between, of about this many bytes. `%d` in one stands for its number."""
    if b"%" not in item:
        return b",".join([item] * (size // (len(item) + 1)))
    return b",".join(item % i for i in range(size // (len(item % 999_999) + 1)))


def as_json(item, size):
    return [b"_json", b"[%b]" % listed(item, size)]


def as_block(names, cell, size, *more):
    cells = np.full(size // 8 // len(names) * len(names), cell)
    return [b"_columns", json.dumps(names).encode(), b"_block", cells.tobytes(), *more]


def with_text(size):
    count = size // 38
    text = b'{"id":[%b]}' % b",".join(b'"r%06d"' % i for i in range(count))
    codes = np.arange(count, dtype="<i4").tobytes()
    return as_block(["x", "y", "id"], 1.0, 24 * count, b"_text", text, b"_codes", codes)


GOOD = b'{"x":%d,"y":2.5}'
CASES = {
    "block of NaNs": lambda size: [as_block(["x", "y"], np.nan, size)],
    "block with no target": lambda size: [as_block(["x"], 1.0, size)],
    "good block": lambda size: [as_block(["x", "y"], 1.0, size)],
    "block with text": lambda size: [with_text(size)],
    "empty objects": lambda size: [as_json(b"{}", size)],
    "ones": lambda size: [as_json(b"1", size)],
    "different keys": lambda size: [as_json(b'{"k%d":1}', size)],
    "good JSON": lambda size: [as_json(GOOD, size)],
    "many JSON entries": lambda size: [as_json(GOOD, size // 200)] * 200,
    "many keys": lambda size: [[b"_json", b"{%b}" % listed(b'"k%d":1', size)]],
    "many fields": lambda size: [[b"%d" % i for i in range(size // 26 * 2)]],
    "nested": lambda size: [[b"_json", b'[{"y":1,"x":[%b]}]' % listed(b"[]", size)]],
    "label": lambda size: [[b"_label", b"a", b"_json", b"{%b}" % listed(b'"k%d":1', size)]],
}


def kilobytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def reply_of(entries):
    return to_resp([[b"1-%d" % i, fields] for i, fields in enumerate(entries)])


def read(reply):
    return Model("m").reading(Entries(page_of(reply)).decode())[0].learner.dataset


def in_a_child(action):
    """So that what one case frees does not hide what the next one takes."""
    if not (child := os.fork()):
        action()
        sys.stdout.flush()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def measure(name, size):
    def report():
        read(reply_of([as_json(GOOD, 40_000), as_json(b"{}", 100)]))
        Path("/proc/self/clear_refs").write_text("5")
        idle = kilobytes("VmRSS")
        dataset = read(reply := os.pread(file, os.fstat(file).st_size, 0))
        sizes = {"input_MB": len(reply) / 1e6, "added_MB": (kilobytes("VmHWM") - idle) * 1024 / 1e6}
        counts = {"rows": dataset.rows, "rejected": dataset.refused.count}
        print(json.dumps({"case": name} | sizes | counts))

    file = os.memfd_create(name)
    in_a_child(lambda: os.write(file, reply_of(CASES[name](size))))
    in_a_child(report)
    os.close(file)


if __name__ == "__main__":
    compile_kernels()
    for case in sys.argv[2:] or CASES:
        measure(case, int(float(sys.argv[1]) * 10**6))
