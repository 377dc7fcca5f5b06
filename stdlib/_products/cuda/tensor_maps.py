"""Describes the plan's operands to TMA, for hopper.py and flash.py, and stores those kernels' results.

A tensor map is TMA's description of an array: its address, shape and strides. The host makes one for each operand.
Results go from registers through the epilogue to a slab of 16 x 64 in shared memory, which TMA then stores. A
matmul's tiles at the edge, and outputs that no tensor map can describe, are stored directly.
"""

from typing import Any

from ndt import Vector, bitcast, i32, i64, u32
from ndt._abi import COLUMN, OUT_TMA, ROW
from ndt._loops.plan import Plan, advanced, data, length, moved, stride, strides
from ndt._products.cuda.results import result_at, store_row
from ndt._products.plan import BATCHES, axes_of, batch_offsets, count_rows, row_offsets
from ndt.cuda import TensorMap, __syncwarp, lane_index, threadIdx
from ndt.tiles import SIDE, await_stores, panel_map, publish_writes, put_slab, store_panel

SLAB_ROWS = 16  # the rows of sums that one warp holds
SLAB = SLAB_ROWS * SIDE
STAGING = 2 * SLAB  # a warp fills one slab while TMA stores the other


def map_of[T, K, AXES](axes: Plan, rows: i64 = SIDE) -> TensorMap:
    """The tensor map of operand K over AXES. An axis that the operand is broadcast along gets a length of 1."""
    shape = tuple(length(axes, axis) if stride(axes, K, axis) else 1 for axis in AXES)
    return panel_map(data[T](axes, K), shape, tuple(stride(axes, K, axis) for axis in AXES[1:]), rows)


def own_batch[K](axes: Plan, batch: Any) -> Any:
    """Operand K's position on the batch axes, which is 0 along any that it is broadcast on."""
    return tuple(place if stride(axes, K, axis) else u32(0) for axis, place in zip(BATCHES, batch))


def output_map[INS, VARIANT, CONVOLVES](axes: Plan) -> TensorMap:
    if not VARIANT & OUT_TMA:
        return TensorMap()
    shape = length(axes, COLUMN), count_rows[CONVOLVES](axes), *(length(axes, axis) for axis in BATCHES)
    steps = tuple(stride(axes, len(INS), axis) for axis in (ROW, *BATCHES))
    return panel_map(data[INS[0]](axes, len(INS)), shape, steps, SLAB_ROWS)


def finish_pairs[F, INS, OUTS, VARIANT](plan: Plan, offsets: Any, first: i64, row: Any) -> Any:
    results = tuple(
        result_at[F, INS, OUTS, VARIANT](plan, offsets, first + k // 2 * 8 + k % 2, row[k]) for k in range(len(row))
    )
    return bitcast[Vector[u32, len(row) // 2]](Vector[OUTS[0], len(row)](results))


def store_sums[F, INS, OUTS, VARIANT, CONVOLVES](
    plan: Plan, out: list[TensorMap], staging: list[INS[0]], batch: Any, corner: tuple[u32, u32], sums: Any
) -> None:
    """Stores a warpgroup's sums. A warp that uses TMA need not wait for it.

    TMA drops what lies outside the output, but an epilogue must not be run there. An attention has none.
    """
    axes, lane = axes_of(plan), u32(lane_index())
    top, left = corner[0] + u32(threadIdx.x >> 5 & 3) * SLAB_ROWS, corner[1]
    rows, first = tuple(top + (lane >> 2) + k for k in (0, 8)), left + (lane & 3) * 2
    offsets = tuple(row_offsets[CONVOLVES](axes, batch_offsets[INS](axes, batch), row) for row in rows)
    if VARIANT & OUT_TMA:
        is_inside = top + SLAB_ROWS <= count_rows[CONVOLVES](axes) and left + 4 * len(sums[0]) <= length(axes, COLUMN)
        if F is None or is_inside:
            offsets = tuple(advanced(each, strides[len(each)](axes, COLUMN), first) for each in offsets)
            for k in tuple(range(len(sums[0]) // 16)):
                pairs = tuple(
                    finish_pairs[F, INS, OUTS, VARIANT](plan, own, k * SIDE, row[16 * k : 16 * k + 16])
                    for own, row in zip(offsets, sums)
                )
                slab = moved(staging, i32(k % 2 * SLAB))
                await_stores[1 if len(sums[0]) > 16 else 0]()
                __syncwarp()
                put_slab(slab, *pairs)
                publish_writes()
                __syncwarp()
                if lane == 0:
                    store_panel(out, (left + k * SIDE, top, *batch), slab)
            return
    for own, row, each in zip(offsets, rows, sums):
        if row < count_rows[CONVOLVES](axes):
            store_row[F, INS, OUTS, VARIANT, 2, 8](plan, own, first, each)
