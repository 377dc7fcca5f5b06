"""The loops and tiles that ops are compiled with.

The compiler copies LOOPS and TILES into the descriptor of each module that has ops, and libndt's planners choose among
them. So a loop or a tile is added, dropped or retuned here, and modules that were built before keep their own.
"""

from typing import NamedTuple

from ndt import i64
from ndt._abi import WIDE_ACCESS


class Loop(NamedTuple):
    """Which devices have one kind of loop."""

    on_cpu: bool
    on_gpu: bool
    longest_row: i64  # in bytes, for a loop that keeps a row in registers


ON_BOTH, ON_GPU = Loop(True, True, 0), Loop(False, True, 0)

HELD_BYTES = 128  # how much of a row one thread holds in registers
HOLDERS = 768  # the most threads of a block that holds a row; any more would leave each too few registers
CLUSTER, CLUSTER_HOLDERS = 8, 1024  # the blocks that share a longer row, and the threads of each

# By the names in runtime/abi/loop.h, which says what each kind may assume.
LOOPS = {
    "flat": ON_GPU,
    "rows": ON_BOTH,
    "tiles": ON_BOTH,
    "wide_tiles": ON_GPU,
    "strided2": ON_GPU,
    "strided4": ON_GPU,
    "general": ON_GPU,
    "reduce_rows": ON_BOTH,
    "reduce_short": Loop(False, True, 16 * WIDE_ACCESS),
    "reduce_columns": ON_BOTH,
    "scan_dense": ON_GPU,
    "scan_long": ON_GPU,
    "scan_rows": ON_BOTH,
    "scan_columns": ON_BOTH,
    "spread_held": Loop(False, True, HOLDERS * HELD_BYTES),
    "spread_aligned": Loop(False, True, HOLDERS * HELD_BYTES),
    "spread_clustered": Loop(False, True, CLUSTER * CLUSTER_HOLDERS * HELD_BYTES),
    "spread_rows": ON_BOTH,
    "spread_columns": ON_BOTH,
    "matmul": ON_BOTH,
    "matvec": ON_BOTH,
    "convolve": ON_BOTH,
    "attend": ON_BOTH,
}


class Shape(NamedTuple):
    """A tile of a product on the GPU, as Hopper's kernel takes it. The other kernels have tiles in proportion."""

    rows: i64
    columns: i64
    warpgroups: i64  # how many multiply, each on its own rows
    stages: i64
    blocks: i64  # in a cluster. Their tiles are one below another, and they share the right factor's loads
    tma_speed: i64  # in percent of the best tile's, in Hopper's kernel
    speed: i64  # the same in the other kernels, or 0 if they lack this tile


LARGE, TALL, MEDIUM, SMALL, UNEVEN = range(5)  # UNEVEN fills the multiprocessors at sizes where the others do not
TILES = (
    Shape(128, 256, 2, 4, 2, 100, 100),
    Shape(256, 128, 2, 4, 2, 97, 97),
    Shape(128, 128, 2, 6, 1, 80, 90),
    Shape(64, 64, 1, 12, 1, 35, 75),
    Shape(192, 128, 3, 4, 2, 88, 0),
)
