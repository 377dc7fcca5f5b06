"""Finds a CPU task's share of a plan, and the addresses of its elements.

For example, with the shape (256, 8) and the strides (1, 1000), the flat index 515 is at the offset 3 + 2 * 1000.
"""

from typing import Any

from ndt import i64
from ndt._abi import RANK, TASKS
from ndt._loops.plan import Plan, advanced, ceiling, data, length, moved, size_from, strides


def cut_evenly(count: i64, ways: i64, which: i64, unit: i64) -> tuple[i64, i64]:
    """Cuts range(count) into `ways` ranges at multiples of `unit`, and gives the start and stop of one of them."""
    if ways == 1:
        return 0, count
    each = ceiling(count, ways * unit) * unit
    return min(which * each, count), min((which + 1) * each, count)


def share(plan: Plan, task: i64, count: i64, unit: i64) -> tuple[i64, i64]:
    """The start and stop of this task's share of range(count)."""
    return cut_evenly(count, plan[TASKS], task, unit)


def offsets_at[COUNT](plan: Plan, first_axis: i64, index: i64) -> Any:
    """Each operand's offset at a flat index over the axes from `first_axis` on."""
    offsets = (i64(0),) * COUNT
    for axis in range(first_axis, plan[RANK]):
        position = index
        if axis + 1 < plan[RANK]:
            index, position = divmod(index, length(plan, axis))
        offsets = advanced(offsets, strides[COUNT](plan, axis), position)
    return offsets


def find_strip[COUNT](plan: Plan, strip: i64, most: i64) -> Any:
    """The width and the offsets of one of the strips that the first axis is cut into."""
    rest, x = divmod(strip, ceiling(length(plan, 0), most))
    offsets = advanced(offsets_at[COUNT](plan, 1, rest), strides[COUNT](plan, 0), x * most)
    return min(most, length(plan, 0) - x * most), offsets


def strip_width(plan: Plan, most: i64, ways: i64) -> i64:
    """A width of up to `most` that gives about `ways` strips or more.

    It is a multiple of 64, so every strip but the last is whole vectors, however many there are.
    """
    return min(most, ceiling(length(plan, 0), ceiling(ways, size_from(plan, 1)) * 64) * 64)


def places_at[INS, OUTS](plan: Plan, offsets: Any) -> Any:
    return tuple(moved(data[T](plan, k), offsets[k]) for k, T in enumerate(INS + OUTS))


def locate[INS, OUTS](plan: Plan, first_axis: i64, index: i64) -> Any:
    return places_at[INS, OUTS](plan, offsets_at[len(INS + OUTS)](plan, first_axis, index))
