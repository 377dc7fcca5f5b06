"""NumPy's objects mean here what they mean there, or are refused."""

import itertools
import pickle

import ndt
import numpy as np
import pytest
from driver import KERNELS

NUMBERS = [np.bool_, np.int8, np.uint8, np.int32, np.uint32, np.int64, np.float16, np.float32, np.float64]
USES = [ndt.asarray, ndt.sum, lambda x: ndt.add(1, x), lambda x: ndt.asarray(x, copy=True)]


@pytest.mark.parametrize("use", [*USES, ndt.from_dlpack, lambda x: ndt.load(KERNELS / "bound.py").invert(x)])
def test_a_masked_array(use):
    with pytest.raises(TypeError, match="would lose its mask"):
        use(np.ma.array([1, 2, 1e20], mask=[0, 0, 1]))


@pytest.mark.parametrize("use", USES)
def test_dtypes_of_another_package(use):
    others = pytest.importorskip("ml_dtypes")
    ndt.asarray(np.ones(2))
    for name in (name for name in dir(others) if name.startswith(("float", "int", "uint"))):
        with pytest.raises((TypeError, ValueError, BufferError)):
            use(np.ones(64, getattr(others, name)))


@pytest.mark.parametrize("value", [np.datetime64("2020"), np.timedelta64(3, "s"), np.clongdouble(1)])
def test_a_scalar_that_is_no_number_of_ours(value):
    with pytest.raises(TypeError):
        ndt.add(np.ones(8), value)


@pytest.mark.parametrize("name", ["i8", "u8", "float"])
def test_a_name_that_means_another_dtype(name):
    with pytest.raises(TypeError, match=f"to NumPy it is {np.dtype(name)}"):
        ndt.empty(1, dtype=name)


def test_every_name_that_both_take_means_the_same():
    for name in [*np.sctypeDict, *np.typecodes["All"], *(f"{kind}{n}" for kind in "iuf" for n in (1, 2, 4, 8, 16))]:
        try:
            ours, theirs = np.asarray(ndt.empty(0, dtype=name)).dtype, np.dtype(name)
        except (TypeError, BufferError):
            continue
        assert ours == theirs or name == "f16", name  # which to NumPy is long double


def test_a_pickle_that_holds_a_refused_name():
    data = b"cndt\nBuffer\n(c__builtin__\nbytearray\n((I255\nI2\nltRVi8\ntR."
    assert (pickle.loads(data).dtype, pickle.loads(data).size) == (ndt.i8, 2)


def test_scalars_keep_their_dtypes():
    for array, scalar in itertools.product(NUMBERS[1:], NUMBERS):
        kinds = {np.dtype(array).kind, np.dtype(scalar).kind}
        if "f" not in kinds or kinds == {"f"}:
            got = ndt.multiply(np.empty(0, array), scalar(1))
            assert np.asarray(got).dtype == np.promote_types(array, scalar), (array, scalar)
    assert (ndt.asarray(np.uint8([200])) * np.int64(2)).tolist() == [400]
    assert (ndt.asarray(np.float32([1])) + np.float64(1e-10)).tolist() == [1 + 1e-10]
