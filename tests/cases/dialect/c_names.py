# run: top_byte => 127
# run: circumference 0.5 => ~3.1415927
# run: ratio => 1.0
# run: has_range => True
# run: distance -7 => 8
# run: shadows 3 => 7
# run: size_long => 8
# run: size_short => 2
# run: size_pointer => 8
# run: outlives_branch -2 => 8
# run: pick 1 => 2
# raises: pick 9 => bounds
from typing import Annotated

from ndt import PythonModule, SpecItem, sizeof, u8

HEADERS = ["float.h", "limits.h", "math.h", "stdlib.h", "sys/stat.h"]
mod = PythonModule(includes=[*(f"#include <{name}>" for name in HEADERS), "#define N 16"])


@mod.compile_fn(pybind=True)
def top_byte() -> u8:
    return INT_MAX >> 24


@mod.compile_fn(pybind=True)
def circumference(radius: float) -> float:
    return 2 * M_PI * radius


@mod.compile_fn(pybind=True)
def ratio() -> float:
    return DBL_MAX / DBL_MAX


@mod.compile_fn(pybind=True)
def has_range() -> bool:
    return INT_MAX


@mod.compile_fn(pybind=True)
def distance(n: int) -> int:
    return labs(n) + 1


@mod.compile_fn(pybind=True)
def shadows(N: int) -> int:
    st_mtime = N + 1
    return st_mtime + N


SPELLINGS = {"long": "unsigned long long int", "short": "short int", "pointer": "const float *"}


@mod.compile_fn([SpecItem({"T": text}, f"size_{name}") for name, text in SPELLINGS.items()], pybind=True)
def size[T]() -> int:
    return sizeof(T)


@mod.compile_fn(pybind=True)
def pick(n: int) -> int:
    table: Annotated[list[int], "static const", 2] = [1, 2]
    return table[n]


@mod.compile_fn(pybind=True)
def outlives_branch(n: int) -> int:
    chosen: list[int] = []
    if n > 0:
        first: Annotated[list[int], 2] = [n, 2 * n]
        chosen = first
    else:
        second: Annotated[list[int], 2] = [-n, -3 * n]
        chosen = second
    return chosen[0] + chosen[1]
