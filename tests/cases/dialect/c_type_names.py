# run: scale [1,2,3] 10.1 3 => data = [10.1, 20.2, 30.299999999999997]
# run: sizes => (8, 4, 8, 2, 4)
# run: widen 4294967297 => 8589934594
"""An alias that spells one of C's types is that type, as in SimpleNDArray."""

from ndt import PythonModule, sizeof

double = float
size_t = long = int
short = int
real = float
mod = PythonModule()


@mod.compile_fn(pybind=True)
def scale(data: list[double], by: double, n: int) -> None:
    for i in range(n):
        data[i] *= by


@mod.compile_fn(pybind=True)
def sizes() -> tuple[int, int, int, int, int]:
    return sizeof(double), sizeof(real), sizeof(size_t), sizeof(short), sizeof(int)


@mod.compile_fn(pybind=True)
def widen(n: long) -> long:
    return n * 2
