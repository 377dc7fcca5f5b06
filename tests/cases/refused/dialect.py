from typing import Annotated

from ndt import DType, PythonModule, SpecItem, printf, ref, sizeof, static_assert
from ndt.cuda import threadIdx

mod = PythonModule()


@mod.compile_fn(c_attrs=["__global__"])
def fill(x: list[int]):
    x[threadIdx.x] = 0


@mod.compile_fn(pybind=True)
def calls_a_kernel(x: list[int]):
    fill(x)  # refused: __global__


@mod.compile_fn(pybind=True)
def launches_a_function(x: list[int]):
    pointer_length[[[1, 1]]](x)  # refused: launch


@mod.compile_fn(pybind=True)
def half_a_launch(x: list[int]):
    fill[[[1]]](x)  # refused: block


@mod.compile_fn(pybind=True)
def pointer_length(x: list[int]) -> int:
    return len(x)  # refused: length


@mod.compile_fn(pybind=True)
def writes_const(x: Annotated[list[int], "const"]):
    x[0] = 1  # refused: const


@mod.compile_fn(pybind=True)
def no_includes() -> int:
    return INT_MAX  # refused: INT_MAX


@mod.compile_fn(pybind=True)
def variable_length(n: int):
    scratch: Annotated[list[int], n] = []  # refused: const
    scratch[0] = 1


@mod.compile_fn(pybind=True)
def short_of_arguments(n: int):
    printf("%d %d\n", n)  # refused: argument


@mod.compile_fn([SpecItem({"T": "double"}, "wide")], pybind=True)
def narrow_only[T: DType]():
    static_assert(sizeof(T) == 4, "four bytes")  # refused: four bytes


mod = mod.compile("nvcc")


@mod.compile_fn(c_attrs=["__global__"])
def too_much_shared_memory(x: list[float]) -> None:
    first: Annotated[list[float], "__shared__", 8192] = []
    second: Annotated[list[float], "__shared__", 8192] = []  # refused: shared memory
    x[0] = first[0] + second[0]


@mod.compile_fn()
def remembers() -> int:
    calls: Annotated[int, "static"] = 0  # refused: static
    calls += 1
    return calls


@mod.compile_fn()
def changes_type(n: int):
    count: Annotated[int, "unsigned"] = n  # refused: unsigned


@mod.compile_fn()
def dangles() -> list[int]:
    pair: Annotated[list[int], 2] = []
    return ref(pair[1])  # refused: outlive


def clear(x):
    x[0] = 0


@mod.compile_fn()
def loses_const(x: Annotated[list[float], "const"]):
    clear(x)  # refused: const
