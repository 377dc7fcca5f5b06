"""One loop of each of the GPU's kernels for products, for a machine that can only compile them."""

from ndt import PythonModule, bf16, f16, f32, f64, gelu, i8, i32, i64
from ndt._products.cuda import attend, convolve, matmul, matvec
from ndt._products.plan import ALIGNED, BULK, FEW_QUERIES, FIRST_SHAPE, LEFT_DEEP, OUT_ALIGNED, OUT_BULK, RIGHT_DEEP

EVEN, SMALL = ALIGNED | BULK | OUT_ALIGNED | OUT_BULK, 3 * FIRST_SHAPE

mod = PythonModule()


def bias_gelu(x: f32, bias: f32) -> f32:
    return gelu(x + bias)


@mod.compile_fn(pybind=True)
def everything(plan: list[i64]) -> None:
    matmul[bias_gelu, (bf16,) * 3, (bf16,), EVEN | LEFT_DEEP | SMALL, False](plan)
    matmul[f64, (f64,) * 2, (f64,), SMALL, False](plan)
    convolve[f16, (f16,) * 2, (f16,), EVEN | LEFT_DEEP | RIGHT_DEEP | FIRST_SHAPE, False](plan)
    convolve[i8, (i8,) * 2, (i8,), RIGHT_DEEP | SMALL, False](plan)
    matvec[f32, (f32,) * 2, (f32,), ALIGNED](plan)
    attend[None, (f16, f16, f16, i32), (f16,), EVEN](plan)
    attend[None, (bf16, bf16, bf16, i64), (bf16,), ALIGNED](plan)
    attend[None, (f32, f32, f32, i64), (f32,), FEW_QUERIES](plan)
