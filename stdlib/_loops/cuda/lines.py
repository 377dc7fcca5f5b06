"""Finds and moves the packs of a reduction, scan or spread on the GPU. A pack is LANES neighbours along one axis.

A pack of four f32 is one 16-byte load if it is dense and aligned, and otherwise four loads. Which thread takes which
element never depends on an address, so the bits of a result do not either.

A kernel gets a copy of the planner's two plans, and makes a `job` of it for its helpers. That is a tuple, indexed by
the constants below: pointers to the two plans, what `finish` takes, the steps ACROSS the results and ALONG the reduced
axis, and whether all packs are known to be aligned. Steps and offsets have one entry for each operand, and last the
index's.
"""

from typing import Any, Final

from ndt import bitcast, i32, i64, sizeof, u32, u64, unroll
from ndt._abi import OPERAND_WORDS, OPERANDS, RANK
from ndt._loops.cuda.moves import Pack, element, load_pack, pack, past_boundary, store_whole
from ndt._loops.cuda.places import mod
from ndt._loops.plan import BITS, Plan, advanced, ceiling, data, length, moved, strides, to_bits
from ndt._loops.reducer import closing_of, first_index, kept_of, reduced_of

KEPT_AXES, REDUCED_AXES, CLOSING, ACROSS, ALONG, IS_ALIGNED = range(6)

# What the planner promises of the rows, which spares instructions and registers. DENSE: the elements and the outputs
# have steps of 1, and the rest 0 or 1. ALIGNED: all have steps of 1, and are whole, aligned packs.
ANYTHING, DENSE, ALIGNED = range(3)

type Words[INS, OUTS] = tuple[(i64,) * (OPERANDS + (len(INS + OUTS) + 1) * OPERAND_WORDS)]


def copy_of[R, INS, OUTS](plan: Plan) -> Any:
    """Copies what a kernel needs of the plan, to pass it by value."""
    kept, reduced = bitcast[list[Words[INS, OUTS]]](kept_of(plan)), bitcast[list[Words[INS, OUTS]]](reduced_of(plan))
    return kept[0], reduced[0], closing_of[R](plan)


def job_of[R, INS, OUTS, ROWS](copy: Any) -> Any:
    """Makes the job from a pointer to the kernel's argument.

    Through a pointer, the kernel can index the axes at run time and still leave them in constant memory.
    """
    COUNT: Final[i64] = len(INS + OUTS) + 1
    kept = bitcast[Plan](copy)
    reduced = moved(kept, sizeof(Words[INS, OUTS]) // sizeof(i64))
    along = tuple(
        step
        if ROWS == ANYTHING or k == COUNT - 1
        else i64(step != 0 if ROWS == DENSE and R.ELEMENTS <= k < len(INS) else 1)
        for k, step in enumerate(strides[COUNT](reduced, 0))
    )
    return kept, reduced, copy[0][CLOSING], strides[COUNT](kept, 0), along, ROWS == ALIGNED


@mod.compile_fn(c_attrs=["__noinline__"])
def divide(count: u64, by: u64) -> tuple[u64, u64]:
    """divmod, out of line. Four copies of a 64-bit division would add a tenth to a reduction's build."""
    quotient = count // by
    return quotient, count - quotient * by


def find_line(plan: Plan, base: Any, at: i64, each: i64) -> Any:
    """Splits a flat position into a line along the first axis and a place in that line, where each line has `each`
    places. Gives the line's offsets, and the place.
    """
    if plan[RANK] == 1:
        return base, at
    offsets, (rest, place) = base, divide(at, each)
    for axis in unroll(range(1, i32(plan[RANK])), 1):
        position = rest
        if axis + 1 < plan[RANK]:
            rest, position = divide(rest, length(plan, axis))
        offsets = advanced(offsets, strides[len(base)](plan, axis), i64(position))
    return offsets, i64(place)


def origin_of[INS, OUTS](job: Any) -> Any:
    return (i64(0),) * len(INS + OUTS) + (first_index[INS, OUTS](job[KEPT_AXES]),)


def find_kept[INS, OUTS, LANES](job: Any, at: i64) -> Any:
    """The offsets of a pack of results, and how many of its lanes have one."""
    kept = job[KEPT_AXES]
    offsets, place = find_line(kept, origin_of[INS, OUTS](job), at, ceiling(length(kept, 0), LANES))
    filled = i32(1 if LANES == 1 else min(length(kept, 0) - place * LANES, LANES))
    return advanced(offsets, job[ACROSS], place * LANES), filled


def place_of[T, K](job: Any, offsets: Any) -> list[BITS[sizeof(T)]]:
    return moved(data[BITS[sizeof(T)]](job[KEPT_AXES], K), offsets[K])


def gather[B, LANES](first: list[B], step: i64, filled: i32) -> Pack[B, LANES]:
    """Loads a pack lane by lane. Lanes that have no element repeat the first, so that the op sees only real ones."""
    return pack[B, LANES](tuple(first[lane * step if lane < filled else 0] for lane in range(LANES)))


def fetch_lines[B, LANES](places: Any, step: i64, share_a_row: bool, is_promised: bool) -> Any:
    """Loads a pack for each (first element, count of filled lanes) in `places`.

    It chooses one way to load them all, so that no branch comes between the loads and they are in flight together.
    """
    is_whole, is_aligned, nothing = step == 1, True, Pack[B, LANES]()
    for k, (first, filled) in enumerate(places):
        is_whole &= u32(filled - 1) >= LANES - 1
        if k == 0 or not share_a_row:  # the packs of one row are all aligned if the first is
            is_aligned &= past_boundary[B, LANES](first) == 0
    if is_promised or (is_whole and is_aligned):
        return tuple(load_pack[B, LANES](first) if filled > 0 else nothing for first, filled in places)
    if is_whole:
        return tuple(gather[B, LANES](first, 1, LANES) if filled > 0 else nothing for first, filled in places)
    return tuple(gather[B, LANES](first, step, filled) if filled > 0 else nothing for first, filled in places)


def in_lane[TYPES, LANES](packs: Any, lane: i64) -> Any:
    return tuple(element[T, LANES](each, lane) for T, each in zip(TYPES, packs))


def put_line[B](first: list[B], step: i64, filled: i32, lanes: Any, is_promised: bool) -> None:
    if is_promised or (step == 1) & (filled >= len(lanes)) & (past_boundary[B, len(lanes)](first) == 0):
        store_whole[B, len(lanes)](first, pack[B, len(lanes)](lanes))
        return
    for lane, bits in enumerate(lanes):
        if lane < filled:
            first[lane * step] = bits


def put_outputs[INS, OUTS](job: Any, offsets: Any, steps: Any, filled: i32, lanes: Any) -> None:
    """Stores a pack of each output. `lanes` has a tuple for each lane, with a number for each output."""
    for k, T in enumerate(OUTS):
        bits = tuple(to_bits(lane[k]) for lane in lanes)
        put_line(place_of[T, len(INS) + k](job, offsets), steps[len(INS) + k], filled, bits, job[IS_ALIGNED])
