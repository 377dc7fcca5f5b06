"""NumPy's files as arguments and results, with NumPy on the other side."""

import io
import random
import re

import numpy as np
import pytest
from driver import KERNELS, TESTS, Write, build, ndtc, refuse, succeed
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.testing import assert_array_equal
from samples import Shape, whole

ECHO = KERNELS / "echo.py"


@pytest.fixture(scope="module", autouse=True)
def built() -> None:
    build(ECHO, "cpu")


def encoded(array: np.ndarray, version: tuple[int, int] | None = None) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def assert_round_trip(write: Write, array: np.ndarray, version: tuple[int, int] | None = None) -> None:
    succeed("run", ECHO, "keep", write("in put.npy", encoded(array, version)), "--save", "x=out put.npy")
    assert_array_equal(np.load("out put.npy"), array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_dtypes(write: Write, dtype: str, byte_order: str) -> None:
    assert_round_trip(write, whole((2, 3, 5), byte_order + dtype))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_versions_and_orders(write: Write, version: int, order: str) -> None:
    assert_round_trip(write, whole((4, 3, 5), ">f4").copy(order), (version, 0))


@pytest.mark.parametrize("shape", [(0, 0, 0), (3, 0, 2), (1, 1, 1)], ids=str)
def test_degenerate_shapes(write: Write, shape: Shape) -> None:
    assert_round_trip(write, whole(shape))


def test_saving_the_result_and_an_array(write: Write) -> None:
    succeed("run", ECHO, "copy", [1, 2], "zeros(2)", "--save", "result=count.npy", "--save", "out=out.npy")
    assert_array_equal(np.load("count.npy"), np.array(2), strict=True)
    assert_array_equal(np.load("out.npy"), np.array([1.0, 2.0]), strict=True)


@pytest.mark.parametrize(("saved", "cause"), [("absent=a.npy", "absent"), ("out=no/folder.npy", "no/folder.npy")])
def test_a_save_that_cannot_be_done(write: Write, saved: str, cause: str) -> None:
    assert cause in refuse("run", ECHO, "copy", [1], [1], "--save", saved)


GOOD = encoded(np.zeros((2, 3), "f4"))
BAD = {
    "empty": (b"", "not a .npy"),
    "text": (b"1.0, 2.0, 3.0\n4.0, 5.0, 6.0\n", "not a .npy"),
    "archive": (b"PK\x03\x04" + bytes(60), "npz"),
    "future version": (GOOD[:6] + b"\x09" + GOOD[7:], "version 9"),
    "cut in the header": (GOOD[:40], "truncated"),
    "cut in the data": (GOOD[:-1], "truncated"),
    "negative length": (GOOD.replace(b"(2, 3)", b"(2,-3)"), "shape"),
    "overflowing shape": (GOOD.replace(b"(2, 3), }" + b" " * 20, b"(4294967296,4294967296), }   "), "too large"),
    "complex": (encoded(np.zeros((2, 3), "c32")), "c32"),
    "objects": (encoded(np.zeros((2, 3), object)), "dtype"),
    "structured": (encoded(np.zeros((2, 3), "f4,f4")), "structured"),
    "other dtype": (encoded(np.zeros((2, 3), "f8")), "f32.*f64|f64.*f32"),
    "other rank": (encoded(np.zeros(6, "f4")), "rank|dimension|axes"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_file(write: Write, name: str) -> None:
    content, cause = BAD[name]
    assert re.search(cause, refuse("run", ECHO, "single", write("bad.npy", content)))


def test_a_mutated_header_is_read_or_refused(write: Write) -> None:
    rng = random.Random(0)
    for _ in range(40):
        content = bytearray(GOOD)
        content[rng.randrange(6, 72)] = rng.choice(b"\0\xff(){}',:9 -")
        done = ndtc("run", ECHO, "single", write("mutant.npy", bytes(content)))
        assert (done.returncode, bool(done.stderr)) in [(0, False), (1, True)], content


STRUCTS = TESTS / "cases/language/structs.py"


def test_a_struct_of_one_dtype_is_a_last_axis(write: Write) -> None:
    values = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.save("in.npy", values)
    succeed("run", STRUCTS, "reverse_f", "in.npy", "--save", "v=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), values[::-1])
    for wrong in [values.T, values.astype(float), values[0, 0]]:
        np.save("in.npy", wrong)
        assert "float32 with a last axis of 2" in refuse("run", STRUCTS, "reverse_f", "in.npy")
    assert "'v' takes a tuple of 2 fields, not (1, 2, 3)" in refuse("run", STRUCTS, "reverse_f", "[(1,2,3)]")


PARTICLE = [("position", "f4"), ("speed", "f4"), ("steps", "i4")]


@pytest.mark.parametrize(
    "dtype",
    [
        PARTICLE,
        [("position", ">f4"), ("speed", "<f4"), ("steps", ">i4")],
        [("motion", "f4", 2), ("rest", [("count", "i4")])],
        {"names": ["position", "speed", "steps"], "formats": ["f4", "f4", "i4"], "offsets": [1, 8, 15], "itemsize": 21},
    ],
)
def test_a_structured_array(write: Write, dtype: object) -> None:
    np.save("in.npy", unstructured_to_structured(np.arange(6).reshape(2, 3), np.dtype(dtype)))
    succeed("run", STRUCTS, "advance", "in.npy", 2, "--save", "ps=out.npy")
    assert_array_equal(np.load("out.npy"), np.array([(2, 1, 3), (11, 4, 6)], PARTICLE), strict=True)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        (PARTICLE[:2], "no field for 'steps'"),
        ([*PARTICLE, ("more", "u1")], "no field for its 'more'"),
        ([PARTICLE[1], PARTICLE[0], PARTICLE[2]], "'speed' stands where"),
        ("f4,f8,i4", "'f1' is f64"),
        ("f4,f4,S4", "not all numbers"),
        ("f4", "needs a structured array"),
    ],
)
def test_a_structured_array_that_does_not_fit(write: Write, dtype: object, cause: str) -> None:
    assert cause in refuse("run", STRUCTS, "advance", write("in.npy", encoded(np.zeros(2, dtype))), 1)
