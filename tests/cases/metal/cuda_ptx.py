# run: registers 6 => (4294967290, 42, 7.5, 1.5, (6, 0), 13)
# run: memory [1,2,3,4] 'zeros(4)' => out = [4.0, 3.0, 2.0, 1.0]
# run: through_shared [5] => x = [6]
# run: large_shared 16000 [0] => out = [15999]
# raises: large_shared 1000000 [0] => the launch failed
# run: overlapping 1 [0,0] => out = [2.0, 0.0]
# run: grid_stride [1,2,3,4,5,6,7] 7 => x = [2, 4, 6, 8, 10, 12, 14]
# run: bounded_64 64 [0] => out = [64]
# raises: bounded_64 128 [0] => the launch failed
# run: architecture => True
# raises: misaligned [1,2,3,4,5] => not aligned to 16 bytes
from typing import Annotated

from ndt import (
    Array1,
    PythonModule,
    SpecItem,
    Vector,
    atomic_add,
    f16,
    f32,
    f64,
    i32,
    i64,
    kernel,
    load,
    ref,
    shuffle,
    u32,
    u64,
)
from ndt.cuda import ARCH, __syncthreads, blockDim, blockIdx, gridDim, ptx, shared_address, threadIdx

mod = PythonModule()
Floats = Vector[f32, 4]


@kernel
def registers(n: i32):
    return (
        ptx[u32]("neg.s32 %0, %1;", n, pure=True),
        ptx[i64]("mul.wide.s32 %0, %1, %2;", n, 7),
        ptx[f64]("add.f64 %0, %1, %2;", f64(n), f64(1.5)),
        ptx[f16]("cvt.rn.f16.f32 %0, %1;", f32(n) / 4),
        ptx[u32, u32]("mov.b64 {%0, %1}, %2;", u64(n)),
        ptx[i32]("add.s32 %0, %0, %1;", n, initial=7),
    )


@kernel
def memory(x: Array1[f32], out: Array1[f32]) -> None:
    v = ptx[Floats]("ld.global.nc.v4.f32 %0, [%1];", ref(x[0]))
    ptx("st.global.v4.f32 [%0], %1;", ref(out[0]), shuffle(v, (3, 2, 1, 0)))


@mod.compile_fn(c_attrs=["__global__"])
def through_shared_kernel(x: list[int]) -> None:
    slots: Annotated[list[int], "__shared__", 4] = []
    ptx("st.shared.s32 [%0], %1;", shared_address(ref(slots[3])), i32(x[0] + 1))
    x[0] = slots[3]


@mod.compile_fn(pybind=True)
def through_shared(x: list[int]) -> None:
    through_shared_kernel[[[1, 1]]](x)


@mod.compile_fn(c_attrs=["__global__"])
def large_shared_kernel(n: int, out: list[int]) -> None:
    values: Annotated[list[int], "extern", "__shared__"]
    for i in range(threadIdx.x, n, blockDim.x):
        values[i] = i
    __syncthreads()
    if threadIdx.x == 0:
        out[0] = values[n - 1]


@mod.compile_fn(pybind=True)
def large_shared(n: int, out: list[int]) -> None:
    large_shared_kernel[[[1, 256, 4 * n]]](n, out)


def put_bits(i: i64, bits: u32) -> None:
    words: Annotated[list[u32], "extern", "__shared__"]
    words[i] = bits


@mod.compile_fn(c_attrs=["__global__"])
def overlapping_kernel(i: int, out: list[float]) -> None:
    before: Annotated[list[int], "__shared__", 1] = []
    values: Annotated[list[float], "extern", "__shared__", "__align__(1024)"]
    before[0] = i
    values[1] = 1
    put_bits(atomic_add(ref(before[0]), 0), 0x40000000)
    out[0], out[1] = values[1], shared_address(values) % 1024


@mod.compile_fn(pybind=True)
def overlapping(i: int, out: list[float]) -> None:
    overlapping_kernel[[[1, 1, 16]]](i, out)


@mod.compile_fn(c_attrs=["__global__"])
def grid_stride_kernel(x: list[int], n: i64) -> None:
    step = gridDim.x * blockDim.x
    for i in range(blockIdx.x * blockDim.x + threadIdx.x, n, step):
        x[i] *= 2


@mod.compile_fn(pybind=True)
def grid_stride(x: list[int], n: i64) -> None:
    grid_stride_kernel[[[2, 2]]](x, n)


@mod.compile_fn([SpecItem({"THREADS": 64}, "count_64")], c_attrs=["__global__", "__launch_bounds__(THREADS, 2)"])
def count[THREADS](out: list[int]) -> None:
    atomic_add(ref(out[0]), 1)


@mod.compile_fn([SpecItem({"K": "count_64"}, "bounded_64")], pybind=True)
def bounded[K](threads: int, out: list[int]) -> None:
    K[[[1, threads]]](out)


@kernel
def architecture() -> bool:
    return 50 <= ARCH < 1000


@kernel
def misaligned(p: list[f32]) -> f32:
    return sum(load[Floats](p, 1))
