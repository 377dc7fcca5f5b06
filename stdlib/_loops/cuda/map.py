"""The GPU's loops for element-wise ops. Those for transposed inputs are in tiles.py.

flat                           a + b, contiguous    each thread moves two 16-byte packs of each operand
rows                           a + row              the same, after finding its row
strided2, strided4, general    a[::2, ::3] + b      one element at a time, on up to 2, 4 or 16 axes
"""

from typing import Any, Final

from ndt import i32, i64, sizeof, u32
from ndt._abi import FEW_AXES, MOST_AXES
from ndt._loops.cuda.moves import Lanes, Pack, evaluate_packs, fetch, fill, past_boundary, put, repeat, settle
from ndt._loops.cuda.places import divisors, locate, on_gpu, operands_of, split
from ndt._loops.cuda.tiles import tiles as tiles
from ndt._loops.cuda.tiles import wide_tiles as wide_tiles
from ndt._loops.plan import BITS, Plan, ceiling, evaluate, from_bits, length, size_from, to_bits
from ndt.cuda import blockIdx, threadIdx

THREADS = 128
PACKS = 2  # how many a thread loads before it computes, to keep enough bytes in flight


def fetch_packs[B, LANES, LATE](row: list[B], step: bool, columns: Any, width: i32) -> Any:
    """Starts the loads of an input's packs. An input that is broadcast along the row loads nothing yet."""
    nothing = Pack[B, LANES](), u32(0), u32(0)
    if not step:
        return tuple(nothing for _ in columns)
    return tuple(fetch[B, LANES, LATE](row, column, width) if column < width else nothing for column in columns)


def settle_packs[B, LANES, LATE](fetched: Any, row: list[B], value: Any, step: bool) -> Any:
    """Finishes what fetch_packs began. A broadcast element is loaded only now, since repeating it waits for it."""
    if step:
        return tuple(settle[B, LANES](each) if LATE else each[0] for each in fetched)
    repeated = fill[B, LANES](row[0]) if row else repeat[B, LANES](value)
    return tuple(repeated for _ in fetched)


@on_gpu(THREADS)
def run_rows[F, INS, OUTS, LANES](operands: Any, axes: Any, width: i32, count: u32) -> None:
    """All of a thread's packs are in one row, since finding a row costs more than a light op does."""
    N: Final[i64] = len(INS)
    LATE: Final[bool] = N <= 2  # with more inputs there are too few registers to put off their shifts
    row, place, apart = u32(0), u32(blockIdx.x * THREADS * PACKS + threadIdx.x), u32(THREADS)
    if len(axes) > 1:
        index = u32(blockIdx.x * THREADS + threadIdx.x)
        if index >= count:
            return
        (row, place), apart = split(index, axes[0]), axes[0][0]
    rows = locate[1](operands, axes, row)
    # A row is cut where the first output is aligned, so a column may be negative.
    lead = past_boundary[BITS[sizeof(OUTS[0])], LANES](rows[N])
    columns = tuple(i32(place + u32(k) * apart) * LANES - lead for k in range(PACKS))
    fetched = tuple(
        fetch_packs[BITS[sizeof(T)], LANES, LATE](start, strides[0] != 0, columns, width)
        for T, start, (_, _, strides) in zip(INS, rows, operands)
    )
    packs = tuple(
        settle_packs[BITS[sizeof(T)], LANES, LATE](each, start, number, strides[0] != 0)
        for T, each, start, (_, number, strides) in zip(INS, fetched, rows, operands)
    )
    for which, column in enumerate(columns):
        if column < width:
            results = evaluate_packs[F, INS, OUTS, LANES](tuple(each[which] for each in packs))
            for k in tuple(range(len(OUTS))):
                put[BITS[sizeof(OUTS[k])], LANES](rows[N + k], column, width, results[k])


def launch_rows[F, INS, OUTS, AXES, LANES](plan: Plan) -> None:
    N: Final[i64] = len(INS)
    operands, width = operands_of[INS + OUTS, AXES, i64](plan), length(plan, 0)
    lead = past_boundary[BITS[sizeof(OUTS[0])], LANES](operands[N][0])
    if any(step % LANES for step in operands[N][2][1:]):
        lead = LANES - 1
    packs = ceiling(lead + width, LANES)
    each = 2 if packs == 2 else ceiling(packs, PACKS)  # it takes two threads to write a whole sector at once
    count = each * size_from(plan, 1)
    axes = divisors[AXES](plan, each, length(plan, 1))
    run_rows[F, INS, OUTS, LANES][[[ceiling(count, THREADS), THREADS]]](operands, axes, width, count)


def flat[F, INS, OUTS](plan: Plan) -> None:
    launch_rows[F, INS, OUTS, 1, Lanes[INS, OUTS]](plan)


def rows[F, INS, OUTS](plan: Plan) -> None:
    launch_rows[F, INS, OUTS, FEW_AXES, Lanes[INS, OUTS]](plan)


@on_gpu(THREADS)
def run_strided[F, INS, OUTS, EACH](operands: Any, axes: Any, count: u32) -> None:
    """Neighbouring threads take neighbouring elements of the first output."""
    indices = tuple(u32(blockIdx.x * THREADS * EACH + k * THREADS + threadIdx.x) for k in range(EACH))
    places = tuple(locate[0](operands, axes, min(index, count - 1)) for index in indices)
    loaded = tuple(
        tuple(
            place[0] if pointer else BITS[sizeof(T)](number)
            for T, place, (pointer, number, _) in zip(INS, each, operands)
        )
        for each in places
    )
    for which in tuple(range(EACH)):
        if indices[which] < count:
            results = evaluate[F, OUTS](tuple(from_bits[T](bits) for T, bits in zip(INS, loaded[which])))
            for k in tuple(range(len(OUTS))):
                places[which][len(INS) + k][0] = to_bits(results[k])


def launch_strided[F, INS, OUTS, AXES, Offset, EACH](plan: Plan) -> None:
    count = size_from(plan, 0)
    run_strided[F, INS, OUTS, EACH][[[ceiling(count, THREADS * EACH), THREADS]]](
        operands_of[INS + OUTS, AXES, Offset](plan), divisors[AXES](plan, length(plan, 0), length(plan, 1)), count
    )


def strided2[F, INS, OUTS](plan: Plan) -> None:
    launch_strided[F, INS, OUTS, 2, i32, 8](plan)


def strided4[F, INS, OUTS](plan: Plan) -> None:
    launch_strided[F, INS, OUTS, 4, i32, 8](plan)


def general[F, INS, OUTS](plan: Plan) -> None:
    launch_strided[F, INS, OUTS, MOST_AXES, i64, 4](plan)
