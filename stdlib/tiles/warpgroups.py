"""A warpgroup's matrix products on Hopper's tensor cores (wgmma). A warpgroup is four warps.

The tensor cores read panels from shared memory themselves, while the threads go on. So the calls must be in this order:

    sums = fence_sums(sums)
    sums = wgmma[True, True](sums, left, right)    # sums[64, N] += left[64, 64] @ right[N, 64].T; any number of these
    commit_wgmma()
    sums = await_sums[0](sums)                     # only now may the sums be read
"""

from typing import Any, Final

from ndt import Vector, f32, i64, static_assert, u32, u64
from ndt.cuda import ARCH, ptx, shared_address
from ndt.tiles.fragments import NAMES
from ndt.tiles.panels import PANEL

# Of 64 x COLUMNS, a thread has the rows 16 * warp + lane // 4 and 8 below. In each 8 columns it has lane % 4 * 2 and
# the next.
type Sums[COLUMNS] = tuple[Vector[f32, COLUMNS // 4], Vector[f32, COLUMNS // 4]]
type Registers[COUNT] = tuple[(f32,) * COUNT]

SWIZZLED = 1 << 30 | 1024 >> 4  # a descriptor's upper half: 8 rows of a panel are 1,024 bytes


def describe[IS_DEEP, T](panel: list[T], gap: i64, step: i64) -> u64:
    """The shared-memory descriptor by which wgmma finds a panel's 16 depths from 16 * step on.

    The halves are joined in PTX, or NVRTC would work out the lower one in 64 bits, between the products.
    """
    lower = (shared_address(panel) >> 4 & 0x3FFF) + u32(gap // 8 << 16 | step * (2 if IS_DEEP else 128))
    return ptx[u64]("mov.b64 %0, {%1, %2};", lower, u32(SWIZZLED), pure=True)


def add_product[T, TRANSPOSES](sums: Any, left: Any, right: u64, adds: bool) -> Any:
    """One wgmma instruction. TRANSPOSES has a flag for each factor in shared memory: 1 if it is not deep."""
    static_assert(ARCH == 90, f"wgmma needs sm_90, and the target is sm_{ARCH}")
    WIDTH: Final[i64] = len(sums[0])
    product = (
        f"wgmma.mma_async.sync.aligned.m64n{4 * WIDTH}k16.f32.{NAMES[T]}.{NAMES[T]} %0, %1, %2, p, 1, 1, {TRANSPOSES};"
    )
    flat = tuple(row[k + n] for k in range(0, WIDTH, 2) for row in sums for n in (0, 1))
    flat = ptx[Registers[2 * WIDTH]](
        f"{{ .reg .pred p; setp.ne.u32 p, %3, 0; {product} }}", left, right, u32(adds), initial=flat
    )
    return tuple(Vector[f32, WIDTH](flat[k // 2 * 4 + k % 2 + n] for k in range(WIDTH)) for n in (0, 2))


def wgmma[LEFT_DEEP, RIGHT_DEEP, T](sums: Any, left: list[T], right: list[T], adds: bool = True) -> Any:
    """Starts to add the product of a panel and as many as the sums are wide, or with `adds` false to set them to it.

    A factor is deep if its panels' rows run along the depth, as those of a and b do in a row-major a @ b.T.
    """
    for step in (0, 1, 2, 3):
        factors = describe[LEFT_DEEP](left, PANEL, step), describe[RIGHT_DEEP](right, PANEL, step)
        sums = add_product[T, f"{1 - LEFT_DEEP}, {1 - RIGHT_DEEP}"](sums, *factors, adds or step > 0)
    return sums


def wgmma_registers[RIGHT_DEEP, T](sums: Any, left: Any, right: list[T], gap: i64 = PANEL) -> Any:
    """As `wgmma`, where the left factor is two rows of earlier sums, as `pack_pairs` gives them.

    If the right one is not deep it may be deeper than 64, and its panels for each 64 columns are `gap` apart.
    """
    upper, lower = left
    static_assert(len(upper) <= 8 or not RIGHT_DEEP, "a deep panel has 64 depths")
    for k in tuple(range(0, len(upper), 2)):
        fragment = upper[k], lower[k], upper[k + 1], lower[k + 1]
        sums = add_product[T, 1 - RIGHT_DEEP](sums, fragment, describe[RIGHT_DEEP](right, gap, k // 2), True)
    return sums


def pinned[TEMPLATE](sums: Any) -> Any:
    """Runs an instruction that the sums pass through, so that the compiler moves no use of them across it."""
    return ptx[Sums[4 * len(sums[0])]](TEMPLATE, initial=sums)


def fence_sums(sums: Any) -> Any:
    """Hands the sums' registers to the tensor cores. It must come before the first product that uses them."""
    return pinned["wgmma.fence.sync.aligned;"](sums)


def commit_wgmma() -> None:
    """Makes a group of the products that have been started since the last group."""
    ptx("wgmma.commit_group.sync.aligned;")


def await_wgmma[PENDING]() -> None:
    """Waits for all but the latest PENDING groups, whose panels may then be refilled."""
    ptx(f"wgmma.wait_group.sync.aligned {PENDING};")


def await_sums[PENDING](sums: Any) -> Any:
    """As `await_wgmma`, and gives back the sums that those groups have finished, which are then safe to read."""
    return pinned[f"wgmma.wait_group.sync.aligned {PENDING};"](sums)
