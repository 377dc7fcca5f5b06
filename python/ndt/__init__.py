"""Kernels in typed Python syntax, compiled to C and CUDA, and the strided arrays that they run on."""

# Whatever is slow to import, `typing` included, waits until it is needed.
from . import _core, _functions, _library, _numbers, _products
from ._core import Array as Array
from ._core import Buffer as Buffer
from ._core import BufferCuda as BufferCuda
from ._core import get_threads as get_threads
from ._core import has_gpu as has_gpu
from ._core import set_threads as set_threads
from ._core import synchronize as synchronize
from ._errors import AxisError as AxisError
from ._errors import CompileError as CompileError
from ._functions import *
from ._gpu import pool_bytes as pool_bytes
from ._gpu import trim_pool as trim_pool
from ._gpu import use_stream as use_stream
from ._loading import Module as Module
from ._products import *

__version__: str = _core.version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import blas as blas
    from . import cuda as cuda
    from . import halo as halo
    from . import linalg as linalg
    from . import ops as ops
    from . import random as random
    from . import scoped as scoped
    from . import tiles as tiles
    from ._dialect import PythonModule as PythonModule
    from ._dialect import SpecItem as SpecItem
    from ._inspect import compile_str as compile_str
    from ._inspect import explain as explain
    from ._language import *
    from ._live import Kernel as Kernel
    from ._live import Op as Op
    from ._live import Reduction as Reduction
    from ._live import elementwise as elementwise
    from ._live import kernel as kernel
    from ._live import reduction as reduction
    from ._ops import *
else:
    from ._loading import load as load

    globals().update(_numbers.NAMES, **_library.OPS)
    _SUBMODULES = "blas", "cuda", "halo", "linalg", "ops", "random", "scoped", "tiles"
    _LATER = {
        **dict.fromkeys(("kernel", "elementwise", "reduction", "Kernel", "Op", "Reduction"), "_live"),
        **dict.fromkeys(("PythonModule", "SpecItem"), "_dialect"),
        **dict.fromkeys(("compile_str", "explain"), "_inspect"),
    }

    def _submodule(name: str) -> object:
        return __import__(f"ndt.{name}", fromlist=["_"])

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _submodule(name)
        if name == "__all__":  # As in a kernel file, * leaves out the ops, some of which would hide builtins.
            wanted = {*_submodule("_language").NAMES, *_functions.__all__, *_products.__all__, *_LATER}
            return sorted({*wanted, "Array", "Buffer", "BufferCuda"} - {"bool"})
        if name in _LATER:
            value = getattr(_submodule(_LATER[name]), name)
        elif name.startswith("_") or (value := _submodule("_language").find("ndt", name)) is NotImplemented:
            if (
                name.startswith("_")
                or (value := _submodule("_language").find_in_numpy("numpy", name)) is NotImplemented
            ):
                raise AttributeError(f"module 'ndt' has no attribute {name!r}")
            return value
        return globals().setdefault(name, value)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__"), *_SUBMODULES} - {"TYPE_CHECKING"})
