"""Flash attention for f16 and bf16 on Hopper, for heads of up to 128 elements. It is scheduled as FlashAttention-3 is.

A tile of 128 queries meets the keys 128 at a time, and keeps its sums in registers by an online softmax (softmax.py):

    scores = queries @ keys.T    ->    weights, factor    ->    sums = sums * factor + weights @ values

The kernel is persistent, with one block on each multiprocessor, and warp-specialised. One producer thread loads
queries, keys and values by TMA into three pipelines, and two consumer warpgroups each take 64 of the queries. The
tensor cores should never wait for a softmax, so there are two overlaps:
- A warpgroup computes one tile's softmax while the tensor cores multiply the previous tile's weights and values.
- The two warpgroups alternate in starting their products (ping-pong), so one's softmax runs beside the other's
  products.
"""

import math
from typing import Annotated, Any, Final

from ndt import Vector, bitcast, f32, i32, i64, ref, sizeof, store, u32
from ndt._abi import ALPHA, COLUMN, DEPTH, IS_CAUSAL, KEY, LEFT, NARROW_HEADS, RIGHT, ROW, VALUES
from ndt._loops.cuda.places import on_gpu
from ndt._loops.plan import Plan, ceiling, length, moved
from ndt._products.cuda.results import copy_of
from ndt._products.cuda.softmax import LOG2_E, count_keys, inverse_total, masked, online_softmax
from ndt._products.cuda.tensor_maps import STAGING, map_of, output_map, own_batch, store_sums
from ndt._products.plan import BATCHES, axes_of, batch_offsets, count_batches, count_seen, factor_of, position_on
from ndt.cuda import TensorMap, __syncthreads, blockIdx, gridDim, lane_index, multiprocessor_count, threadIdx
from ndt.tiles import (
    PANEL,
    SIDE,
    Stage,
    Turn,
    await_stores,
    await_sums,
    begin_fill,
    begin_use,
    commit_wgmma,
    elect,
    end_use,
    fence_sums,
    load_panel,
    next_turn,
    open_pipeline,
    pack_pairs,
    publish_writes,
    set_registers,
    signal_threads,
    sync_threads,
    warpgroup_index,
    wgmma,
    wgmma_registers,
)

# The queries or keys in a tile, the threads of a block, and how many of those multiply.
TILE, THREADS, CONSUMERS = 128, 384, 256
STAGES = 2  # the buffers for keys, and for values. The queries have one
FIRST_BUFFER = (0, 1, 1 + STAGES)
BUFFERS = 1 + 2 * STAGES
PING_PONG, CLEARED = 1, 3  # the numbers of two pairs of barriers, each with one for each consumer warpgroup
PARTNERS = (1, 2)  # the bits in which the four lanes that share a row differ

type Elements[SIZE] = BUFFERS * TILE * SIZE + CONSUMERS // 32 * STAGING


def buffer_of[K, SIZE, T](shared: list[T], turn: Turn) -> list[T]:
    """The current buffer of operand K. It has TILE rows for each 64 elements of a head."""
    return moved(shared, (FIRST_BUFFER[K] + turn.stage) * (TILE * SIZE))


def stages_of[K, SIZE](shared: Any) -> list[Stage]:
    return moved(bitcast[list[Stage]](moved(shared, Elements[SIZE])), FIRST_BUFFER[K])


def find_work[INS](plan: Plan, work: u32) -> Any:
    """Finds this block's tile of queries in the round `work`. Gives whether there is one, its batch, its first query,
    the number of keys, and how many tiles of keys it sees.

    Under a causal mask, later queries see more keys. So a block takes a tile from the end and then the matching one
    from the start, which gives all blocks the same amount of work.
    """
    axes = axes_of(plan)
    tiles, shift = u32(ceiling(length(axes, ROW), TILE)), u32(plan[IS_CAUSAL])
    index, place = divmod(u32(blockIdx.x) + (work >> shift) * u32(gridDim.x), (tiles + shift) >> shift)
    batch = position_on[BATCHES](axes, index)
    is_early = work & shift != 0
    top = (place if is_early else tiles - 1 - place) * TILE
    keys = i32(count_keys[INS](axes, batch_offsets[INS](axes, batch)))
    steps = max(i32(ceiling(count_seen(plan, keys, top + TILE - 1), TILE)), i32(1))
    return not (is_early and 2 * place + 1 == tiles), batch, top, keys, steps


def count_rounds(plan: Plan, units: u32) -> u32:
    return (units - u32(blockIdx.x) + u32(gridDim.x) - 1) // u32(gridDim.x) << plan[IS_CAUSAL]


def load_tile[K, SIZE, T](axes: Plan, maps: Any, shared: list[T], turn: Turn, batch: Any, first: i32) -> None:
    buffer, done = (
        buffer_of[K, SIZE](shared, turn),
        begin_fill(stages_of[K, SIZE](shared), turn, TILE * SIZE * sizeof(T)),
    )
    for k in tuple(range(SIZE // SIDE * 2)):
        load_panel(
            moved(buffer, k * PANEL), maps[K], (k // 2 * SIDE, first + k % 2 * SIDE, *own_batch[K](axes, batch)), done
        )


def produce[INS, SIZE](plan: Plan, maps: Any, shared: list[INS[0]], units: u32) -> None:
    """The producer.

    It loads the keys from the last tile to the first, so that the masked ones come first, and keeps them one tile ahead
    of the values.
    """
    axes, of_queries, turn = axes_of(plan), Turn(0, 0), Turn(0, 0)
    for work in range(count_rounds(plan, units)):
        exists, batch, top, _, steps = find_work[INS](plan, work)
        if not exists:
            continue
        load_tile[RIGHT, SIZE](axes, maps, shared, turn, batch, (steps - 1) * TILE)
        load_tile[LEFT, SIZE](axes, maps, shared, of_queries, batch, top)
        of_queries = next_turn[1](of_queries)
        for step in range(steps - 1, -1, -1):
            if step > 0:
                load_tile[RIGHT, SIZE](axes, maps, shared, next_turn[STAGES](turn), batch, (step - 1) * TILE)
            load_tile[VALUES, SIZE](axes, maps, shared, turn, batch, step * TILE)
            turn = next_turn[STAGES](turn)


def start_scores[SIZE, T](scores: Any, shared: list[T], turn: Turn, group: i32) -> Any:
    """Waits for the keys and for the other warpgroup's signal, and starts scores = queries @ keys.T."""
    queries, keys = moved(shared, group * PANEL), buffer_of[RIGHT, SIZE](shared, turn)
    begin_use(stages_of[RIGHT, SIZE](shared), turn)
    sync_threads(PING_PONG + group, CONSUMERS)
    scores = fence_sums(scores)
    for k in tuple(range(SIZE // SIDE)):
        scores = wgmma[True, True](scores, moved(queries, 2 * k * PANEL), moved(keys, 2 * k * PANEL), k > 0)
    commit_wgmma()
    return scores


def start_values[SIZE, T](sums: Any, factors: Any, weights: Any, shared: list[T], turn: Turn) -> Any:
    """Starts sums = sums * factors + weights @ values."""
    sums = tuple(row * factor for row, factor in zip(sums, factors))
    sums = wgmma_registers[False](fence_sums(sums), weights, buffer_of[VALUES, SIZE](shared, turn), 2 * PANEL)
    commit_wgmma()
    return sums


def clear_values[SIZE, T](shared: list[T], turn: Turn, used: i32, group: i32) -> None:
    """Zeroes the values past the key length. They may be NaN, which a weight of 0 would not hide."""
    for place in range(used * SIDE + threadIdx.x % 128 * 8, TILE * SIDE, 128 * 8):
        for k in tuple(range(SIZE // SIDE)):
            store(buffer_of[VALUES, SIZE](shared, turn), k * TILE * SIDE + place, Vector[T, 8]())
    publish_writes()
    sync_threads(CLEARED + group, 128)


def take_softmax[T](scores: Any, states: Any, scale: f32, seen: Any, first: i32, least: i32) -> Any:
    """Masks the scores of the keys from `first` on, and gives each row's weights, new state and factor.

    `seen` is how many keys each row sees, less the thread's first column. `least` is the fewest that any row of the
    warpgroup sees, so a tile below that needs no mask.
    """
    if first + TILE > least:
        scores = tuple(masked[2, 8](row, count - first) for row, count in zip(scores, seen))
    updates = tuple(online_softmax[T, PARTNERS](row, state, scale) for row, state in zip(scores, states))
    return tuple(tuple(each[k] for each in updates) for k in range(3))


def attend_tile[SIZE, T](plan: Plan, shared: list[T], turn: Turn, group: i32, top: u32, keys: i32, steps: i32) -> Any:
    """Walks one tile of queries through its keys. Gives the finished rows, and the pipelines' next position."""
    lane, scale = lane_index(), factor_of[T](plan, ALPHA) * LOG2_E
    row = top + (threadIdx.x // 32 - 4) * 16 + lane // 4
    seen = tuple(i32(count_seen(plan, keys, row + k) - lane % 4 * 2) for k in (0, 8))
    least, first = i32(count_seen(plan, keys, top + group * SIDE)), (steps - 1) * TILE
    sums, scores = (Vector[f32, SIZE // 4](),) * 2, (Vector[f32, TILE // 4](),) * 2
    scores = start_scores[SIZE](scores, shared, turn, group)
    signal_threads(PING_PONG + 1 - group, CONSUMERS)
    scores = await_sums[0](scores)
    end_use[1](stages_of[RIGHT, SIZE](shared), turn)
    scores, states, factors = take_softmax[T](scores, ((f32(-math.inf), f32(0)),) * 2, scale, seen, first, least)
    weights = tuple(pack_pairs[T](each) for each in scores)
    begin_use(stages_of[VALUES, SIZE](shared), turn)
    if keys < min(first + TILE, length(axes_of(plan), KEY)):
        clear_values[SIZE](shared, turn, keys - first, group)
    while first > 0:
        first -= TILE
        earlier, turn = turn, next_turn[STAGES](turn)
        scores = start_scores[SIZE](scores, shared, turn, group)
        sums = start_values[SIZE](sums, factors, weights, shared, earlier)
        signal_threads(PING_PONG + 1 - group, CONSUMERS)
        scores = await_sums[1](scores)
        end_use[1](stages_of[RIGHT, SIZE](shared), turn)
        scores, states, factors = take_softmax[T](scores, states, scale, seen, first, least)
        # ptxas moves a wait for wgmma to the top of its basic block, which would put the next one before the softmax
        # and lose the overlap. The spin loop in begin_use ends the block, so this call must stay between the two.
        begin_use(stages_of[VALUES, SIZE](shared), turn)
        sums = await_sums[0](sums)
        end_use[1](stages_of[VALUES, SIZE](shared), earlier)
        weights = tuple(pack_pairs[T](each) for each in scores)
    end_use[1](stages_of[LEFT, SIZE](shared), Turn(0, 0))
    sums = start_values[SIZE](sums, factors, weights, shared, turn)
    inverses = tuple(inverse_total[PARTNERS](total) for _, total in states)
    sums = await_sums[0](sums)
    end_use[1](stages_of[VALUES, SIZE](shared), turn)
    return tuple(each * inverse for each, inverse in zip(sums, inverses)), next_turn[STAGES](turn)


def consume[INS, OUTS, VARIANT, SIZE](
    plan: Plan, out: list[TensorMap], shared: list[INS[0]], units: u32, group: i32
) -> None:
    """A consumer warpgroup, which computes and stores its 64 queries of each of the block's tiles."""
    of_queries, turn = Turn(0, 0), Turn(0, 0)
    staging = moved(shared, BUFFERS * TILE * SIZE + (threadIdx.x // 32 - 4) * STAGING)
    if group == 1:
        signal_threads(PING_PONG, CONSUMERS)
    for work in range(count_rounds(plan, units)):
        exists, batch, top, keys, steps = find_work[INS](plan, work)
        if not exists:
            continue
        begin_use(stages_of[LEFT, SIZE](shared), of_queries)
        of_queries = next_turn[1](of_queries)
        sums, turn = attend_tile[SIZE](plan, shared, turn, group, top, keys, steps)
        store_sums[None, INS, OUTS, VARIANT, False](plan, out, staging, batch, (top + u32(group) * SIDE, u32(0)), sums)
    if group == 0:
        sync_threads(PING_PONG, CONSUMERS)  # takes the other warpgroup's last signal
    await_stores[0]()


@on_gpu(THREADS, 1)
def run_flash[INS, OUTS, VARIANT, SIZE](
    queries: TensorMap, keys: TensorMap, values: TensorMap, out: TensorMap, copy: Any, units: u32
) -> None:
    shared: Annotated[list[INS[0]], "extern", "__shared__", "__align__(1024)"] = []
    plan = bitcast[Plan](ref(copy))
    if threadIdx.x == 0:
        open_pipeline[BUFFERS, 1](stages_of[LEFT, SIZE](shared), CONSUMERS // 32)
    __syncthreads()
    group = warpgroup_index()
    if group == 0:
        set_registers[56]()
        if threadIdx.x < 32 and elect():
            produce[INS, SIZE](plan, (ref(queries), ref(keys), ref(values)), shared, units)
    else:
        set_registers[224]()
        consume[INS, OUTS, VARIANT, SIZE](plan, ref(out), shared, units, group - 1)


def launch_flash[INS, OUTS, VARIANT](plan: Plan) -> None:
    SIZE: Final[i64] = 64 if VARIANT & NARROW_HEADS else 128
    axes = axes_of(plan)
    units = ceiling(length(axes, ROW), TILE << plan[IS_CAUSAL]) * count_batches(axes)
    maps = (
        map_of[INS[0], LEFT, (DEPTH, ROW, *BATCHES)](axes),
        map_of[INS[0], RIGHT, (DEPTH, KEY, *BATCHES)](axes),
        map_of[INS[0], VALUES, (COLUMN, KEY, *BATCHES)](axes),
    )
    size = Elements[SIZE] * sizeof(INS[0]) + BUFFERS * sizeof(Stage)
    run_flash[INS, OUTS, VARIANT, SIZE][[[min(units, multiprocessor_count()), THREADS, size]]](
        *maps, output_map[INS, VARIANT, False](axes), copy_of[INS](plan), u32(units)
    )
