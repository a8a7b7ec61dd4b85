"""LAPACK's routines, called without the GIL.

SciPy's own wrappers hold it, for seconds on a wide model, and so stall every other thread.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

from thetastream.core.examples import Array


def call(name: str, *arguments: Array | int | bytes) -> int:
    """Arrays are in Fortran's order, and may be overwritten. Returns the routine's `info`."""
    info = ctypes.c_int()
    _routine(name)(*map(_reference, arguments), ctypes.byref(info))
    return info.value


def to_read(matrix: Array) -> Array:
    return np.asfortranarray(matrix, float)


def to_overwrite(matrix: Array) -> Array:
    return np.array(matrix, float, order="F")


def _reference(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    return argument if isinstance(argument, bytes) else ctypes.byref(ctypes.c_int(argument))


@cache
def _routine(name: str) -> Any:
    routine = LowLevelCallable.from_cython(cython_lapack, name)
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.CFUNCTYPE(None)(address(routine.function, routine.signature.encode()))
