"""Compiles the text of users' loops with parallel Numba, which keeps its builds in __pycache__."""

import inspect
from functools import cache
from importlib import import_module
from types import FunctionType, ModuleType

import numba

from benchmarks.timing import Call


@cache
def twins_of(module: ModuleType, has_array_code: bool = False) -> dict[str, object]:
    """The module's globals, with Numba's in place of ndt's and of each function."""
    names = {**vars(module), "prange": numba.prange, "f32": numba.float32}
    for name, value in vars(module).items():
        function = inspect.unwrap(value)
        if inspect.isfunction(function) and function.__module__ == module.__name__:
            code = function.__code__
            jit = numba.njit(parallel=has_array_code or "prange" in code.co_names, error_model="numpy", cache=True)
            names[name] = jit(FunctionType(code, names, argdefs=function.__defaults__))
    return names


def twin(module: str, function: str) -> Call:
    return twins_of(import_module(module))[function]
