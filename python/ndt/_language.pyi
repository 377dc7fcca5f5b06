# The kernel language, for a type checker. Widths are ndtc's concern, so here each dtype is int or float.
import builtins
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from types import EllipsisType
from typing import Any, Generic, Self, SupportsIndex, TypeAlias, TypeVar, overload

from ._c_names import *
from ._loading import Module

_T = TypeVar("_T")
_Int: TypeAlias = SupportsIndex
_View: TypeAlias = slice | EllipsisType | tuple[Any, ...]

bool: TypeAlias = builtins.bool
str: TypeAlias = builtins.str
i8: TypeAlias = int
u8: TypeAlias = int
int8: TypeAlias = int
uint8: TypeAlias = int
i16: TypeAlias = int
u16: TypeAlias = int
int16: TypeAlias = int
uint16: TypeAlias = int
i32: TypeAlias = int
u32: TypeAlias = int
int32: TypeAlias = int
uint32: TypeAlias = int
i64: TypeAlias = int
u64: TypeAlias = int
int64: TypeAlias = int
uint64: TypeAlias = int
char: TypeAlias = int
f16: TypeAlias = float
bf16: TypeAlias = float
f32: TypeAlias = float
f64: TypeAlias = float
float16: TypeAlias = float
bfloat16: TypeAlias = float
float32: TypeAlias = float
float64: TypeAlias = float
double: TypeAlias = float
void: TypeAlias = None
void_ptr: TypeAlias = Any
const_char_ptr: TypeAlias = builtins.str

# Bounds for a type parameter, and tuples of their dtypes.
Float: TypeAlias = Any
Int: TypeAlias = Any
Number: TypeAlias = Any
DType: TypeAlias = Any
all_dtypes: list[Any]
all_float_dtypes: list[Any]
all_int_dtypes: list[Any]

TARGET: builtins.str
VECTOR_BYTES: int
INFINITY: float
NAN: float

class _Array(Generic[_T]):
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> Any: ...
    @property
    def T(self) -> Self: ...
    def __len__(self) -> int: ...
    def __setitem__(self, index: _Int | tuple[_Int, ...], value: Any, /) -> None: ...

class Array1(_Array[_T]):
    """A view of numbers or structs, with any strides."""

    @property
    def shape(self) -> tuple[int]: ...
    @overload
    def __getitem__(self, index: _Int, /) -> _T: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[_T]: ...

class Array2(_Array[_T]):
    @property
    def shape(self) -> tuple[int, int]: ...
    @overload
    def __getitem__(self, index: tuple[_Int, _Int], /) -> _T: ...
    @overload
    def __getitem__(self, index: _Int, /) -> Array1[_T]: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[Array1[_T]]: ...

class Array3(_Array[_T]):
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @overload
    def __getitem__(self, index: tuple[_Int, _Int, _Int], /) -> _T: ...
    @overload
    def __getitem__(self, index: _Int, /) -> Array2[_T]: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[Array2[_T]]: ...

class Array4(_Array[_T]):
    @property
    def shape(self) -> tuple[int, int, int, int]: ...
    @overload
    def __getitem__(self, index: tuple[_Int, _Int, _Int, _Int], /) -> _T: ...
    @overload
    def __getitem__(self, index: _Int, /) -> Array3[_T]: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[Array3[_T]]: ...

class Array5(_Array[_T]):
    @property
    def shape(self) -> tuple[int, int, int, int, int]: ...
    @overload
    def __getitem__(self, index: tuple[_Int, _Int, _Int, _Int, _Int], /) -> _T: ...
    @overload
    def __getitem__(self, index: _Int, /) -> Array4[_T]: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[Array4[_T]]: ...

class Array6(_Array[_T]):
    @property
    def shape(self) -> tuple[int, int, int, int, int, int]: ...
    @overload
    def __getitem__(self, index: tuple[_Int, _Int, _Int, _Int, _Int, _Int], /) -> _T: ...
    @overload
    def __getitem__(self, index: _Int, /) -> Array5[_T]: ...
    @overload
    def __getitem__(self, index: _View, /) -> Any: ...
    def __iter__(self) -> Iterator[Array5[_T]]: ...

@overload
def prange(stop: _Int, /, *, independent: bool = False) -> range:
    """A range whose iterations may run at once: threads and SIMD on a CPU, and a grid on a GPU.

    `independent=True` promises that no two of them share an element, where the compiler cannot see it.
    """

@overload
def prange(start: _Int, stop: _Int, step: _Int = 1, /, *, independent: bool = False) -> range: ...
def unroll(turns: range, count: int = ..., /) -> range: ...
def ref(place: object, /) -> Any:
    """The address of a variable, an element or a field."""

def sizeof(dtype: Any, /) -> int: ...
def ctype(dtype: Any, /) -> builtins.str: ...
def cname(dtype: Any, /) -> builtins.str: ...
def typecode(dtype: Any, /) -> builtins.str: ...

class _Load:
    def __call__(
        self,
        path: builtins.str | PathLike[builtins.str],
        /,
        *,
        target: builtins.str | None = None,
        check: builtins.bool | None = None,
        strict_fp: builtins.bool = False,
        debug: builtins.bool = False,
        include_dirs: Iterable[builtins.str | PathLike[builtins.str]] = (),
    ) -> Module:
        """Compiles a kernel file, unless the cache has it, and gives its exports."""
    def __getitem__(self, vector: Any, /) -> Callable[..., Any]:
        """In a kernel, load[V](a, i) reads a vector."""

load: _Load
Vector: Any
bitcast: Any

def store(array: Any, /, *indices_and_vector: Any) -> None: ...
def stream(array: Any, /, *indices_and_vector: Any) -> None: ...
def prefetch(array: Any, /, *indices: Any) -> None: ...
def shuffle(*vectors_and_picks: Any) -> Any: ...

# libm's functions that are not also ops, and its forms for f32.
cbrt: Callable[[Any], Any]
asinh: Callable[[Any], Any]
acosh: Callable[[Any], Any]
atanh: Callable[[Any], Any]
erfc: Callable[[Any], Any]
lgamma: Callable[[Any], Any]
tgamma: Callable[[Any], Any]
fabs: Callable[[Any], Any]
rint: Callable[[Any], Any]
logb: Callable[[Any], Any]
cbrtf: Callable[[Any], Any]
asinhf: Callable[[Any], Any]
acoshf: Callable[[Any], Any]
atanhf: Callable[[Any], Any]
erfcf: Callable[[Any], Any]
lgammaf: Callable[[Any], Any]
tgammaf: Callable[[Any], Any]
fabsf: Callable[[Any], Any]
rintf: Callable[[Any], Any]
logbf: Callable[[Any], Any]
expf: Callable[[Any], Any]
exp2f: Callable[[Any], Any]
expm1f: Callable[[Any], Any]
logf: Callable[[Any], Any]
log2f: Callable[[Any], Any]
log10f: Callable[[Any], Any]
log1pf: Callable[[Any], Any]
sqrtf: Callable[[Any], Any]
rsqrtf: Callable[[Any], Any]
sinf: Callable[[Any], Any]
cosf: Callable[[Any], Any]
tanf: Callable[[Any], Any]
asinf: Callable[[Any], Any]
acosf: Callable[[Any], Any]
atanf: Callable[[Any], Any]
sinhf: Callable[[Any], Any]
coshf: Callable[[Any], Any]
tanhf: Callable[[Any], Any]
erff: Callable[[Any], Any]
floorf: Callable[[Any], Any]
ceilf: Callable[[Any], Any]
truncf: Callable[[Any], Any]
copysign: Callable[[Any, Any], Any]
fmod: Callable[[Any, Any], Any]
nextafter: Callable[[Any, Any], Any]
fmin: Callable[[Any, Any], Any]
fmax: Callable[[Any, Any], Any]
ldexp: Callable[[Any, Any], Any]
copysignf: Callable[[Any, Any], Any]
fmodf: Callable[[Any, Any], Any]
nextafterf: Callable[[Any, Any], Any]
fminf: Callable[[Any, Any], Any]
fmaxf: Callable[[Any, Any], Any]
ldexpf: Callable[[Any, Any], Any]
atan2f: Callable[[Any, Any], Any]
hypotf: Callable[[Any, Any], Any]
powf: Callable[[Any, Any], Any]
fma: Callable[[Any, Any, Any], Any]
fmaf: Callable[[Any, Any, Any], Any]
