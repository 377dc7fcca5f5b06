# run: apply_negate_float [1,-2] 2 => x = [-1.0,2.0]
# run: apply_double_short [20000,3] 2 => x = [-25536,6]
# run: size_of_char => 1
# run: size_of_unsigned_long_long => 8
# run: first_char [-3] => -3
# run: offset_03 1 => 4.0
# run: offset_10 1 => 11.0
# run: offset_lowest 1 => -inf
# run: mapped_values 5 => 40
# run: c_int 2147483647 => -2147483648
# run: c_float 16777217 => 16777216.0
# run: python_division -7 2 => (-4, -3.5)
# run: function_scope 1 => 5
# run: by_reference 3 4 => (4, 3)
# run: element_reference [1,2,3] => x = [3,2,1]
# run: pointers_do_not_wrap [1,2,3] => 1
# run: local_array 3 => 9
# run: null_pointer [1] => (True, False)
# run: through_void_pointer [7] => 7
# run: before_definition 5 => 120
# run: stubs 0 => (1.0, 1.0, 65)
# run: from_includes => (2147483647, 97, 5)
# run: from_own_header 4 => 12
# run: counts_text "'four'" => 4
# prints: report -5 2.5 => -5 4000000000 2.50 100% "q" \ c_in	é
# prints: file_name => cpu_c_in_python.py
# raises: leaves 3 => exit(3)
# run: leaves 0 => 1
from typing import Annotated, Callable

from ndt import (
    NULL,
    DType,
    PythonModule,
    SpecItem,
    all_dtypes,
    char,
    cname,
    const_char_ptr,
    ctype,
    double,
    exit,
    f32,
    i16,
    i64,
    printf,
    ref,
    sizeof,
    static_assert,
    u32,
    u64,
    void_ptr,
)

mod = PythonModule(["#include <ctype.h>", "#include <limits.h>", "#include <string.h>", '#include "triple.h"'])
TYPES = (f32, i16)


def table(name):
    return [SpecItem({"T": ctype(t)}, f"{name}_{cname(t)}") for t in TYPES]


@mod.compile_fn(table("negate"), ["static", "inline"])
def negate[T: DType](x: T) -> T:
    return -x


@mod.compile_fn(table("double"))
def doubled[T: DType](x: T) -> T:
    return 2 * x


@mod.compile_fn(
    [
        SpecItem(mapping={"T": ctype(t), "Op": f"{op}_{cname(t)}"}, name="_".join(["apply", op, cname(t)]))
        for op in ("negate", "double")
        for t in TYPES
    ],
    pybind=True,
)
def apply[T: DType, Op: Callable](x: list[T], n: i64):
    for i in range(n):
        x[i] = Op(x[i])


@mod.compile_fn([SpecItem({"T": ctype(t)}, "size_of_" + cname(t)) for t in all_dtypes], pybind=True)
def size_of[T: DType]() -> int:
    static_assert(sizeof(T) <= 8, "a number fits a register")
    return sizeof(T)


@mod.compile_fn(pybind=True)
def first_char(x: list[char]) -> int:
    return x[0]


offsets = {f"{n:02d}": n for n in (3, 10)}
offsets["lowest"] = "-INFINITY"
offset_specs = []
for suffix, amount in offsets.items():
    offset_specs += [SpecItem({"AMOUNT": amount}, f"offset_{suffix}")]


@mod.compile_fn(offset_specs, pybind=True)
def offset[AMOUNT: DType](x: double) -> double:
    return x + AMOUNT


def twice(x):
    return x + x


@mod.compile_fn([SpecItem({"T": i64, "F": twice, "N": 3}, "mapped_values")], pybind=True)
def repeat[T: DType, F: Callable, N: int](x: T) -> T:
    for _ in range(N):
        x = F(x)
    return x


@mod.compile_fn(pybind=True)
def c_int(n: int) -> i64:
    return n + 1


@mod.compile_fn(pybind=True)
def c_float(x: double) -> double:
    narrow: float = x
    return narrow


@mod.compile_fn(pybind=True)
def python_division(a: int, b: int) -> tuple[int, double]:
    return a // b, a / b


@mod.compile_fn(pybind=True)
def function_scope(n: int) -> int:
    if n:
        chosen: int = 5
    else:
        chosen = 6
    return chosen


@mod.compile_fn()
def swap(a: list[int], b: list[int]) -> None:
    a[0], b[0] = b[0], a[0]


@mod.compile_fn(pybind=True)
def by_reference(a: int, b: int) -> tuple[int, int]:
    swap(ref(a), ref(b))
    return a, b


@mod.compile_fn(pybind=True)
def element_reference(x: list[int]) -> None:
    swap(x, ref(x[2]))


@mod.compile_fn(pybind=True)
def pointers_do_not_wrap(x: Annotated[list[int], "const"]) -> int:
    middle = ref(x[1])
    return middle[-1]


@mod.compile_fn(pybind=True)
def local_array(n: int) -> int:
    LENGTH: Annotated[int, "const"] = 4
    squares: Annotated[list[int], LENGTH * 2] = []
    squares[n] = n * n
    total: int = 0
    for i in range(LENGTH * 2):
        total += squares[i]
    return total


@mod.compile_fn(pybind=True)
def null_pointer(x: list[int]) -> tuple[bool, bool]:
    nothing: list[int] = []
    return nothing == NULL, x == NULL


@mod.compile_fn(pybind=True)
def through_void_pointer(x: list[int]) -> int:
    untyped: void_ptr = x
    typed: list[int] = untyped
    return typed[0]


@mod.compile_fn(pybind=True)
def before_definition(n: int) -> int:
    return factorial(n)


@mod.compile_fn()
def factorial(n: int) -> int:
    return n * factorial(n - 1) if n else 1


def _stub[T](x: T) -> T: ...


exp = _stub
cos = _stub


def toupper(c: int) -> int: ...


@mod.compile_fn(pybind=True)
def stubs(x: float) -> tuple[float, double, int]:
    return exp(x), cos(double(x)), toupper(97)


@mod.compile_fn(pybind=True)
def from_includes() -> tuple[int, int, u64]:
    highest: int = INT_MAX
    lower: int = tolower(65)
    length: u64 = strlen("hello")
    return highest, lower, length


@mod.compile_fn(pybind=True)
def from_own_header(n: int) -> int:
    return triple(n)


@mod.compile_fn(pybind=True)
def counts_text(text: const_char_ptr) -> u64:
    return strlen(text)


@mod.compile_fn(pybind=True)
def report(n: i64, x: float):
    printf('%d %u %.2f 100%% "q" \\ %s\t\xe9\n', n, u32(4000000000), x, "c_in")


@mod.compile_fn(pybind=True)
def file_name():
    printf("%s\n", __file__)


@mod.compile_fn(pybind=True)
def leaves(status: int) -> int:
    if status:
        exit(status)
    return 1


mod = mod.compile("gcc")
