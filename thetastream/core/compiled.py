"""How the row kernels are compiled: on import, cached on disk, and without holding the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from thetastream.core import losses
from thetastream.core.rule import Rule, rate_at

Function = TypeVar("Function", bound=Callable[..., Any])

FLOAT, INT, BOOL = numba.float64, numba.int64, numba.boolean
VECTOR, MATRIX, CUBE = FLOAT[::1], FLOAT[:, ::1], FLOAT[:, :, ::1]
INTS, PAIRS = INT[::1], INT[:, ::1]
# Users' arrays, and those that view Redis's bytes, may be read-only.
IN_VECTOR, IN_MATRIX = VECTOR.copy(readonly=True), MATRIX.copy(readonly=True)
IN_BYTES = numba.uint8[::1].copy(readonly=True)
GOAL, RULE = numba.typeof(losses.Goal()), numba.typeof(Rule(1.0))

# Formulas that NumPy code and the kernels share.
for formula in (
    rate_at,
    losses.response,
    losses.value,
    losses.slope,
    losses.steepest_curvature,
    losses.followed_delta,
    losses.shrink,
):
    register_jitable(error_model="numpy", forceinline=True)(formula)


def kernel(*argument_types: Any, inline: bool = False) -> Callable[[Function], Function]:
    """Sums may be reordered so that they vectorise, in the same way for every row."""
    compile_ = numba.njit(
        argument_types or None,
        forceinline=inline,
        _nrt=not inline,  # a helper allocates nothing, so it need not count references
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract"},
    )
    return cast(Callable[[Function], Function], compile_)
