from typing import Annotated

from ndt import Array2, PythonModule, i64, ref
from ndt.cuda import blockIdx, cluster_map, cluster_rank, cluster_size, cluster_sync, threadIdx

BLOCKS = 4
mod = PythonModule()


@mod.compile_fn(c_attrs=["__global__", "__cluster_dims__(BLOCKS, 1, 1)"])
def rotate_kernel(a: Array2[i64]) -> None:
    row: Annotated[list[i64], "__shared__", 32] = []
    row[threadIdx.x] = a[blockIdx.x, threadIdx.x]
    cluster_sync()
    a[blockIdx.x, threadIdx.x] = cluster_map(ref(row[0]), (cluster_rank() + 1) % cluster_size())[threadIdx.x]
    cluster_sync()


@mod.compile_fn(pybind=True)
def rotate(a: Array2[i64]) -> None:
    """Each row takes the next one's values, within groups of four rows."""
    rotate_kernel[[[len(a), 32]]](a)
