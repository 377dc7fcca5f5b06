# run: sizes => (4, 4, 16, True, 4)
# run: parses => (inf, 255)
from ndt import PythonModule, SpecItem, sizeof

mod = PythonModule()


@mod.compile_fn([SpecItem({"T": "float", "N": "sizeof(int)"}, "sizes")], pybind=True)
def measure[T, N]() -> tuple[int, int, int, bool, int]:
    return sizeof(int), sizeof(float), sizeof(tuple[int, float, int, int]), T == float, N  # noqa: E721


@mod.compile_fn(pybind=True)
def parses() -> tuple[float, int]:
    return float("inf"), int("ff", 16)
