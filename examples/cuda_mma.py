"""An f16 matrix product on the tensor cores, through inline PTX. Each warp computes one 16 x 8 tile."""

# run: matmul [[1,2],[3,4]] [[5,6],[7,8]] 'zeros(2,2)' => c = [[19.0, 22.0], [43.0, 50.0]]
from ndt import Array2, PythonModule, Vector, bitcast, f16, f32, i64, u32
from ndt.cuda import ARCH, blockIdx, ptx, threadIdx

DEPTH = 16 if ARCH >= 80 else 8
MMA = f"mma.sync.aligned.m16n8k{DEPTH}.row.col.f32.f16.f16.f32 %0, %1, %2, %3;"
Sums = Vector[f32, 4]

mod = PythonModule()


def pair(a: Array2[f16], row: i64, k: i64) -> u32:
    """Two neighbours in one register, with zeros beyond the edges."""
    halves = tuple(a[row, k + n] if row < a.shape[0] and k + n < a.shape[1] else 0 for n in range(2))
    return bitcast[u32](Vector[f16, 2](halves))


@mod.compile_fn(c_attrs=["__global__", "__launch_bounds__(32)"])
def tile(a: Array2[f16], b: Array2[f16], c: Array2[f32]) -> None:
    group, place = threadIdx.x // 4, threadIdx.x % 4 * 2
    row, left = 16 * blockIdx.x + group, 8 * blockIdx.y
    sums = Sums(0)
    for k in range(place, a.shape[1] + place, DEPTH):
        of_a = tuple(pair(a, row + down, k + along) for along in range(0, DEPTH, 8) for down in (0, 8))
        of_b = tuple(pair(b.T, left + group, k + along) for along in range(0, DEPTH, 8))
        sums = ptx[Sums](MMA, of_a, of_b, sums)
    for n, value in enumerate(sums):
        i, j = row + n // 2 * 8, left + place + n % 2
        if i < c.shape[0] and j < c.shape[1]:
            c[i, j] = value


@mod.compile_fn(pybind=True)
def matmul(a: Array2[f16], b: Array2[f16], c: Array2[f32]) -> None:
    assert a.shape[1] == b.shape[0] and c.shape == (a.shape[0], b.shape[1]), "the shapes do not match"
    tile[[[((c.shape[0] + 15) // 16, (c.shape[1] + 7) // 8), 32]]](a, b, c)
