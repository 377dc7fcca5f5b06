# run: chain [1,2,3,4] 500 => x = [501,502,503,504]
# run: chain [1,2,3,4] 3 => x = [4,5,6,7]
from ndt import PythonModule, cudaFree, cudaMalloc, ref
from ndt.cuda import blockIdx

mod = PythonModule()


@mod.compile_fn(c_attrs=["__global__", "early_launch"])
def reverse(source: list[int], to: list[int], extra: int) -> None:
    to[blockIdx.x] = source[3 - blockIdx.x] + extra


@mod.compile_fn(c_attrs=["__global__", "early_launch"])
def nothing() -> None:
    pass


@mod.compile_fn(pybind=True)
def chain(x: list[int], iterations: int) -> None:
    """Each block reads what another block of the launch before it wrote."""
    spare: list[int] = []
    cudaMalloc(ref(spare), 16)
    for _ in range(iterations):
        reverse[[[4, 1]]](x, spare, 1)
        nothing[[[1, 1]]]()
        reverse[[[4, 1]]](spare, x, 0)
    cudaFree(spare)
