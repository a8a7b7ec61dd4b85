"""LAPACK's routines, called without the GIL.

SciPy's own wrappers hold it, for seconds on a wide model, and so stall every other thread.
"""

import ctypes
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

from thetastream.core.examples import Array

_FEW_CELLS = 20_000  # done in less time than it would take to get the GIL back


def call(name: str, *arguments: Array | int | bytes) -> int:
    """Arrays are in Fortran's order, and may be overwritten. Returns the routine's `info`."""
    info, cells, references = ctypes.c_int(), 0, []
    for each in arguments:
        if isinstance(each, np.ndarray):
            cells += each.size
            references.append(ctypes.c_void_p(each.__array_interface__["data"][0]))
        else:
            references.append(_reference(each))
    _routine(name, cells < _FEW_CELLS)(*references, ctypes.byref(info))
    return info.value


def to_read(matrix: Array) -> Array:
    return np.asfortranarray(matrix, float)


def to_overwrite(matrix: Array) -> Array:
    return np.array(matrix, float, order="F")


@lru_cache(maxsize=4096)
def _reference(constant: int | bytes) -> Any:
    return constant if isinstance(constant, bytes) else ctypes.byref(ctypes.c_int(constant))


@cache
def _routine(name: str, keeps_gil: bool) -> Any:
    routine = LowLevelCallable.from_cython(cython_lapack, name)
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    kind = ctypes.PYFUNCTYPE if keeps_gil else ctypes.CFUNCTYPE
    return kind(None)(address(routine.function, routine.signature.encode()))
