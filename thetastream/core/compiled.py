"""How the row kernels are compiled: on first use, cached on disk, and without holding the GIL.

Numba is slow to load, so a kernel's argument types are given by example.
"""

import hashlib
import inspect
import threading
from collections.abc import Callable, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

FLOAT, INT, BOOL = 0.0, 0, False
VECTOR, MATRIX, CUBE = (np.zeros([2] * axes) for axes in (1, 2, 3))
INTS, PAIRS = VECTOR.astype(np.int64), MATRIX.astype(np.int64)
# Users' arrays, and those that view Redis's bytes, may be read-only.
IN_BYTES, IN_VECTOR = np.frombuffer(bytes(32), np.uint8), np.frombuffer(bytes(32))
IN_MATRIX = IN_VECTOR.reshape(2, 2)

# Sums may be reordered so that they vectorise, in the same way for every row.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_COMPILING = threading.Lock()
_new_helpers: list[Callable[..., Any]] = []
_kernels: list[Callable[[], Any]] = []


def inlined(helper: Function) -> Function:
    """A plain function that kernels may call too. There it allocates nothing."""
    _new_helpers.append(helper)
    return helper


def kernel(*examples: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        compiled = cache(lambda: _compile(function, examples))
        _kernels.append(compiled)
        return cast(Function, wraps(function)(lambda *arguments: compiled()(*arguments)))

    return decorate


def compile_kernels() -> None:
    """All that have been imported, so that no user waits for one later."""
    for compiled in _kernels:
        compiled()


def _compile(function: Callable[..., Any], examples: Sequence[Any]) -> Any:
    import numba.extending

    with _COMPILING:
        while _new_helpers:
            register = numba.extending.register_jitable(forceinline=True, _nrt=False, **_OPTIONS)
            register(_new_helpers.pop())
        # The cache is named after the function, and would miss a change in a helper's file.
        function.__qualname__ = f"{function.__name__}_{_digest(Path(inspect.getfile(function)))}"
        signature = tuple(map(numba.typeof, examples))
        try:
            return numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(function)
        except (RuntimeError, OSError):  # no folder can take the cache
            return numba.njit(signature, nogil=True, **_OPTIONS)(function)


@cache
def _digest(home: Path) -> str:
    """Of all the source that a kernel may be made from: its own file, and the core."""
    files = [home, *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]
