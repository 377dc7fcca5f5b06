"""Matmul and convolution of f16 and bf16 on Hopper, with TMA and `wgmma`.

The kernel is persistent: one block stays on each multiprocessor, and takes one tile of the output after another. It is
also warp-specialised. With the 128 x 256 tile, its three warpgroups do this for each 64 of the depth:

    warpgroup 0       `produce`    one thread starts TMA loads of 128 x 64 and 64 x 256 into a ring of buffers
    warpgroups 1, 2   `consume`    each adds 64 x 256 sums by wgmma, and frees the buffer

The producer runs ahead into the next tile while the consumers store this one. The blocks of a cluster have tiles one
below another, so each loads a share of the right factor and multicasts it to all. A convolution loads its left factor
in TMA's im2col mode.
"""

from typing import Annotated, Any, Final

from ndt import Vector, bitcast, f32, i32, i64, ref, sizeof, u32
from ndt._abi import BATCH, COLUMN, DEPTH, FILTER_COLUMN, FILTER_ROW, IMAGE, LEFT, LEFT_DEEP, RIGHT, RIGHT_DEEP, ROW
from ndt._loops.cuda.places import on_gpu
from ndt._loops.plan import Plan, ceiling, data, length, moved, stride
from ndt._products.cuda.results import copy_of
from ndt._products.cuda.staged import find_tile
from ndt._products.cuda.tensor_maps import STAGING, map_of, output_map, own_batch, store_sums
from ndt._products.plan import BATCHES, RowAxes, axes_of, count_batches, count_rows, position_on, window_of
from ndt.cuda import TensorMap, __syncthreads, blockIdx, cluster_sync, gridDim, multiprocessor_count, threadIdx
from ndt.tiles import (
    PANEL,
    SIDE,
    Stage,
    Turn,
    await_stores,
    await_sums,
    await_wgmma,
    begin_fill,
    begin_use,
    commit_wgmma,
    drain,
    elect,
    end_use,
    fence_sums,
    load_panel,
    load_pixels,
    next_turn,
    open_pipeline,
    pixel_map,
    set_registers,
    warpgroup_index,
    wgmma,
)

type Buffer[TILE] = (TILE.rows + TILE.columns) * SIDE
type Elements[TILE] = TILE.stages * Buffer[TILE] + 4 * TILE.warpgroups * STAGING
type MatrixAxes[LINE, IS_DEEP] = ((DEPTH, LINE) if IS_DEEP else (LINE, DEPTH)) + BATCHES
type Counts = tuple[u32, u32, u32]  # the numbers of cluster-sized tiles: down, across, and in all


def place_tile[TILE](axes: Plan, counts: Counts, index: u32) -> Any:
    """Gives a tile's position on the batch axes, and this block's first row and column in it."""
    batch, y, x = find_tile(index, counts[0], counts[1])
    return (
        position_on[BATCHES](axes, batch),
        (y * TILE.blocks + u32(blockIdx.x % TILE.blocks)) * TILE.rows,
        x * TILE.columns,
    )


def corner_of(plan: Plan, row: u32) -> Any:
    """The (x, y, image) of the input at which the filter's corner lies, for one row of a convolution."""
    x, y, image = position_on[RowAxes[True]](axes_of(plan), row)
    return (*(i32(k * w.stride - w.padding) for k, w in ((x, window_of(plan, 0)), (y, window_of(plan, 1)))), image)


def count_loaded[VARIANT, TILE, CONVOLVES](axes: Plan) -> tuple[i64, i64]:
    """How many rows of each factor's panels to load.

    TMA is slow to fill in zeros, so the rows that a skinny factor lacks are not loaded at all, and hold whatever they
    held.
    """
    is_small = TILE.rows == TILE.columns == SIDE and not CONVOLVES
    return (
        min(length(axes, ROW), SIDE) if is_small and VARIANT & LEFT_DEEP else SIDE,
        min(length(axes, COLUMN), SIDE) if is_small and VARIANT & RIGHT_DEEP else SIDE,
    )


def produce[VARIANT, TILE, CONVOLVES, T](
    plan: Plan, maps: Any, shared: list[T], stages: list[Stage], counts: Counts
) -> None:
    axes, turn = axes_of(plan), Turn(0, 0)
    loaded = count_loaded[VARIANT, TILE, CONVOLVES](axes)
    size = (loaded[LEFT] * TILE.rows + loaded[RIGHT] * TILE.columns) * sizeof(T)
    # The `max` shows the compiler that the step is not 0. A range that could fail would make the kernel fallible, and
    # such a kernel starts with an extra load and a barrier.
    for index in range(blockIdx.x // TILE.blocks, counts[2], max(gridDim.x // TILE.blocks, 1)):
        batch, top, left = place_tile[TILE](axes, counts, index)
        rows = tuple(corner_of(plan, top + k) if CONVOLVES else top + k for k in range(0, TILE.rows, SIDE))
        depth, x, y = i32(0), i32(0), i32(0)
        while y < length(axes, FILTER_ROW):
            buffer, done = moved(shared, turn.stage * Buffer[TILE]), begin_fill(stages, turn, size)
            for k, row in enumerate(rows):
                if CONVOLVES:
                    tap = x * window_of(plan, 0).dilation, y * window_of(plan, 1).dilation
                    channel = batch[0] * length(axes, DEPTH) + depth
                    load_pixels(moved(buffer, k * PANEL), maps[LEFT], (channel, *row), tap, done)
                else:
                    at = (depth, row) if VARIANT & LEFT_DEEP else (row, depth)
                    load_panel(moved(buffer, k * PANEL), maps[LEFT], (*at, *own_batch[LEFT](axes, batch)), done)
            for k in tuple(range(0, TILE.columns // SIDE, TILE.blocks)):
                panel = k + u32(blockIdx.x % TILE.blocks)
                where = (depth, left + panel * SIDE) if VARIANT & RIGHT_DEEP else (left + panel * SIDE, depth)
                rest = (x, y, batch[0]) if CONVOLVES else own_batch[RIGHT](axes, batch)
                blocks = (1 << TILE.blocks) - 1 if TILE.blocks > 1 else None
                load_panel(moved(buffer, TILE.rows * SIDE + panel * PANEL), maps[RIGHT], (*where, *rest), done, blocks)
            turn = next_turn[TILE.stages](turn)
            depth += SIDE
            if depth >= length(axes, DEPTH):
                depth, x, y = (0, x + 1, y) if x + 1 < length(axes, FILTER_COLUMN) else (0, 0, y + 1)
    if TILE.blocks > 1:
        drain[TILE.stages](stages, turn)


def consume[F, INS, OUTS, VARIANT, TILE, CONVOLVES](
    plan: Plan, out: list[TensorMap], shared: list[INS[0]], stages: list[Stage], counts: Counts, group: i32
) -> None:
    SLABS: Final[i64] = TILE.rows // TILE.warpgroups // SIDE
    axes, turn = axes_of(plan), Turn(0, 0)
    steps = i32(ceiling(length(axes, DEPTH), SIDE) * length(axes, FILTER_COLUMN) * length(axes, FILTER_ROW))
    staging = moved(shared, TILE.stages * Buffer[TILE] + (threadIdx.x // 32 - 4) * STAGING)
    sums = ((Vector[f32, TILE.columns // 4](),) * 2,) * SLABS
    for index in range(blockIdx.x // TILE.blocks, counts[2], max(gridDim.x // TILE.blocks, 1)):
        earlier = turn
        for step in range(steps):
            buffer = moved(shared, turn.stage * Buffer[TILE])
            left, right = moved(buffer, group * (SLABS * PANEL)), moved(buffer, TILE.rows * SIDE)
            begin_use(stages, turn)
            sums = tuple(fence_sums(each) for each in sums)
            sums = tuple(
                wgmma[VARIANT & LEFT_DEEP != 0, VARIANT & RIGHT_DEEP != 0](
                    each, moved(left, k * PANEL), right, step > 0
                )
                for k, each in enumerate(sums)
            )
            commit_wgmma()
            # This step's products stay in flight. Only the previous step's must end, so that its buffer can be freed.
            await_wgmma[1]()
            if step > 0:
                end_use[TILE.blocks](stages, earlier)
            earlier, turn = turn, next_turn[TILE.stages](turn)
        batch, top, first = place_tile[TILE](axes, counts, index)
        sums = tuple(await_sums[0](each) for each in sums)
        end_use[TILE.blocks](stages, earlier)
        for k, each in enumerate(sums):
            corner = top + u32(group * SLABS + k) * SIDE, first
            store_sums[F, INS, OUTS, VARIANT, CONVOLVES](plan, out, staging, batch, corner, each)
    await_stores[0]()


@on_gpu("THREADS", 1, "BLOCKS")
def run_hopper[F, INS, OUTS, VARIANT, TILE, CONVOLVES, THREADS, BLOCKS](
    left: TensorMap, right: TensorMap, out: TensorMap, copy: Any, counts: Counts
) -> None:
    shared: Annotated[list[INS[0]], "extern", "__shared__", "__align__(1024)"] = []
    plan, stages = bitcast[Plan](ref(copy)), bitcast[list[Stage]](moved(shared, Elements[TILE]))
    if threadIdx.x == 0:
        open_pipeline[TILE.stages, BLOCKS](stages, 4 * TILE.warpgroups)
    if BLOCKS > 1:
        cluster_sync()
    else:
        __syncthreads()
    group = warpgroup_index()
    if group == 0:
        if TILE.warpgroups == 2:
            set_registers[56]()
        if threadIdx.x < 32 and elect():
            produce[VARIANT, TILE, CONVOLVES](plan, (ref(left), ref(right)), shared, stages, counts)
    else:
        if TILE.warpgroups == 2:
            set_registers[224]()
        consume[F, INS, OUTS, VARIANT, TILE, CONVOLVES](plan, ref(out), shared, stages, counts, group - 1)


def image_map[T](plan: Plan) -> TensorMap:
    axes, windows = axes_of(plan), (window_of(plan, 0), window_of(plan, 1))
    shape = length(axes, DEPTH) * length(axes, BATCH), windows[0].size, windows[1].size, length(axes, IMAGE)
    last = tuple(w.padding - (length(axes, FILTER_COLUMN + k) - 1) * w.dilation for k, w in enumerate(windows))
    steps = windows[0].step, windows[1].step, stride(axes, LEFT, IMAGE)
    return pixel_map(
        data[T](axes, LEFT), shape, steps, tuple(-w.padding for w in windows), last, tuple(w.stride for w in windows)
    )


def launch_hopper[F, INS, OUTS, VARIANT, TILE, CONVOLVES](plan: Plan) -> None:
    THREADS: Final[i64] = 128 * (1 + TILE.warpgroups)
    axes = axes_of(plan)
    if CONVOLVES:
        left, right = (
            image_map[INS[0]](plan),
            map_of[INS[0], RIGHT, (DEPTH, COLUMN, FILTER_COLUMN, FILTER_ROW, BATCH)](axes),
        )
    else:
        loaded = count_loaded[VARIANT, TILE, CONVOLVES](axes)
        left = map_of[INS[0], LEFT, MatrixAxes[ROW, VARIANT & LEFT_DEEP]](axes, loaded[LEFT])
        right = map_of[INS[0], RIGHT, MatrixAxes[COLUMN, VARIANT & RIGHT_DEEP]](axes, loaded[RIGHT])
    down, across = (
        ceiling(count_rows[CONVOLVES](axes), TILE.rows * TILE.blocks),
        ceiling(length(axes, COLUMN), TILE.columns),
    )
    tiles = down * across * count_batches(axes)
    blocks = min(tiles, max(multiprocessor_count() // TILE.blocks, 1)) * TILE.blocks
    size = Elements[TILE] * sizeof(INS[0]) + TILE.stages * sizeof(Stage)
    run_hopper[F, INS, OUTS, VARIANT, TILE, CONVOLVES, THREADS, TILE.blocks][[[blocks, THREADS, size]]](
        left, right, output_map[INS, VARIANT, CONVOLVES](axes), copy_of[INS](plan), (u32(down), u32(across), u32(tiles))
    )
