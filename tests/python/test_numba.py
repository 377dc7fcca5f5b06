"""Changing @njit to @kernel: the decorator's options, and Numba's functions as helpers."""

import ndt
import numpy as np
import pytest
from ndt import kernel


def at(x, i):
    return x[i]


def test_the_options_of_load():
    @kernel(check=False)
    def fast(x, i):
        return at(x, i)

    x = np.arange(10.0)
    assert fast(x[:5], 7) == fast.with_options(debug=True)(x[:5], 7) == 7
    for checked in (fast.with_options(check=True), kernel(at), kernel()(at)):
        with pytest.raises(IndexError):
            checked(x[:5], 7)
    assert "NDT_CUDA, // device" in ndt.compile_str(kernel(at, target="cuda"), x, 1)

    @kernel(strict_fp=True)
    def residue(a, b):
        return a * a - b

    a = 1 + 2.0**-30
    assert residue(a, a * a) == 0


def test_numbas_options_are_ignored_and_others_refused():
    options = dict.fromkeys(("parallel", "fastmath", "cache", "nogil", "nopython"), True)
    ignoring = kernel(**options, boundscheck=False, error_model="numpy", inline="always")(at)
    assert ignoring(np.arange(5), 3) == 3
    with pytest.raises(IndexError):
        ignoring(np.arange(5), 5)
    with pytest.raises(TypeError, match="kernel has no option 'forceobj'"):
        kernel(forceobj=True)
    with pytest.raises(TypeError, match="kernel takes no signature"):
        kernel("f8(f8[:], i8)")


def test_numbas_functions_and_kernels_are_helpers():
    numba = pytest.importorskip("numba")
    from numba import prange

    @numba.njit(cache=False)
    def square(x):
        return x * x

    @numba.jit
    def cube(x):
        return square(x) * x

    @kernel(check=False)
    def plus_one(x):
        return x + 1

    def total(x):
        result = 0
        for i in prange(len(x)):
            result += cube(x[i])
        for i in numba.prange(len(x)):
            result += plus_one(i)
        return result

    assert kernel(total)(np.arange(5)) == kernel(numba.njit(total))(np.arange(5)) == 100 + 15
    assert "threads" in ndt.explain(kernel(total), np.arange(5))
    assert not square.signatures
