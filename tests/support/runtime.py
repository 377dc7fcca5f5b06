"""libndt and libndtc through ctypes, from the build that holds ndtc."""

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int16,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path

import numpy as np

# In the order of ndt_dtype. NumPy has no bf16, so its elements are held as their bits.
NAMES = ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"]
STORAGE = dict(zip(NAMES, map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 u2 f4 f8".split()), strict=True))
STRUCT = 255
DEVICES = ["cpu", "cuda"]
ARGUMENT, KERNEL, MODULE, DEVICE, MEMORY, FILE, COMPILE = range(1, 8)
NONE = -(2**63)


class View(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("device", c_int),
        ("read_only", c_bool),
        ("rank", c_int),
        ("shape", c_int64 * 16),
        ("strides", c_int64 * 16),
    )


class Memory(Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_size_t), ("device", c_int), ("read_only", c_bool), ("gpu", c_int16))


class Dims(Structure):
    _fields_ = (("count", c_int), ("items", POINTER(c_int64)))


class Operand(Structure):
    _fields_ = (("kind", c_int), ("array", c_void_p), ("integer", c_int64), ("real", c_double))


class Subscript(Structure):
    _fields_ = (("kind", c_int), ("start", c_int64), ("stop", c_int64), ("step", c_int64))


class Target(Structure):
    _fields_ = (("dtype", c_int), ("device", c_int), ("stream", c_void_p))


class OpInfo(Structure):
    _fields_ = (("name", c_char_p), ("inputs", c_int), ("options", c_int), ("outputs", c_int))


class NdtError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@functools.cache
def library() -> ctypes.CDLL:
    """libndtc, through which libndt's names are found too."""
    build = Path(os.environ.get("NDTC", Path(__file__).resolve().parents[2] / "build/ndtc")).absolute().parent
    ctypes.CDLL(str(build / "runtime/libndt.so.0"))
    loaded = ctypes.CDLL(str(build / "transpiler/libndtc.so.0"))
    loaded.ndt_error_message.restype = c_char_p
    loaded.ndt_array_describe.restype = POINTER(View)
    loaded.ndt_buffer_describe.restype = POINTER(Memory)
    loaded.ndt_op_describe.restype = POINTER(OpInfo)
    loaded.ndt_array_buffer.restype = c_void_p
    loaded.ndt_array_offset.restype = c_int64
    loaded.ndt_array_is_contiguous.restype = c_bool
    loaded.ndtc_init()
    return loaded


def check(status: int) -> None:
    if status:
        raise NdtError(status, library().ndt_error_message().decode())


def call(name: str, *args: object) -> None:
    check(getattr(library(), name)(*(c_int64(arg) if type(arg) is int else arg for arg in args)))


def make(name: str, *args: object) -> c_void_p:
    """Calls a function that gives a handle through its last parameter."""
    handle = c_void_p()
    call(name, *args, byref(handle))
    return handle


def dims(items: Sequence[int] | None) -> Dims:
    return Dims(-1) if items is None else Dims(len(items), (c_int64 * len(items))(*items))


def target(dtype: str, device: str, stream: c_void_p | None = None) -> Target:
    return Target(NAMES.index(dtype), DEVICES.index(device), stream)


def name_of(dtype: np.dtype) -> str:
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize * 8}"


def subscript(item: object) -> Subscript:
    if isinstance(item, slice):
        return Subscript(1, *(NONE if part is None else part for part in (item.start, item.stop, item.step)))
    return Subscript(2) if item is None else Subscript(3) if item is ... else Subscript(0, item)


class Array:
    def __init__(self, function: str, *args: object) -> None:
        """The array that ndt_array_FUNCTION makes."""
        self.handle, self.release = c_void_p(), library().ndt_array_release
        self.owners = [owner for arg in args if isinstance(arg, Array) for owner in arg.owners]
        if function:
            self.handle = make(f"ndt_array_{function}", *args)

    def __del__(self) -> None:
        self.release(self.handle)

    @property
    def _as_parameter_(self) -> c_void_p:
        return self.handle

    @property
    def view(self) -> View:
        return library().ndt_array_describe(self).contents

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.view.shape[: self.view.rank])

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self.view.strides[: self.view.rank])

    @property
    def dtype(self) -> str:
        return NAMES[self.view.dtype]

    @property
    def device(self) -> str:
        return DEVICES[self.view.device]

    @property
    def buffer(self) -> c_void_p:
        return c_void_p(library().ndt_array_buffer(self))

    def __getitem__(self, index: object) -> "Array":
        items = index if isinstance(index, tuple) else (index,)
        return Array("index", self, (Subscript * len(items))(*map(subscript, items)), len(items))

    def __setitem__(self, index: object, value: object) -> None:
        call("ndt_array_assign", self[index], operand(value), None)

    @property
    def T(self) -> "Array":
        return Array("permute", self, dims(None))

    def numpy(self) -> np.ndarray:
        """The same view of a copy of the whole buffer, so that no op of ours has a hand in reading it."""
        size, storage = library().ndt_buffer_describe(self.buffer).contents.bytes, STORAGE[self.dtype]
        memory = np.empty(size, np.uint8)
        wrap(memory)[...] = Array("create", self.buffer, NAMES.index("u8"), dims([size]), None, 0)
        if 0 in self.shape:
            return np.empty(self.shape, storage)
        steps = [step * storage.itemsize for step in self.strides]
        return np.ndarray(self.shape, storage, memory, library().ndt_array_offset(self) * storage.itemsize, steps)


def wrap_address(
    owner: object, address: int, dtype: str, device: str, shape: Sequence[int], strides: Sequence[int]
) -> Array:
    view = View(address, NAMES.index(dtype), DEVICES.index(device), False, len(shape), tuple(shape), tuple(strides))
    array = Array("wrap", byref(view), None, None)
    array.owners = [owner]
    return array


def wrap(values: np.ndarray, dtype: str | None = None) -> Array:
    strides = [step // values.itemsize for step in values.strides]
    return wrap_address(values, values.ctypes.data, dtype or name_of(values.dtype), "cpu", values.shape, strides)


def upload(values: np.ndarray, device: str, dtype: str | None = None) -> Array:
    """A packed copy."""
    packed = wrap(np.array(values, order="C"), dtype)
    return packed if device == "cpu" else Array("convert", packed, target(packed.dtype, device))


def operand(value: object) -> Operand:
    if isinstance(value, Array):
        return Operand(0, value.handle)
    if isinstance(value, float):
        return Operand(4, real=value)
    return Operand(1 if isinstance(value, bool) else 2 if value < 2**63 else 3, integer=c_uint64(value).value)


def operands(values: Sequence[object]) -> ctypes.Array:
    return (Operand * len(values))(*map(operand, values))


class Op:
    def __init__(self, name: str, module: c_void_p | None = None) -> None:
        self.handle = (
            make("ndt_module_find_op", module, name.encode()) if module else make("ndt_op_find", name.encode())
        )
        self.outputs = library().ndt_op_describe(self.handle).contents.outputs

    def __call__(self, *inputs: object, out: object = None, stream: c_void_p | None = None) -> object:
        return self.run("ndt_op_call", inputs, (), out, stream)

    def reduce(
        self, *inputs: object, axes: Sequence[int] | None = None, keeps: bool = False, out: object = None
    ) -> object:
        return self.run("ndt_op_reduce", inputs, (dims(axes), keeps), out, None)

    def scan(self, *inputs: object, axis: int = 0, initial: bool = False, out: object = None) -> object:
        return self.run("ndt_op_scan", inputs, (axis, initial), out, None)

    def run(self, function: str, inputs: Sequence[object], how: tuple, out: object, stream: c_void_p | None) -> object:
        given = out if isinstance(out, tuple) else (out,) * self.outputs
        handles = (c_void_p * len(given))(*(array and array.handle for array in given))
        call(function, self.handle, operands(inputs), len(inputs), *how, handles, len(given), stream)
        results = tuple(array or Array("") for array in given)
        for array, handle in zip(results, handles, strict=True):
            array.handle = c_void_p(handle)
        return results if len(results) > 1 else results[0]


class MatmulOptions(Structure):
    _fields_ = (
        ("alpha", Operand),
        ("beta", Operand),
        ("tf32", c_bool),
        ("epilogue", c_void_p),
        ("args", POINTER(Operand)),
        ("arg_count", c_int),
    )


class ConvOptions(Structure):
    _fields_ = (
        *((name, c_int64 * 2) for name in ("stride", "padding", "dilation")),
        ("groups", c_int64),
        ("channels_last", c_bool),
        ("tf32", c_bool),
    )


class AttentionOptions(Structure):
    _fields_ = (("causal", c_bool), ("scale", Operand), ("key_length", Operand))


def product(name: str, arrays: Sequence[Array | None], options: Structure, out: Array | None) -> Array:
    result = out or Array("")
    call(f"ndt_{name}", *arrays, byref(options), byref(result.handle), None)
    return result


def matmul(
    a: Array,
    b: Array,
    alpha: float = 1,
    beta: float = 0,
    epilogue: Op | None = None,
    args: Sequence[object] = (),
    tf32: bool = False,
    out: Array | None = None,
) -> Array:
    options = MatmulOptions(
        operand(alpha), operand(beta), tf32, epilogue and epilogue.handle, operands(args), len(args)
    )
    return product("matmul", (a, b), options, out)


def conv2d(x: Array, weight: Array, bias: Array | None = None, out: Array | None = None, **options: object) -> Array:
    return product("conv2d", (x, weight, bias), ConvOptions(**options), out)


def attention(q: Array, k: Array, v: Array, causal: bool = False, out: Array | None = None, **numbers: object) -> Array:
    options = AttentionOptions(causal, **{name: operand(value) for name, value in numbers.items()})
    return product("attention", (q, k, v), options, out)


def load_file(path: Path, device: str = "cpu", flags: int = 0) -> c_void_p:
    return make("ndtc_load_file", bytes(path), DEVICES.index(device), flags, None)


def load_string(source: str, device: str = "cpu", flags: int = 0, name: str = "text") -> c_void_p:
    return make("ndtc_load_string", name.encode(), source.encode(), DEVICES.index(device), flags, None)
