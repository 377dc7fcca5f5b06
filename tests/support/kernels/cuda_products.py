"""One loop of each of the GPU's kernels for products, for a machine that can only compile them."""

from ndt import PythonModule, bf16, f16, f32, f64, gelu, i8, i32, i64, sizeof
from ndt._abi import (
    ALIGNED,
    DTYPES,
    FEW_QUERIES,
    FIRST_DTYPE,
    FIRST_TILE,
    LEFT_DEEP,
    OUT_ALIGNED,
    OUT_TMA,
    RIGHT_DEEP,
    TF32,
    TMA,
)
from ndt._products.cuda.entries import attend, convolve, matmul, matvec
from ndt._products.cuda.staged import StagedLayout
from ndt._products.cuda.tiles import SHARED_BYTES

EVEN, SMALL = ALIGNED | TMA | OUT_ALIGNED | OUT_TMA, 3 * FIRST_TILE
TO_F32, TO_BF16 = (FIRST_DTYPE * DTYPES.index(dtype) for dtype in (f32, bf16))

mod = PythonModule()

for dtype in (bf16, f32, f64, i8, i64):
    for variant in (shape * FIRST_TILE + flags for shape in range(5) for flags in (0, 3, ALIGNED, ALIGNED | TF32 | 3)):
        tile, (left, right) = StagedLayout[dtype, (dtype, dtype), variant, False]
        size = tile.stages * (left.extent + right.extent) * sizeof(dtype)
        assert tile.stages >= 2 and size <= SHARED_BYTES, f"{tile} of {dtype} takes {size} bytes"


def bias_gelu(x: f32, bias: f32) -> f32:
    return gelu(x + bias)


@mod.compile_fn(pybind=True)
def everything(plan: list[i64]) -> None:
    matmul[bias_gelu, (bf16,) * 3, (bf16,), EVEN | LEFT_DEEP | SMALL, False](plan)
    matmul[f64, (f64,) * 2, (f64,), SMALL, False](plan)
    matmul[f32, (i8, bf16), (bf16,), ALIGNED | SMALL | TO_BF16, False](plan)
    convolve[f16, (f16,) * 2, (f16,), EVEN | LEFT_DEEP | RIGHT_DEEP | FIRST_TILE, False](plan)
    convolve[i8, (i8,) * 2, (i8,), RIGHT_DEEP | SMALL, False](plan)
    matvec[f32, (f32, f16), (f32,), ALIGNED | TO_F32](plan)
    attend[None, (f16, f16, f16, i32), (f16,), EVEN](plan)
    attend[None, (bf16, bf16, bf16, i64), (bf16,), ALIGNED](plan)
    attend[None, (f32, bf16, i8, i64), (f32,), FEW_QUERIES | TO_F32](plan)
