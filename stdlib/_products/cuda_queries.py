"""Attention for a query or two, as in decoding. A block has one, and its teams of lanes take turns at the keys."""

import math
from typing import Annotated, Any, Final

import ndt
from ndt import Vector, bitcast, i32, i64, ref, sizeof, store, u64
from ndt._loops.cuda_moves import WIDE_ACCESS, Pack, load_pack, pack
from ndt._loops.cuda_places import on_gpu
from ndt._loops.plan import Plan, ceiling, data, length, moved, stride
from ndt._products.cuda_results import copy_of, store_row
from ndt._products.cuda_shapes import MOST_BLOCKS
from ndt._products.cuda_softmax import LOG2_E, count_keys, masked, power_of_two, soften
from ndt._products.plan import (
    ALIGNED,
    ALPHA,
    COLUMN,
    DEPTH,
    KEY,
    LEFT,
    NARROW_HEADS,
    RIGHT,
    ROW,
    ROWS_AND_BATCHES,
    VALUES,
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
from ndt.cuda import __shfl_xor_sync, __syncthreads, blockIdx, gridDim, threadIdx

THREADS, KEYS = 512, 4  # the second: of a team at once

type Lanes[T] = WIDE_ACCESS // sizeof(T)
type Team[T, VARIANT] = min((64 if VARIANT & NARROW_HEADS else 128) // Lanes[T], 32)
type Width[T, VARIANT] = Team[T, VARIANT] * Lanes[T]


def fetch[T, VARIANT, K, AXIS, B](axes: Plan, line: list[B], first: i64) -> Pack[B, Lanes[T]]:
    """Zeros past the line's end. An aligned line is whole packs, unless its elements are wider than T."""
    room = length(axes, AXIS) - first
    if VARIANT & ALIGNED and sizeof(B) <= sizeof(T):
        return load_pack[B, Lanes[T]](moved(line, first)) if room > 0 else Pack[B, Lanes[T]]()
    return pack[B, Lanes[T]](
        tuple(line[(first + k) * stride(axes, K, AXIS)] if k < room else B(0) for k in range(Lanes[T]))
    )


def unpacked[T, From](packed: Any) -> Any:
    return widened[T, From](bitcast[Vector[Stored[From], Lanes[T]]](packed))


def walk[T, HELD, VARIANT](plan: Plan, offsets: Any, seen: i64, left: i64) -> Any:
    """A team's sums and state. All teams take as many turns, so that a warp's can shuffle together."""
    TEAM: Final[i64] = Team[T, VARIANT]
    axes, team, own = axes_of(plan), threadIdx.x // TEAM, threadIdx.x % TEAM * Lanes[T]
    query, keys, values = (moved(data[Stored[HELD[k]]](axes, k), offsets[k]) for k in (LEFT, RIGHT, VALUES))
    sums, state = Vector[Sum[T], Lanes[T]](), (Sum[T](-math.inf), Sum[T](0))
    for start in range(0, seen, THREADS // TEAM * KEYS):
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
        weights, state, factor = soften[T, ()](scores, state, Sum[T](LOG2_E))
        sums *= factor
        for weight, each in zip(weights, held):
            sums += unpacked[T, HELD[VALUES]](each) * weight
    return sums, state


def merge[T, VARIANT](sums: list[Sum[T]], states: Any) -> Sum[T]:
    """One column of every team."""
    highest, total, result = Sum[T](-math.inf), Sum[T](0), Sum[T](0)
    for team in range(THREADS // Team[T, VARIANT]):
        highest = ndt.fmax(highest, states[team][0])
    for team in range(THREADS // Team[T, VARIANT]):
        factor = power_of_two[T]((states[team][0] - (Sum[T](0) if highest == -math.inf else highest)) * LOG2_E)
        total += states[team][1] * factor
        result += sums[team * Width[T, VARIANT]] * factor
    return 0 if total == 0 else result / total


@on_gpu(THREADS)
def run_queries[T, INS, HELD, OUTS, VARIANT](copy: Any, count: i64) -> None:
    sums: Annotated[list[Sum[T]], "__shared__", THREADS * Lanes[T]] = []
    states: Annotated[list[tuple[Sum[T], Sum[T]]], "__shared__", THREADS // Team[T, VARIANT]] = []
    plan = bitcast[Plan](ref(copy))
    axes = axes_of(plan)
    for index in range(blockIdx.x, count, gridDim.x):
        rest, x = divmod(u64(index), u64(ceiling(length(axes, COLUMN), Width[T, VARIANT])))
        position, left = position_on[ROWS_AND_BATCHES](axes, rest), i64(x) * Width[T, VARIANT]
        offsets = moved_on[ROWS_AND_BATCHES](axes, (i64(0),) * (len(INS) + 1), position)
        own, state = walk[T, HELD, VARIANT](
            plan, offsets, count_seen(plan, count_keys[INS](axes, offsets), position[0]), left
        )
        __syncthreads()
        store(sums, threadIdx.x * Lanes[T], own)
        if threadIdx.x % Team[T, VARIANT] == 0:
            states[threadIdx.x // Team[T, VARIANT]] = state
        __syncthreads()
        if threadIdx.x < Width[T, VARIANT]:
            result = merge[T, VARIANT](moved(sums, threadIdx.x), states)
            store_row[None, INS, OUTS, VARIANT, 1, 1](plan, offsets, left + threadIdx.x, (result,))


def launch_queries[INS, HELD, OUTS, VARIANT](plan: Plan) -> None:
    axes = axes_of(plan)
    count = ceiling(length(axes, COLUMN), Width[INS[0], VARIANT]) * length(axes, ROW) * count_batches(axes)
    run_queries[INS[0], INS, HELD, OUTS, VARIANT][[[min(count, MOST_BLOCKS), THREADS]]](copy_of[INS](plan), count)
