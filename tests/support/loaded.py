"""Calls a built module on NumPy views through ctypes, guided by its descriptor alone."""

import ctypes
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from driver import KERNELS, build, need_device, want_build

# In the order of ndt_dtype. NumPy has no bf16, so those are passed and returned as their bits.
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "u2", "f4", "f8"]
BF16_CODE = 10
SHORT_NAMES = {"float32": "f32", "float64": "f64", "int32": "i32", "int64": "i64", "uint8": "u8", "uint32": "u32"}
WRITTEN = 1


class ParamInfo(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_uint8) for name in ("kind", "dtype", "rank", "flags")),
        ("fallback", ctypes.c_char_p),
    )


class FunctionInfo(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("family", ctypes.c_char_p),
        ("entry", ctypes.c_void_p),
        ("param_count", ctypes.c_int32),
        ("result_count", ctypes.c_int32),
        ("params", ctypes.POINTER(ParamInfo)),
        ("result_layout", ctypes.c_char_p),
    )


class ModuleInfo(ctypes.Structure):
    _fields_ = (
        ("abi_version", ctypes.c_uint32),
        ("device", ctypes.c_uint32),
        ("name", ctypes.c_char_p),
        ("cpu_features", ctypes.c_char_p),
        ("gpu_arch", ctypes.c_uint32),
        ("function_count", ctypes.c_int32),
        ("functions", ctypes.POINTER(FunctionInfo)),
        ("error", ctypes.CFUNCTYPE(ctypes.c_char_p)),
        ("synchronize", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)),
    )


class KernelError(Exception):
    pass


@functools.cache
def view_type(rank: int) -> type[ctypes.Structure]:
    fields = [("data", ctypes.c_void_p), ("shape", ctypes.c_int64 * rank), ("strides", ctypes.c_int64 * rank)]
    return type(f"Array{rank}", (ctypes.Structure,), {"_fields_": fields})


def owner_of(view: np.ndarray) -> np.ndarray:
    return view.base if isinstance(view.base, np.ndarray) else view


class GpuMirror:
    """Copies whole allocations, so that views keep their strides and their overlap on the device."""

    def __init__(self) -> None:
        self.copies = {}

    def address(self, view: np.ndarray) -> int:
        import cupy

        owner = owner_of(view)
        if id(owner) not in self.copies:
            memory = cupy.cuda.alloc(max(owner.nbytes, 1))
            memory.copy_from_host(owner.ctypes.data, owner.nbytes)
            self.copies[id(owner)] = owner, memory
        return self.copies[id(owner)][1].ptr + view.ctypes.data - owner.ctypes.data

    def copy_back(self) -> None:
        for owner, memory in self.copies.values():
            memory.copy_to_host(owner.ctypes.data, owner.nbytes)


class Module:
    """Its attributes are the exported functions. The first array's dtype picks a generic one's instance."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.info = ModuleInfo.in_dll(self.library, "ndt_module_descriptor")
        self.functions = {item.name.decode(): item for item in self.info.functions[: self.info.function_count]}

    def __getattr__(self, name: str) -> Callable[..., object]:
        return functools.partial(self.call, name)

    def call(self, name: str, *args: object) -> object:
        if name not in self.functions:
            name += "_" + SHORT_NAMES[args[0].dtype.name]
        function, mirror = self.functions[name], GpuMirror()
        params = function.params[: function.param_count + function.result_count]
        passed = [self.convert(*pair, mirror) for pair in zip(params[: function.param_count], args, strict=True)]
        results = [np.zeros((), DTYPES[param.dtype]) for param in params[function.param_count :]]
        passed += [ctypes.c_void_p(result.ctypes.data) for result in results]
        passed += [ctypes.c_void_p()] if self.info.device else []
        failed = ctypes.CFUNCTYPE(ctypes.c_int, *map(type, passed))(function.entry)(*passed)
        failed = failed or (self.info.device and self.info.synchronize(None))
        mirror.copy_back()
        if failed:
            raise KernelError(self.info.error().decode())
        return results[0].item() if len(results) == 1 else tuple(result.item() for result in results)

    def convert(self, param: ParamInfo, arg: np.ndarray | float, mirror: GpuMirror) -> object:
        dtype = np.dtype(DTYPES[param.dtype])
        if not param.rank and dtype == np.float16:
            return ctypes.c_uint16(np.float16(arg).view(np.uint16))
        if not param.rank:
            return np.ctypeslib.as_ctypes_type(dtype)(arg)
        assert (arg.dtype, arg.ndim) == (dtype, param.rank), param.name
        address = mirror.address(arg) if self.info.device else arg.ctypes.data
        return view_type(arg.ndim)(address, arg.shape, tuple(stride // arg.itemsize for stride in arg.strides))


def load(name: str, target: str, *options: str) -> Module:
    """The module of kernels/NAME.py."""
    want_build(target)
    path = build(KERNELS / f"{name}.py", target, *options)
    need_device(target)
    return Module(path)
