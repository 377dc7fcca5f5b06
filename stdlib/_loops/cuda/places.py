"""Finds a GPU thread's elements from its flat index, for element-wise ops.

A plan has at most 2**30 elements, so positions are 32 bits wide. Dividing is slow on a GPU, so the host works out a
multiplier and a shift for each axis (division by an invariant integer): for a length of 3, index // 3 is index *
2863311531 >> 33.

A kernel takes each operand as a tuple: a pointer to its bits, or null for a number; that number; and its strides.
"""

from typing import Any

from ndt import PythonModule, i64, sizeof, u32, u64
from ndt._loops.plan import BITS, Plan, ceiling, data, length, moved, stride, value

mod = PythonModule()


def on_gpu(threads: Any, resident: Any = 0, cluster: Any = 1) -> Any:
    """Makes the decorator for a library kernel, with its launch bounds and early (programmatic dependent) launch.

    `resident` blocks must fit on a multiprocessor, which limits their registers. A bound may be a string that names a
    type parameter of the kernel. Passing fewer bytes of arguments makes a launch no cheaper, so kernels take their
    operands and plans by value.
    """
    bounds = f"__launch_bounds__({threads}, {resident})" if resident else f"__launch_bounds__({threads})"
    shape = [f"__cluster_dims__({cluster}, 1, 1)"] if cluster != 1 else []
    return mod.compile_fn(c_attrs=["__global__", "early_launch", bounds, *shape])


def operands_of[TYPES, AXES, Offset](plan: Plan) -> Any:
    return tuple(
        (
            data[BITS[sizeof(T)]](plan, k),
            value[T](plan, k),
            tuple(Offset(stride(plan, k, axis)) for axis in range(AXES)),
        )
        for k, T in enumerate(TYPES)
    )


def divisor(count: i64) -> tuple[u32, u32, u32]:
    """The count, and a multiplier and a shift that divide any number below 2**31 by it."""
    shift = 31 + (count - 1).bit_length()
    return count, ceiling(1 << shift, count), shift


def divisors[AXES](plan: Plan, first: i64, second: i64) -> Any:
    """A divisor for the length of each axis, except that the first two axes use the counts that are given."""
    return tuple(divisor(first if axis == 0 else second if axis == 1 else length(plan, axis)) for axis in range(AXES))


def split(index: u32, by: tuple[u32, u32, u32]) -> tuple[u32, u32]:
    """divmod(index, count), by the count's divisor."""
    count, multiplier, shift = by
    rest = u32(u64(index) * multiplier >> (shift & 63))
    return rest, index - rest * count


def times[Offset](position: u32, step: Offset) -> Offset:
    return Offset(position) * step


def offsets_from[AXIS](operands: Any, axes: Any, index: u32) -> Any:
    if AXIS + 1 < len(axes):
        if len(axes) <= 4 or axes[AXIS + 1][0] > 1:  # or the rest are padding
            rest, position = split(index, axes[AXIS])
            outer = offsets_from[AXIS + 1](operands, axes, rest)
            return tuple(offset + times(position, strides[AXIS]) for offset, (_, _, strides) in zip(outer, operands))
    return tuple(times(index, strides[AXIS]) for _, _, strides in operands)


def locate[FIRST](operands: Any, axes: Any, index: u32) -> Any:
    """Each operand's element at a flat index over the axes from FIRST on."""
    if FIRST == len(axes):
        return tuple(pointer for pointer, _, _ in operands)
    offsets = offsets_from[FIRST](operands, axes, index)
    return tuple(moved(pointer, offset) for offset, (pointer, _, _) in zip(offsets, operands))
