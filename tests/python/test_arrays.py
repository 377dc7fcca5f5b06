"""Array, Buffer, dtypes and the functions that make arrays."""

import array
import copy
import pickle

import ndt
import numpy as np
import pytest
from ndt import Array, Buffer, BufferCuda
from strategies import DTYPES, assert_same


def test_attributes_and_text():
    a = Array.arange(4, "d")
    assert repr(a) == "Array([0.0, 1.0, 2.0, 3.0], shape=(4,), strides=(1,), offset=0)"
    b = Array(Buffer(array.array("i", range(24))), (2, 3, 2), (12, -4, 2), 9)
    assert b.to_python() == np.arange(24).reshape(2, 3, 4)[:, ::-1, 1::2].tolist()
    assert (b.ndim, b.size, b.dtype, b.device, b.is_contiguous, b.offset) == (3, 12, ndt.i32, "cpu", False, 9)
    assert (b.T.strides, b.mT.shape, b.transpose(1, 0, 2).shape) == ((2, -4, 12), (2, 2, 3), (3, 2, 2))
    assert repr(ndt.asarray(np.arange(2000))).startswith("Array([0, 1, 2, ..., 1997, 1998, 1999], shape=(2000,)")
    assert f"{a[3]:.2f} {int(a[2])} {float(a[1])} {len(b)} {[row.item() for row in a[:2]]}" == "3.00 2 1.0 2 [0.0, 1.0]"


@pytest.mark.parametrize("name", ["shape", "strides", "offset"])
def test_the_layout_is_read_only(name):
    a = ndt.zeros(2)
    with pytest.raises(AttributeError, match="as_strided"):
        setattr(a, name, getattr(a, name))


@pytest.mark.parametrize(
    "layout",
    [
        ((7,), (1,), 0),
        ((6,), (1,), 1),
        ((2,), (-1,), 0),
        ((2, 3), (1,), 0),
        ((-1,), (1,), 0),
        ((2,), (2**62,), 0),
        ((2**70,), (0,), 0),
        ((1,) * 17, None, 0),
    ],
)
def test_no_layout_leaves_its_buffer(layout):
    with pytest.raises(ValueError):
        Array(Buffer.empty(6, "f"), *layout)
    with pytest.raises(ValueError):
        ndt.as_strided(ndt.zeros(6), layout[0], layout[1] or layout[0], layout[2])


@pytest.mark.parametrize(
    "data",
    [
        3,
        2.5,
        True,
        [],
        [[], []],
        [[1, 2], [3, 4]],
        (1, 2.5),
        [True, 2],
        [2**63],
        range(3),
        [np.float32(1), np.float32(2)],
        [np.ones(2, "u1")] * 2,
        [np.ones((0, 3), "u1")] * 2,
    ],
)
def test_nested_data_is_read_as_numpy_reads_it(target, data):
    assert_same(ndt.asarray(data, device=target), np.asarray(data))


@pytest.mark.parametrize("data", [[[1, 2], [3]], [1, [2]], [[1], 2], [[], [1]], [[[1]], [1]], [[], 1], [[[]], [[1]]]])
def test_jagged_data(data):
    with pytest.raises(ValueError, match="Jagged"):
        Array.from_iterable(data, "i")


def test_other_refused_data():
    endless = []
    endless.append(endless)
    for data, kind in (
        (["1"], TypeError),
        ([None], TypeError),
        (endless, ValueError),
        ([2**64], OverflowError),
        ([object()], TypeError),
    ):
        with pytest.raises(kind):
            ndt.asarray(data)
    assert Array.from_iterable((iter([i, -i]) for i in range(2)), "b").to_python() == [[0, 0], [1, -1]]


@pytest.mark.parametrize("name", DTYPES)
def test_every_spelling_of_a_dtype(name):
    theirs, dtype = np.dtype(name), getattr(ndt, name)
    for spelling in (dtype, name, theirs, theirs.type, theirs.char, dtype.__name__ if theirs.itemsize > 1 else name):
        assert ndt.empty(0, dtype=spelling).dtype is dtype
    assert np.dtype(dtype) == theirs
    assert pickle.loads(pickle.dumps(dtype)) is dtype


def test_calling_a_dtype_converts():
    assert ndt.bool(2) is True
    assert (ndt.u8(300), ndt.i8(200), ndt.i32(-2.9), ndt.u8(1e9), ndt.i64(float("nan"))) == (44, -56, -2, 255, 0)
    assert (ndt.f32(0.1), ndt.f16(1e9), ndt.bf16(257)) == (float(np.float32(0.1)), np.inf, 256)


def test_refused_dtypes_and_devices():
    for dtype in ("complex256", "real", "", 4, object, np.dtype(">f4"), "f\0"):
        with pytest.raises(TypeError, match="not a dtype"):
            ndt.zeros(1, dtype=dtype)
    with pytest.raises(ValueError, match="'cpu', 'cuda' or 'gpu'"):
        ndt.zeros(1, device="tpu")
    with pytest.raises(MemoryError):
        ndt.empty(2**45)


@pytest.mark.parametrize(
    "make",
    [
        lambda xp, on: xp.zeros((2, 3), **on),
        lambda xp, on: xp.ones(3, dtype="int32", **on),
        lambda xp, on: xp.full((2,), 2.5, **on),
        lambda xp, on: xp.full_like(xp.zeros(2, dtype="int32", **on), 7),
        lambda xp, on: xp.arange(5, **on),
        lambda xp, on: xp.arange(2, -1, -0.5, **on),
        lambda xp, on: xp.eye(2, 3, k=1, **on),
        lambda xp, on: xp.astype(xp.asarray([1, 2], dtype="int8", **on), "int32"),
        lambda xp, on: xp.concat([xp.ones((1, 2), **on), xp.zeros((2, 2), **on)]),
        lambda xp, on: xp.concat([xp.ones((1, 2), **on), xp.zeros(1, **on)], axis=None),
        lambda xp, on: xp.take(xp.eye(3, **on), [2, -3], axis=1),
        lambda xp, on: xp.take(xp.eye(2, **on), [3, 1]),
        lambda xp, on: xp.flip(xp.eye(2, 3, **on), axis=1),
        lambda xp, on: xp.matrix_transpose(xp.eye(2, 3, **on)),
    ],
)
def test_making(target, make):
    made = make(ndt, {"device": target})
    assert made.device == target
    assert_same(made, make(np, {}))


def test_making_without_a_peer(target):
    a = ndt.uniform(1000, seed=1, device=target)
    assert a.to_python() == ndt.uniform(1000, seed=1).to_python() != ndt.uniform(1000, seed=2).to_python()
    assert abs(np.std(ndt.normal(4000, seed=1, device=target).to_python()) - 1) < 0.05
    out = ndt.empty((2, 2), device=target)
    assert ndt.broadcast_axes(ndt.asarray([1.0, 2.0], device=target), (2, 2), 1, out=out) is out
    assert out.to_python() == [[1, 1], [2, 2]]
    with pytest.raises(IndexError, match="index 1000 is out of bounds"):
        a.take([1000]).to_python()
    with pytest.raises(ndt.AxisError):
        a.flip(1)


def test_when_asarray_copies():
    x = np.arange(4.0)
    a = ndt.asarray(x)
    assert ndt.asarray(a) is a is a.to("cpu") is a.astype("d", copy=False)
    assert np.shares_memory(a, x)
    assert not np.shares_memory(ndt.asarray(x, copy=True), x)
    assert not np.shares_memory(a.reshape(2, 2, copy=True), x)
    odd = [x.astype(">f8"), np.zeros(4, "u1,f8")["f1"]]
    for each in odd:
        assert_same(ndt.asarray(each), each.astype("f8"))
    for refused in ([1], *odd):
        with pytest.raises((ValueError, TypeError)):
            ndt.asarray(refused, copy=False)
    with pytest.raises(ValueError, match="copy"):
        a.reshape(2, 2).T.reshape(4, copy=False)


@pytest.mark.parametrize("dtype", ["f64", "bf16", "bool"])
def test_pickle_and_copy(target, dtype):
    a = ndt.asarray([[0, 1], [1, 1]], dtype=dtype, device=target)[1:]
    for other in (pickle.loads(pickle.dumps(a)), copy.copy(a), copy.deepcopy(a)):
        assert (other.to_python(), other.dtype, other.device) == ([[1, 1]], a.dtype, target)
        assert other.data is not a.data


def test_buffer():
    elements = array.array("i", [1, 2, 3])
    buffer = Buffer(elements)
    assert buffer.data is elements
    assert (buffer.address, buffer.typecode, buffer.num_bytes, buffer.size) == (elements.buffer_info()[0], "i", 12, 3)
    a = Array(buffer, (2,), (1,), 1)
    a[0] = 7
    assert a[::-1].data is buffer
    assert elements[1] == 7
    with pytest.raises(BufferError):
        elements.append(4)
    assert Buffer.from_iterable(range(2), "d").data == array.array("d", [0, 1])
    assert list(ndt.asarray([4, 5]).data.data) == [4, 5]
    assert Array.from_iterable([[1], [2]], "i").data.data == array.array("i", [1, 2])
    assert Array(Buffer(elements), (3,)).data.data is elements
    assert list(Buffer.from_iterable([], "i").data) == []
    for refused in (lambda: Buffer(b"abc", "h"), lambda: Buffer(np.ones(4)[::2]), lambda: Buffer.empty(-1, "f")):
        with pytest.raises(ValueError):
            refused()


def test_buffer_on_each_device(target):
    kind = Buffer if target == "cpu" else BufferCuda
    buffer = kind.from_iterable([1.5, 2.5], "f")
    assert type(buffer) is kind
    assert (buffer.device, list(buffer.data), kind.empty(5, "h").num_bytes) == (target, [1.5, 2.5], 10)
    buffer.copy_from_host(array.array("f", [3, 4]))
    assert buffer.copy_to_host() == array.array("f", [3, 4])
    with pytest.raises(ValueError, match="size mismatch"):
        buffer.copy_from_host(array.array("f", [1]))


@pytest.mark.skipif(ndt.has_gpu(), reason="there is a GPU")
def test_asking_for_a_missing_gpu():
    ndt.synchronize()
    with pytest.raises(RuntimeError, match="no CUDA GPU is available"):
        ndt.zeros(1, device="gpu")
