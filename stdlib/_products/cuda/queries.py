"""Attention for one or two queries, as in decoding a token: q of (1, 64) against k and v of (1024, 64) gives (1, 64).

A tile of queries would be nearly empty, so a block takes a single query and divides the keys instead. Each team of
lanes takes a few keys in each iteration, and keeps its own online softmax. The block then merges its teams' sums.

If that would leave multiprocessors idle, the keys are cut into splits, each with a block of its own, and a second
launch merges those in the same way. This is known as flash-decoding.
"""

import math
from typing import Annotated, Any, Final

import ndt
from ndt import Vector, bitcast, i32, i64, ref, sizeof, store, u64
from ndt._abi import ALIGNED, ALPHA, COLUMN, DEPTH, KEY, LEFT, NARROW_HEADS, RIGHT, ROW, VALUES, WIDE_ACCESS
from ndt._loops.cuda.moves import Pack, load_pack, pack
from ndt._loops.cuda.places import on_gpu
from ndt._loops.plan import Plan, ceiling, data, has_scratch, length, moved, scratch, stride
from ndt._products.cuda.results import copy_of, store_row
from ndt._products.cuda.softmax import LOG2_E, count_keys, masked, online_softmax, power_of_two
from ndt._products.cuda.tiles import MOST_BLOCKS
from ndt._products.plan import (
    ROWS_AND_BATCHES,
    Stored,
    Sum,
    axes_of,
    count_batches,
    count_seen,
    factor_of,
    moved_on,
    position_on,
    widened,
)
from ndt.cuda import __shfl_xor_sync, __syncthreads, blockIdx, gridDim, multiprocessor_count, threadIdx

THREADS, KEYS = 512, 4  # KEYS is how many keys a team takes in one iteration
MOST_ITERATIONS = 8  # past which idle multiprocessors are worth a second launch

type Lanes[T] = WIDE_ACCESS // sizeof(T)
type Team[T, VARIANT] = min((64 if VARIANT & NARROW_HEADS else 128) // Lanes[T], 32)
type Width[T, VARIANT] = Team[T, VARIANT] * Lanes[T]
type BlockKeys[T, VARIANT] = THREADS // Team[T, VARIANT] * KEYS
type State[T] = tuple[Sum[T], Sum[T]]


def fetch[T, VARIANT, K, AXIS, B](axes: Plan, line: list[B], first: i64) -> Pack[B, Lanes[T]]:
    """Loads a pack of a line, with zeros past its end. An aligned line is whole packs, unless B is wider than T."""
    room = length(axes, AXIS) - first
    if VARIANT & ALIGNED and sizeof(B) <= sizeof(T):
        return load_pack[B, Lanes[T]](moved(line, first)) if room > 0 else Pack[B, Lanes[T]]()
    return pack[B, Lanes[T]](
        tuple(line[(first + k) * stride(axes, K, AXIS)] if k < room else B(0) for k in range(Lanes[T]))
    )


def unpacked[T, From](packed: Any) -> Any:
    return widened[T, From](bitcast[Vector[Stored[From], Lanes[T]]](packed))


def walk[T, HELD, VARIANT](plan: Plan, offsets: Any, seen: i64, left: i64) -> Any:
    """Gives a team's sums and softmax state.

    All teams make the same number of iterations, so that those in one warp can shuffle together.
    """
    TEAM: Final[i64] = Team[T, VARIANT]
    axes, team, own = axes_of(plan), threadIdx.x // TEAM, threadIdx.x % TEAM * Lanes[T]
    query, keys, values = (moved(data[Stored[HELD[k]]](axes, k), offsets[k]) for k in (LEFT, RIGHT, VALUES))
    sums, state = Vector[Sum[T], Lanes[T]](), (Sum[T](-math.inf), Sum[T](0))
    for start in range(blockIdx.y * BlockKeys[T, VARIANT], seen, gridDim.y * BlockKeys[T, VARIANT]):
        first = start + team * KEYS
        own_keys = tuple(first + k for k in range(KEYS))
        at = tuple(min(k, seen - 1) for k in own_keys)
        held = tuple(  # a weight of 0 would not hide an infinity
            fetch[T, VARIANT, VALUES, COLUMN](axes, moved(values, k * stride(axes, VALUES, KEY)), left + own)
            if k < seen
            else Pack[Stored[HELD[VALUES]], Lanes[T]]()
            for k in own_keys
        )
        scores = Vector[Sum[T], KEYS]()
        for depth in range(own, length(axes, DEPTH), Width[T, VARIANT]):
            packs = tuple(
                fetch[T, VARIANT, RIGHT, DEPTH](axes, moved(keys, k * stride(axes, RIGHT, KEY)), depth) for k in at
            )
            asked = unpacked[T, HELD[LEFT]](fetch[T, VARIANT, LEFT, DEPTH](axes, query, depth))
            scores += Vector[Sum[T], KEYS](sum(asked * unpacked[T, HELD[RIGHT]](each)) for each in packs)
        for bit in tuple(range((TEAM - 1).bit_length())):
            scores += __shfl_xor_sync(0xFFFFFFFF, scores, 1 << bit)
        scores = masked[1, 1](scores * factor_of[T](plan, ALPHA), i32(max(min(seen - first, KEYS), 0)))
        weights, state, factor = online_softmax[T, ()](scores, state, Sum[T](LOG2_E))
        sums *= factor
        for weight, each in zip(weights, held):
            sums += unpacked[T, HELD[VALUES]](each) * weight
    return sums, state


def merge[T, VARIANT](sums: list[Sum[T]], states: list[State[T]], count: i64) -> tuple[Sum[T], State[T]]:
    """Merges this thread's column of `count` teams or blocks, by scaling each one's sum to the highest score."""
    highest, total, result = Sum[T](-math.inf), Sum[T](0), Sum[T](0)
    for k in range(count):
        highest = ndt.fmax(highest, states[k][0])
    for k in range(count):
        factor = power_of_two[T]((states[k][0] - (Sum[T](0) if highest == -math.inf else highest)) * LOG2_E)
        total += states[k][1] * factor
        result += sums[k * Width[T, VARIANT] + threadIdx.x] * factor
    return result, (highest, total)


@on_gpu(THREADS)
def run_queries[T, INS, HELD, OUTS, VARIANT](copy: Any, count: i64, partial: Any, splits: i64, merges: bool) -> None:
    """`partial` is scratch memory, which holds the softmax state of each split, and then all their sums."""
    TEAM: Final[i64] = Team[T, VARIANT]
    WIDTH: Final[i64] = Width[T, VARIANT]
    sums: Annotated[list[Sum[T]], "__shared__", THREADS * Lanes[T]] = []
    states: Annotated[list[State[T]], "__shared__", THREADS // TEAM] = []
    plan = bitcast[Plan](ref(copy))
    axes = axes_of(plan)
    for index in range(blockIdx.x, count, gridDim.x):
        rest, x = divmod(u64(index), u64(ceiling(length(axes, COLUMN), WIDTH)))
        position, left = position_on[ROWS_AND_BATCHES](axes, rest), i64(x) * WIDTH
        offsets = moved_on[ROWS_AND_BATCHES](axes, (i64(0),) * (len(INS) + 1), position)
        if not merges:
            seen = count_seen(plan, count_keys[INS](axes, offsets), position[0])
            own, state = walk[T, HELD, VARIANT](plan, offsets, seen, left)
            __syncthreads()
            store(sums, threadIdx.x * Lanes[T], own)
            if threadIdx.x % TEAM == 0:
                states[threadIdx.x // TEAM] = state
            __syncthreads()
        if threadIdx.x < WIDTH:
            kept_states = moved(partial, index * splits)
            kept_sums = moved(bitcast[list[Sum[T]]](moved(partial, count * splits)), index * splits * WIDTH)
            if merges:
                result, merged = merge[T, VARIANT](kept_sums, kept_states, splits)
            else:
                result, merged = merge[T, VARIANT](sums, states, THREADS // TEAM)
            if merges or splits == 1:
                result = 0 if merged[1] == 0 else result / merged[1]
                store_row[None, INS, OUTS, VARIANT, 1, 1](plan, offsets, left + threadIdx.x, (result,))
            else:
                kept_sums[blockIdx.y * WIDTH + threadIdx.x] = result
                if threadIdx.x == 0:
                    kept_states[blockIdx.y] = merged


def launch_queries[T, INS, HELD, OUTS, VARIANT](plan: Plan) -> None:
    axes = axes_of(plan)
    count = ceiling(length(axes, COLUMN), Width[T, VARIANT]) * length(axes, ROW) * count_batches(axes)
    iterations = ceiling(length(axes, KEY), BlockKeys[T, VARIANT])
    splits = max(min(multiprocessor_count() // count, iterations // 2), 1) if iterations > MOST_ITERATIONS else 1
    if splits > 1 and not has_scratch(plan, splits * count * (Width[T, VARIANT] + 2) * sizeof(Sum[T])):
        return
    for merges in range(1 + (splits > 1)):
        run_queries[T, INS, HELD, OUTS, VARIANT][[[[min(count, MOST_BLOCKS), 1 if merges else splits], THREADS]]](
            copy_of[INS](plan), count, scratch[State[T]](plan), splits, merges == 1
        )
