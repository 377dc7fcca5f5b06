"""Copies one slice of a factor from global to shared memory, from any layout and dtype, with all of a block's threads.

A Feed says how, and is worked out at compile time. For example, an aligned row-major bf16 slice of 128 lines by 32
depths goes in 16-byte `cp.async` copies. Four threads take each line, so each of 128 threads serves four lines.

A thread serves the same lines in every slice, so it finds them once. It describes each by a tuple:

    a line     (its address, how many lines from there exist, x, y)
    a depth    (its offset in bytes, how many depths from there exist, x, y)

x and y place a convolution's element in its image. Depths past the end become zeros. Lines past the end give sums that
nobody stores, so they may hold anything.
"""

from typing import Any, NamedTuple

from ndt import bitcast, i32, i64, sizeof, u32, u64
from ndt._abi import DEPTH, DTYPES, FILTER_COLUMN, FILTER_ROW, IMAGE, LEFT, WIDE_ACCESS
from ndt._loops.cuda.moves import Pack, element, load_pack, pack, store_pack
from ndt._loops.cuda.places import split
from ndt._loops.plan import BITS, Plan, as_bits, data, moved, stride, to_bits
from ndt._products.cuda.tiles import Tile
from ndt._products.cuda.warps import Extent, Pitch, Threads
from ndt._products.plan import RowAxes, axes_of, position_on, window_of
from ndt.cuda import ptx, threadIdx
from ndt.tiles import copy_async

MATRIX, PIXELS, FILTERS = range(3)
FILTER_AXES = DEPTH, FILTER_COLUMN, FILTER_ROW


class Feed(NamedTuple):
    """How one factor is copied. All of it is known at compile time."""

    form: i64  # MATRIX, or a convolution's PIXELS or FILTERS
    operand: i64
    line_axis: i64
    depth_axis: i64
    dtype: i64  # the array's dtype, as an index into DTYPES
    is_deep: bool  # in the array
    stays_deep: bool  # in shared memory
    width: i64  # elements in one copy
    along: i64  # threads along the array's nearer axis
    line_gap: i64  # between the lines of one thread
    depth_gap: i64
    lines: i64
    depths: i64
    pitch: i64  # the stride of the slice in shared memory
    extent: i64  # its size there, in elements
    is_async: bool


type Bits[FEED] = BITS[sizeof(DTYPES[FEED.dtype])]
# What a thread holds of one copy. A narrow element has a word to itself, since packing it would wait for the load.
type Loaded[FEED] = Pack[Bits[FEED], FEED.width] if FEED.width > 1 else u64 if Bits[FEED] == u64 else u32


def plan_feed(dtype: Any, dtypes: Any, tile: Tile, lines: i64, source: Any, is_deep: bool, is_aligned: bool) -> Feed:
    """Works out a Feed. `source` is its first four fields, and `dtypes` has each operand's dtype in memory."""
    own = dtypes[source[1]]
    stays_deep, size = is_deep and tile.uses_mma, max(sizeof(dtype), sizeof(own))
    width = WIDE_ACCESS // size if is_aligned and is_deep == stays_deep else 1
    along = min((tile.depth if is_deep else lines) // width, Threads[tile])
    gaps = (Threads[tile] // along, along * width)
    room = Pitch[dtype, tile, lines, stays_deep], Extent[dtype, tile, lines, stays_deep]
    counts = (*(gaps if is_deep else gaps[::-1]), lines, tile.depth)
    is_async = own == dtype and width * size >= 4
    return Feed(*source, DTYPES.index(own), is_deep, stays_deep, width, along, *counts, *room, is_async)


def own_place[FEED]() -> tuple[i32, i32]:
    """This thread's first line and depth."""
    slow, fast = i32(threadIdx.x // FEED.along), i32(threadIdx.x % FEED.along * FEED.width)
    return (slow, fast) if FEED.is_deep else (fast, slow)


def find_line[FEED, T](plan: Plan, origin: list[T], line: i64, count: i64) -> Any:
    axes = axes_of(plan)
    filled = i32(max(min(count - line, FEED.width), 0))
    line = line if filled else 0
    if FEED.form != PIXELS:
        return bitcast[u64](moved(origin, line * stride(axes, FEED.operand, FEED.line_axis))), filled, i32(0), i32(0)
    x, y, image = position_on[RowAxes[True]](axes, u64(line))
    across, down = window_of(plan, 0), window_of(plan, 1)
    left, top = i64(x) * across.stride - across.padding, i64(y) * down.stride - down.padding
    offset = i64(image) * stride(axes, LEFT, IMAGE) + left * across.step + top * down.step
    return bitcast[u64](moved(origin, offset)), filled, i32(left), i32(top)


def depth_step[FEED](plan: Plan) -> i64:
    return 1 if FEED.is_deep and FEED.width > 1 else stride(axes_of(plan), FEED.operand, FEED.depth_axis)


def find_lines[FEED](plan: Plan, offsets: Any, first: i64, count: i64) -> Any:
    """Finds this thread's lines, in a tile that starts at the line `first` of `count`.

    A matrix's lines start at this thread's own depth, so that the offsets of the depths are the same for a whole warp.
    """
    line, depth = own_place[FEED]()
    origin = moved(data[Bits[FEED]](axes_of(plan), FEED.operand), offsets[FEED.operand])
    own = moved(origin, depth * depth_step[FEED](plan)) if FEED.form == MATRIX else origin
    return tuple(find_line[FEED](plan, own, first + line + k, count) for k in range(0, FEED.lines, FEED.line_gap))


def find_depth[FEED](plan: Plan, start: i64, ahead: i32, left: Any, divisors: Any) -> Any:
    """Finds one of this thread's depths in the slice at `start`.

    `left` is how many depths remain from there, or None for a whole slice. `divisors` cut a filter's depth into its
    channel, x and y.
    """
    axes, own, filled, size = axes_of(plan), own_place[FEED]()[1] + ahead, i32(FEED.width), sizeof(Bits[FEED])
    if left is not None or FEED.depth_gap > FEED.depths:
        filled = max(min(i32(FEED.depths if left is None else left) - own, filled), i32(0))
    if FEED.form == MATRIX:
        return (start + ahead) * (depth_step[FEED](plan) * size), filled, i32(0), i32(0)
    tap, channel = split(u32(start + own), divisors[0])
    y, x = split(tap, divisors[1])
    offset = sum(k * stride(axes, FEED.operand, axis) for k, axis in zip((channel, x, y), FILTER_AXES))
    return offset * size, filled, i32(x * window_of(plan, 0).dilation), i32(y * window_of(plan, 1).dilation)


def count_filled[FEED](plan: Plan, line: Any, depth: Any) -> i32:
    """How many elements of one copy to read; the rest become zeros.

    A line past the end has the address of the first line. Narrow copies simply read that. Wide ones bypass the L1
    cache, and would all queue for that one address, so they read nothing.
    """
    along, other = (depth[1], line[1]) if FEED.is_deep else (line[1], depth[1])
    filled = depth[1] if FEED.width == 1 else along if other else i32(0)
    if FEED.form != PIXELS:
        return filled
    is_inside = u32(line[2] + depth[2]) < u32(window_of(plan, 0).size)
    return filled if is_inside & (u32(line[3] + depth[3]) < u32(window_of(plan, 1).size)) else 0


def own_slots[FEED, T](tile: list[T]) -> Any:
    """Where this thread's copies go, and whether each is in the tile, which may have fewer than there are threads."""
    line, depth = own_place[FEED]()
    down, along = (FEED.pitch, 1) if FEED.stays_deep else (1, FEED.pitch)
    first = moved(tile, line * i32(down) + depth * i32(along))
    is_used = (FEED.line_gap <= FEED.lines or line < FEED.lines) and (
        FEED.depth_gap <= FEED.depths or depth < FEED.depths
    )
    return tuple(
        (moved(first, k * down + n * along), is_used)
        for n in range(0, FEED.depths, FEED.depth_gap)
        for k in range(0, FEED.lines, FEED.line_gap)
    )


def hold[FEED](source: list[Bits[FEED]], filled: i32) -> Loaded[FEED]:
    """Loads one copy into registers."""
    if FEED.width == 1:
        return (
            ptx[Loaded[FEED]](f"ld.global.u{8 * sizeof(Bits[FEED])} %0, [%1];", source) if filled else Loaded[FEED](0)
        )
    if filled == FEED.width:
        return load_pack[Bits[FEED], FEED.width](source)
    return pack[Bits[FEED], FEED.width](tuple(source[k] if k < filled else Bits[FEED](0) for k in range(FEED.width)))


def begin_copy[FEED, T](plan: Plan, tile: list[T], lines: Any, start: i64, left: Any, divisors: Any) -> Any:
    """Starts to copy a slice.

    Elements that must be converted, or are too small for an asynchronous copy, are loaded into registers and returned,
    for `end_copy` to store.
    """
    depths = tuple(find_depth[FEED](plan, start, n, left, divisors) for n in range(0, FEED.depths, FEED.depth_gap))
    sources = tuple(
        (bitcast[list[Bits[FEED]]](line[0] + u64(depth[0])), count_filled[FEED](plan, line, depth))
        for depth in depths
        for line in lines
    )
    if not FEED.is_async:
        return tuple(hold[FEED](source, filled) for source, filled in sources)
    for (slot, is_used), (source, filled) in zip(own_slots[FEED](tile), sources):
        if is_used:
            copy_async[FEED.width](as_bits(slot), source, filled)
    return False


def put_held[FEED, T](slot: list[T], held: Loaded[FEED]) -> None:
    packed = held if FEED.width > 1 else pack[Bits[FEED], 1]((Bits[FEED](held),))
    bits = tuple(to_bits(T(element[DTYPES[FEED.dtype], FEED.width](packed, k))) for k in range(FEED.width))
    store_pack[BITS[sizeof(T)], FEED.width](as_bits(slot), pack[BITS[sizeof(T)], FEED.width](bits))


def end_copy[FEED, T](tile: list[T], held: Any) -> None:
    if not FEED.is_async:
        for (slot, is_used), each in zip(own_slots[FEED](tile), held):
            if is_used:
                put_held[FEED](slot, each)


def as_whole[FEED](lines: Any) -> Any:
    """Marks every line as full, for a tile inside the matrix. Copies of a constant size take far fewer instructions."""
    return tuple((address, i32(FEED.width), x, y) for address, _, x, y in lines)


def nothing_held[FEED]() -> Any:
    if FEED.is_async:
        return False
    return tuple(
        Loaded[FEED]() for _ in range(0, FEED.depths, FEED.depth_gap) for _ in range(0, FEED.lines, FEED.line_gap)
    )


def copy_now[FEED, T](plan: Plan, tile: list[T], lines: Any, start: i64, left: i32, divisors: Any) -> None:
    end_copy[FEED](tile, begin_copy[FEED](plan, tile, lines, start, left, divisors))
