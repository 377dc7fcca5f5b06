"""Calls a built module's C interface through ctypes."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.problems import Problem
from benchmarks.timing import Call, output_of


def to_c(argument: np.generic | np.ndarray) -> object:
    """Takes a NumPy scalar, or an array of NumPy or CuPy."""
    if isinstance(argument, np.generic):
        return np.ctypeslib.as_ctypes_type(argument.dtype)(argument.item())
    axes = ctypes.c_int64 * argument.ndim

    class View(ctypes.Structure):
        _fields_ = [("data", ctypes.c_void_p), ("shape", axes), ("strides", axes)]

    address = argument.ctypes.data if isinstance(argument, np.ndarray) else argument.data.ptr
    return View(address, axes(*argument.shape), axes(*(stride // argument.itemsize for stride in argument.strides)))


def bind(
    ndtc: Path, target: str, problem: Problem, arguments: Sequence[np.generic | np.ndarray], *options: str
) -> Call:
    """Builds the kernel and converts its arguments once. The caller keeps the arrays alive."""
    library = ctypes.CDLL(output_of(ndtc, "build", problem.source, "--target", target, *options))
    function = getattr(library, f"{problem.source.stem}_{problem.function}")
    message = getattr(library, f"ndt_{problem.source.stem}_error")
    message.restype = ctypes.c_char_p
    result = ctypes.c_float()
    prepared = [to_c(argument) for argument in arguments]
    if problem.output is None:
        prepared.append(ctypes.byref(result))
    if target == "cuda":
        prepared.append(ctypes.c_void_p())  # the default stream, which the peers and the events use too
    c_arguments = tuple(prepared)

    def call() -> float:
        if function(*c_arguments):
            raise RuntimeError(message().decode())
        return result.value

    return call
