"""Calls each function of ndt.scoped. Every scope in the grid has its own rows of `work`, each a copy of x or of y."""

from typing import Annotated, Any

from ndt import TARGET, Array3, Float, PythonModule, f32, f64, i64, kernel, ref, u32, u64
from ndt import scoped as s
from ndt.cuda import blockIdx
from ndt.scoped import BLOCK, THREAD, WARP, Scratch, Tile  # noqa: F401 - the tests name these

SCOPE = THREAD if TARGET == "cpu" else BLOCK
T = f32
M, N = 5, 7

mod = PythonModule()


def after(f: tuple[u32, u32], g: tuple[u32, u32]) -> tuple[u32, u32]:
    return f[0] * g[0], f[1] * g[0] + g[1]


def update(scope: str, n: i64, w: Any) -> None:
    x, y = w[0], w[1]
    s.axpy(scope, n, 2, x, w[3])
    s.axpy(scope, n, 2, x, y, out=w[2], barrier=False)
    s.axpby(scope, n, 2, x, -3, w[5])
    s.axpby(scope, n, 2, x, 0, y, out=w[4])
    s.scal(scope, n, 3, w[6])
    s.copy(scope, n, x, w[7], alpha=-2)
    s.swap(scope, n, w[8], w[9])
    s.rot(scope, n, w[10], w[11], 2, 3)
    s.clip(scope, n, w[12], -2, y)
    s.set_const(scope, n, w[13], 7)
    s.maximum(scope, n, w[14], y)
    s.minimum(scope, n, x, 1, out=w[15])
    s.absolute(scope, n, w[16])
    s.add(scope, n, w[17], 1)
    s.subtract(scope, n, w[18], y)
    s.less(scope, n, x, y, out=w[19])
    s.greater_equal(scope, n, w[20], 2)
    s.logical_and(scope, n, w[21], x)
    s.logical_not(scope, n, w[22])
    s.axpy_strided(scope, M, N, 2, x, 6, w[23], 11, incy=2)
    s.copy_strided(scope, M, N, x, 11, w[24], 6, incx=2)
    s.set_identity(scope, N, w[25])
    s.add_identity(scope, N, w[26], 3, count=M)
    s.transpose(scope, M, N, x, out=w[27])
    s.transpose(scope, N, N, w[28])
    if T in Float:
        s.symmetrize(scope, N, w[29])
    # Without the closing barriers, these would race.
    s.copy(scope, 49, y, w[30])
    s.transpose(scope, N, N, w[30])
    s.add_identity(scope, N, w[30])


def measure(scope: str, n: i64, w: Any, noise: Any, scratch: Any) -> Any:
    x, y, own = w[0], w[1], u32(s.rank(scope))
    return (
        s.dot(scope, n, x, y, scratch=scratch),
        s.dot(scope, 33, x, y),
        s.dot_strided(scope, M, N, x, 6, y, 11, incy=2),
        s.reduce_sum(scope, n, x),
        s.reduce_min(scope, n, x, scratch),
        s.reduce_max(scope, n, x),
        s.reduce_vector(scope, n, y, max, -100, fixed=True),
        s.asum(scope, n, x),
        s.nrm2(scope, n, x) ** 2,
        s.infnorm(scope, n, x),
        s.nrm1_diff(scope, n, x, y),
        *s.iamax(scope, n, x, scratch),
        *s.iamax(scope, n, noise),
        s.prefix_sum_inclusive(scope, n, w[31], scratch=scratch),
        s.prefix_sum_exclusive(scope, n, x, out=w[32]),
        s.reduce(scope, own),
        s.reduce(scope, (2 * own + 3, own), after)[1],
        s.size(scope),
        s.dot(scope, n // 2, noise, noise, fixed=True),
        s.reduce_sum(scope, n // 2, noise, fixed=True, barrier=False),
    )


def exercise(n: i64, work: Array3[T], noise: list[f32], numbers: Array3[f64], team: i64, scratch: Any) -> None:
    rows = tuple(ref(work[team, k, 0]) for k in range(33))
    update(SCOPE, n, rows)
    results = measure(SCOPE, n, rows, noise, scratch)
    for k in tuple(range(len(results))):
        numbers[team, s.rank(SCOPE), k] = results[k]


if TARGET == "cpu":

    @kernel
    def run(n: i64, work: Array3[T], noise: list[f32], numbers: Array3[f64], x: i64, y: i64) -> None:
        exercise(n, work, noise, numbers, 0, None)

else:

    @mod.compile_fn(c_attrs=["__global__", "__launch_bounds__(1024)"])
    def on_gpu(n: i64, work: Array3[T], noise: list[f32], numbers: Array3[f64]) -> None:
        scratch: Annotated[list[u64], "__shared__", max(Scratch[SCOPE, T], 1)] = []
        team = blockIdx.x * (len(work) // 2) + s.rank(BLOCK) // numbers.shape[1]
        exercise(n, work, noise, numbers, team, ref(scratch[0]))

    @mod.compile_fn(pybind=True)
    def run(n: i64, work: Array3[T], noise: list[f32], numbers: Array3[f64], x: i64, y: i64) -> None:
        on_gpu[[[2, [x, y]]]](n, work, noise, numbers)
