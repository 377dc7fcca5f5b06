"""DLPack and the buffer protocol on the CPU, and how long shared memory lives."""

import ctypes
import gc
import hashlib
import threading
import weakref

import ndt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import DTYPES, arrays, assert_same, seeded

get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank_and_dtype", ctypes.c_int32 * 2),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Modern:
    """Offers only DLPack. `change` may alter the tensor first."""

    def __init__(self, inner, change=None):
        self.inner, self.change = inner, change

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()

    def __dlpack__(self, **options):
        capsule = self.inner.__dlpack__(**options)
        if self.change:
            self.change(Versioned.from_address(get_pointer(capsule, b"dltensor_versioned")))
        return capsule


class Older(Modern):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


def place(x):
    return x.ctypes.data if x.size else 0, [
        step for step, length in zip(x.strides, x.shape, strict=True) if length > 1 and x.size
    ]


@seeded
@given(
    st.sampled_from(DTYPES).flatmap(arrays),
    st.booleans(),
    st.sampled_from([Modern, Older]),
    st.sampled_from([Modern, Older, memoryview]),
)
def test_round_trips_copy_nothing(x, is_writable, way_in, way_out):
    x.flags.writeable = is_writable
    if not is_writable and Older in (way_in, way_out):
        with pytest.raises(BufferError):
            np.from_dlpack(Older(ndt.from_dlpack(way_in(x))))
        return
    for a in (ndt.from_dlpack(way_in(x)), ndt.asarray(x)):
        assert_same(a, x)
        assert a.is_read_only != is_writable
        back = np.asarray(memoryview(a)) if way_out is memoryview else np.from_dlpack(way_out(a))
        assert (back.dtype, back.shape, place(back)) == (x.dtype, x.shape, place(x))
        assert way_out is Older or back.flags.writeable == is_writable


def test_byte_offset_and_any_stride_on_an_axis_of_one():
    def change(tensor):
        tensor.data -= 64
        tensor.byte_offset += 64
        tensor.strides[0] = -(2**62) + 3

    x = np.arange(3.0).reshape(1, 3)
    a = ndt.from_dlpack(Modern(x, change))
    assert_same(a, x)
    assert_same(a.T[::-1].T - 1, x[:, ::-1] - 1)
    assert np.asarray(a).tolist() == x.tolist()


def test_a_negative_stride_that_was_divided_as_unsigned():
    def change(tensor):
        tensor.strides[0] = (2**64 - 8) // 8

    assert ndt.from_dlpack(Modern(np.arange(3.0)[::-1], change)).to_python() == [2, 1, 0]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.version.__setitem__(0, 2),
        lambda t: t.device.__setitem__(0, 10),
        lambda t: t.shape.__setitem__(0, -1),
        lambda t: setattr(t, "byte_offset", 1),
    ],
)
def test_a_refused_tensor_goes_back_to_its_owner(change):
    x = np.arange(3.0)
    alive = weakref.ref(x)
    with pytest.raises(BufferError):
        ndt.from_dlpack(Modern(x, change))
    del x
    assert alive() is None


def test_the_options_of_dlpack():
    a = ndt.asarray([1.0, 2.0])
    assert a.__dlpack_device__() == (1, 0)
    assert '"dltensor"' in repr(a.__dlpack__()) + repr(a.__dlpack__(max_version=(0, 8)))
    for is_copy in (False, True):
        capsule = a.__dlpack__(max_version=(1, 3), dl_device=(1, 0), copy=is_copy)
        tensor = Versioned.from_address(get_pointer(capsule, b"dltensor_versioned"))
        assert (tensor.version[0], tensor.flags, tensor.data == a.data.address) == (1, 2 * is_copy, not is_copy)
        assert ndt.from_dlpack(capsule).to_python() == [1, 2]
        with pytest.raises(ValueError, match="used already"):
            ndt.from_dlpack(capsule)
    for options, kind in (
        ({"stream": 1}, ValueError),
        ({"dl_device": (10, 0)}, BufferError),
        ({"dl_device": (2, 0), "copy": False}, BufferError),
        ({"max_version": 1}, TypeError),
    ):
        with pytest.raises(kind):
            a.__dlpack__(**options)
    with pytest.raises(AttributeError, match="list has no __dlpack__"):
        ndt.from_dlpack([1])


def test_the_buffer_protocol_refuses_what_it_cannot_describe():
    a = ndt.asarray([[1, 2], [3, 4]], dtype="uint8")
    assert hashlib.md5(a).digest() == hashlib.md5(b"\1\2\3\4").digest()
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.md5(a.T)
    with pytest.raises(TypeError, match="bf16"):
        np.asarray(ndt.zeros(2, dtype="bf16"))


@pytest.mark.parametrize("way_in", [ndt.asarray, ndt.from_dlpack, lambda x: ndt.Array(ndt.Buffer(x), x.shape)])
@pytest.mark.parametrize("way_out", [np.asarray, np.from_dlpack, lambda a: a.__dlpack__(), lambda a: a.data])
def test_memory_lives_as_long_as_any_view(way_in, way_out):
    x = np.arange(1000.0)
    alive = weakref.ref(x)
    last = [way_out(way_in(x)[::2][1:])]
    del x
    gc.collect()
    assert alive() is not None
    thread = threading.Thread(target=last.clear)
    thread.start()
    thread.join()
    assert alive() is None


def test_our_memory_outlives_our_array():
    views = [way(ndt.asarray(list(range(1000)))[::-1]) for way in (np.asarray, np.from_dlpack)]
    others = [ndt.zeros(1000, dtype="i64") for _ in range(8)]
    assert [view[0] for view in views] == [999, 999]
    assert len(others) == 8
