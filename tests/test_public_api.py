"""What `import thetastream` offers, and what it costs."""

import sys

import pytest

import thetastream
from tests.support.processes import output_of


def test_every_public_name_is_what_it_says():
    assert {"Client", "fit", "ThetastreamError"} <= set(thetastream.__all__)
    for name in thetastream.__all__:
        assert getattr(thetastream, name).__name__ == name


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(thetastream, "Clinet")


def test_one_except_clause_catches_every_error():
    errors = [getattr(thetastream, name) for name in thetastream.__all__ if name.endswith("Error")]
    assert all(issubclass(error, thetastream.ThetastreamError) for error in errors)


@pytest.mark.parametrize(
    ("code", "unneeded"),
    [
        ("import thetastream", {"numpy", "pydantic", "redis"}),
        ("from thetastream import Client", {"numpy", "numba"}),
        ("from thetastream import fit; fit([1, 2], [3, 5])", {"redis", "numba"}),
    ],
)
def test_only_the_libraries_in_use_are_loaded(code, unneeded):
    loaded = output_of(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").split()
    assert not unneeded.intersection(loaded)
