"""The compiled scan of a read must agree with Python's own parsers."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thetastream.design.design import Design
from thetastream.design.spec import RowSpec
from thetastream.design.terms import Number
from thetastream.ingest.wire.entries import Entries
from thetastream.schemas.options import Settings
from thetastream.store.reader import page_of
from thetastream.store.resp import to_resp

NUMERALS = st.one_of(
    st.floats(-1e100, 1e100).map(repr),
    st.integers(-(10**35), 10**35).map(str),
    st.from_regex(r"[-+]?[0-9]{0,3}\.?[0-9]{0,30}([eE][-+]?[0-9]{0,3})?", fullmatch=True),
)


def learned(*entries):
    page = page_of(to_resp([[b"1-%d" % i, list(fields)] for i, fields in enumerate(entries)]))
    design = Design(RowSpec.of(Settings()), [Number("x")])
    checked = (design.check(piece.rows)[0] for piece in Entries(page).decode().pieces())
    return [x for rows in checked for x in rows.inputs.ravel().tolist()]


def usable(parse, text):
    try:
        number = float(parse(text))
    except ValueError:
        return []
    return [number] if np.abs(number) <= 1e100 else []


@given(st.lists(NUMERALS, max_size=30))
def test_a_field_is_read_as_python_reads_it(numerals):
    entries = [(b"x", text.encode(), b"y", b"1") for text in numerals]
    assert learned(*entries) == [x for text in numerals for x in usable(float, text)]


@given(st.lists(NUMERALS, max_size=30))
def test_json_is_read_as_python_reads_it(numerals):
    entries = [(b"_json", b'{"y": 1, "x":%b}' % text.encode()) for text in numerals]
    assert learned(*entries) == [x for text in numerals for x in usable(json.loads, text)]
