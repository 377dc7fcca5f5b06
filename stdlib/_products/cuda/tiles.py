"""The sizes of tiles for staged.py and attention.py, by dtype, architecture and the planner's choice.

The planner picks one of the shapes in _tuning.py, and the tables here give the tile that stands for it. For example,
LARGE is 128 x 128 with slices of 32 for aligned halves, and 128 x 256 for f32. Slices and stages then shrink until they
fit in the GPU's shared memory. All of this runs at compile time.
"""

from typing import Any, NamedTuple

from ndt import Float, f32, f64, i64, sizeof
from ndt._abi import ALIGNED, FIRST_TILE, NARROW_HEADS, TF32, WIDE_ACCESS
from ndt._tuning import MEDIUM, UNEVEN
from ndt.cuda import ARCH

# The most shared memory that a block can have. Code for any GPU but Hopper also runs on later ones, of which some have
# only 99 KiB.
SHARED_BYTES = (227 if ARCH == 90 else 99 if ARCH >= 80 else 64) << 10
MOST_BLOCKS = 1 << 30  # the most in a grid. If there are more tiles, each block takes several


class Tile(NamedTuple):
    """A block's share of a product, for a kernel that uses `mma` or plain multiply-adds."""

    rows: i64
    columns: i64
    depth: i64  # of one slice
    down: i64  # the block's warps are a grid of down x across
    across: i64
    stages: i64
    resident: i64  # blocks on a multiprocessor
    uses_mma: bool


# Each table has an entry for LARGE, TALL, MEDIUM and SMALL, with the first seven fields of a Tile.
HALVES = ((128, 128, 32, 2, 2, 4, 2),) * 3 + ((64, 64, 64, 2, 2, 4, 2),)
RAGGED_HALVES = (
    (128, 256, 32, 2, 4, 2, 1),
    (256, 128, 32, 4, 2, 2, 1),
    (128, 128, 32, 2, 4, 2, 1),
    (64, 64, 32, 2, 2, 2, 3),
)
TF32S = ((128, 128, 32, 2, 2, 3, 2),) * 3 + ((64, 64, 32, 2, 2, 4, 2),)
DOUBLES = ((64, 128, 32, 1, 4, 2, 2),) * 2 + ((64, 64, 16, 2, 2, 3, 4),) * 2
SINGLES = ((128, 256, 32, 2, 4, 3, 1), (256, 128, 16, 4, 2, 3, 1), (128, 128, 16, 2, 4, 3, 2), (64, 64, 16, 2, 2, 4, 4))
OTHERS = ((128, 64, 16, 4, 2, 2, 1),) * 3 + ((32, 64, 16, 2, 2, 2, 2),)


def has_mma(dtype: Any, variant: i64) -> bool:
    return ARCH >= 80 and dtype in Float and (dtype != f32 or variant & TF32 != 0)


def product_tile(dtype: Any, variant: i64) -> Tile:
    if has_mma(dtype, variant):
        table = DOUBLES if dtype == f64 else TF32S if dtype == f32 else HALVES if variant & ALIGNED else RAGGED_HALVES
    else:
        table = SINGLES if dtype == f32 else OTHERS
    shape = variant // FIRST_TILE
    rows, columns, depth, down, across, stages, resident = table[MEDIUM if shape == UNEVEN else shape]
    line = SHARED_BYTES // (rows + columns)  # for all stages, with their padding
    while line < 2 * (depth * sizeof(dtype) + 2 * WIDE_ACCESS):
        depth //= 2
    stages = min(stages, line // (depth * sizeof(dtype) + 2 * WIDE_ACCESS))
    return Tile(rows, columns, depth, down, across, stages, resident, has_mma(dtype, variant))


def score_tile(dtype: Any, variant: i64) -> Tile:
    """An attention's tile of queries by keys. A warp has whole rows, so that a softmax needs no barrier."""
    size = sizeof(dtype)
    depth = 64 if size == 2 and variant & ALIGNED and ARCH >= 80 else 32 if size == 2 else 64 // size
    return Tile(64, 32 if size == 8 else 64, depth, 4, 1, 2, 2, has_mma(dtype, variant))


def value_tile(dtype: Any, variant: i64) -> Tile:
    """An attention's tile of queries by the elements of a value."""
    scores = score_tile(dtype, variant)
    is_narrow = variant & NARROW_HEADS or dtype == f64 or ARCH < 80
    return scores._replace(columns=64 if is_narrow else 128, depth=scores.columns)
