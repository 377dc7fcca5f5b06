"""One warp's matrix products on the tensor cores (mma), from sm_80, for f16, bf16, f64, or f32 rounded to TF32.

A fragment is a small tile of a factor, spread over the registers of a warp. For halves:

    sums = mma[T](sums, left, right[:2])    # sums[16, 8] += left[16, 16] @ right[16, 8]
"""

from typing import Any

from ndt import Vector, bf16, f16, f32, f64, i32, ref, sizeof, static_assert, u32
from ndt.cuda import ARCH, lane_index, ptx, shared_address

type FragmentDepth[T] = 16 if sizeof(T) == 2 else 8
type Four[T] = Vector[f64 if T == f64 else f32, 4]

NAMES = {f16: "f16", bf16: "bf16", f32: "tf32"}


def load_fragment[IS_RIGHT, IS_DEEP, PITCH, T](tile: list[T]) -> Any:
    """Loads 16 rows of a left factor, or 16 columns of a right one, by FragmentDepth[T], as four registers a lane.

    In shared memory a line's elements are neighbours if IS_DEEP, and otherwise those of one depth are. PITCH is the
    other stride. A right fragment's halves are for 8 columns each.
    """
    lane = i32(lane_index())
    if sizeof(T) == 2:  # each 8 lanes name the rows of one register's 8 x 8
        odd, late = lane & 8, (lane & 16) >> 1
        line, depth = (late, odd) if IS_RIGHT else (odd, late)
        first = (line + lane % 8) * PITCH + depth if IS_DEEP else (depth + lane % 8) * PITCH + line
        load = f"ldmatrix.sync.aligned.m8n8.x4{'' if IS_DEEP else '.trans'}.shared.b16 %0, [%1];"
        return tuple(ptx[Vector[u32, 4]](load, shared_address(ref(tile[first]))))
    down, along = (PITCH, 1) if IS_DEEP else (1, PITCH)
    own = ref(tile[(lane >> 2) * i32(down) + (lane & 3) * i32(along)])
    steps = ((0, 0), (0, 4), (8, 0), (8, 4)) if IS_RIGHT else ((0, 0), (8, 0), (0, 4), (8, 4))
    elements = tuple(own[line * down + depth * along] for line, depth in steps)
    if T == f32:
        rounding = f"cvt.{'rn' if ARCH >= 90 else 'rna'}.tf32.f32 %0, %1;"
        return tuple(ptx[u32](rounding, element, pure=True) for element in elements)
    return elements


def mma[T](sums: Four[T], left: Any, right: Any) -> Four[T]:
    """Adds a left fragment times half a right one.

    A lane has the sums of the rows lane // 4 and 8 below, each in the columns lane % 4 * 2 and the next.
    """
    static_assert(ARCH >= 80, f"mma needs sm_80 or later, and the target is sm_{ARCH}")
    if T == f64 and ARCH < 90:
        small = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 %0, {%1}, {%2}, %0;"
        upper, lower = sums[:2], sums[2:]
        for k in (0, 1):
            upper = ptx[Vector[f64, 2]](small, left[2 * k], right[k], initial=upper)
            lower = ptx[Vector[f64, 2]](small, left[2 * k + 1], right[k], initial=lower)
        return Four[T](*upper, *lower)
    types = "f64.f64.f64.f64" if T == f64 else f"f32.{NAMES[T]}.{NAMES[T]}.f32"
    product = f"mma.sync.aligned.m16n8k{FragmentDepth[T]}.row.col.{types} %0, %1, %2, %0;"
    return ptx[Four[T]](product, left, right, initial=sums, pure=True)


def pack_pairs[T](row: Any) -> Any:
    """Rounds a vector of f32 to f16 or bf16, two to a register."""
    rounding = f"cvt.rn.{NAMES[T]}x2.f32 %0, %1, %2;"
    return Vector[u32, len(row) // 2](ptx[u32](rounding, row[k + 1], row[k]) for k in range(0, len(row), 2))
