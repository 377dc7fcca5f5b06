"""The kernels behind libndt's halo functions, which runtime/routines/halo.c calls.

Packing gathers two runs into one message, and unpacking scatters them back. A scalar field's second run is empty.

    message = [a.flat[i] for i in of_a] + [b.flat[i] for i in of_b]
"""

from typing import Any

from ndt import TARGET, Array1, Array3, DType, PythonModule, i32, i64, kernel, prange, ref, u64
from ndt.cuda import blockIdx, threadIdx

_EACH = 4  # a thread moves a group of this many elements, whose loads are in flight together
_APART = 32 if TARGET == "cuda" else 1  # the distance within a group, so that a warp's loads are neighbours
_THREADS = 128

_mod = PythonModule()


def _count_groups(indexes: Any) -> i64:
    return (len(indexes) + _EACH * _APART - 1) // (_EACH * _APART) * _APART


def _offset(field: Any, index: i64) -> i64:
    """The offset of a row-major position. A field whose elements are evenly spaced comes with one long axis."""
    if u64(index) >= u64(field.size):
        raise IndexError(f"halo index {index} is out of bounds for a field of {field.size} elements")
    if field.size == field.shape[2]:
        return index * field.strides[2]
    row, k = divmod(u64(index), u64(field.shape[2]))
    i, j = divmod(row, u64(field.shape[1]))
    return i64(i) * field.strides[0] + i64(j) * field.strides[1] + i64(k) * field.strides[2]


def _move_in_run[PACKS, T](field: Array3[T], indexes: Any, run: Array1[T], group: i64, negates: bool) -> None:
    first = group // _APART * (_EACH * _APART) + group % _APART
    slots = tuple(min(first + k * _APART, len(indexes) - 1) for k in range(_EACH))
    positions = tuple(indexes[slot] for slot in slots)
    offsets, origin = tuple(_offset(field, position) for position in positions), ref(field[0, 0, 0])
    elements = tuple(origin[offset] if PACKS else run[slot] for offset, slot in zip(offsets, slots))
    for k, element in enumerate(elements):
        if first + k * _APART < len(indexes):
            if PACKS:
                run[slots[k]] = T(-element) if negates else element
            else:
                origin[offsets[k]] = element


def _move_group[PACKS](
    group: i64, a: Any, of_a: Any, b: Any, of_b: Any, message: Any, negates_a: bool, negates_b: bool
) -> None:
    if group < _count_groups(of_a):
        _move_in_run[PACKS](a, of_a, message, group, negates_a)
    else:
        _move_in_run[PACKS](b, of_b, message[len(of_a) :], group - _count_groups(of_a), negates_b)


@_mod.compile_fn(c_attrs=["__global__", "early_launch"])
def _move_on_gpu[PACKS](groups: i64, operands: Any) -> None:
    if (group := blockIdx.x * _THREADS + threadIdx.x) < groups:
        _move_group[PACKS](group, *operands)


def _move[PACKS](operands: Any) -> None:
    groups = _count_groups(operands[1]) + _count_groups(operands[3])
    if TARGET == "cuda":  # a message is often so short that the launch is most of its time
        _move_on_gpu[PACKS][[[(groups + _THREADS - 1) // _THREADS, _THREADS]]](groups, operands)
    else:
        for group in prange(groups):
            _move_group[PACKS](group, *operands)


@kernel
def halo_pack[T: DType, Index: (i32, i64)](
    a: Array3[T],
    of_a: Array1[Index],
    b: Array3[T],
    of_b: Array1[Index],
    message: Array1[T],
    negates_a: bool,
    negates_b: bool,
) -> None:
    _move[True]((a, of_a, b, of_b, message, negates_a, negates_b))


@kernel
def halo_unpack[T: DType, Index: (i32, i64)](
    a: Array3[T], of_a: Array1[Index], b: Array3[T], of_b: Array1[Index], message: Array1[T]
) -> None:
    _move[False]((a, of_a, b, of_b, message, False, False))
