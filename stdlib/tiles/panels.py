"""Panels, and their loads and stores by TMA, the Tensor Memory Accelerator. They need sm_90.

A panel is 64 rows of 64 16-bit elements in shared memory, aligned to 1,024 bytes. It is swizzled: each row's 16-byte
pieces are in a different order, so that neither a row nor a column has bank conflicts.

    source = panel_map(data, (columns, rows), (row_stride,))    # on the host
    load_panel(panel, ref(source), (left, top), barrier)        # in one thread: the 64 x 64 from that corner

Shapes, strides and positions come innermost first, with up to five axes. What lies outside an array loads as zeros, and
is not stored.
"""

from typing import Annotated, Any, Final

from ndt import i32, i64, ref, sizeof, static_assert, u16, u32, u64
from ndt.cuda import TensorMap, cuTensorMapEncodeIm2col, cuTensorMapEncodeTiled, lane_index, ptx, shared_address
from ndt.tiles.barriers import Barrier

SIDE = 64
PANEL = SIDE * SIDE
PIECE = 8  # the elements in 16 bytes, which the swizzle keeps together
UINT16, SWIZZLE_128B, PROMOTE_256B = 1, 3, 3  # the values of these options in cuda.h
MISFIT = "a tensor map needs an address and strides that are multiples of 16 bytes, and lengths from 1 to 2**32"


def swizzled[T](panel: list[T], row: i32, column: i32) -> list[T]:
    """The address of an element. Rows from 64 on are in the panels that follow."""
    return ref(panel[row * SIDE + (column ^ (row & 7) * PIECE)])


def panel_map[T](data: list[T], shape: Any, strides: Any, rows: i64 = SIDE) -> TensorMap:
    """On the host: describes an array, whose first stride is 1 and is left out. Each copy moves `rows`."""
    static_assert(sizeof(T) == 2 and 2 <= len(shape) == len(strides) + 1 <= 5, "a panel is 16-bit, in 2 to 5 axes")
    lengths: Annotated[list[u64], 5] = [*shape]
    steps: Annotated[list[u64], 4] = [*(2 * stride for stride in strides)]
    box: Annotated[list[u32], 5] = [SIDE, rows, 1, 1, 1]
    ones: Annotated[list[u32], 5] = [1, 1, 1, 1, 1]
    made = TensorMap()
    status = cuTensorMapEncodeTiled(
        ref(made), UINT16, len(shape), data, lengths, steps, box, ones, 0, SWIZZLE_128B, PROMOTE_256B, 0
    )
    assert status == 0, MISFIT
    return made


def pixel_map[T](data: list[T], shape: Any, strides: Any, first: Any, last: Any, apart: Any) -> TensorMap:
    """On the host: describes images (channel, x, y, image) whose pixels a convolution meets as the rows of a matrix.

    A filter's corner goes from the (x, y) `first` to `last` past the far corner, in steps of `apart`.
    """
    static_assert(sizeof(T) == 2 and len(shape) == len(strides) + 1 == 4, "images are 16-bit, in 4 axes")
    lengths: Annotated[list[u64], 4] = [*shape]
    steps: Annotated[list[u64], 3] = [*(2 * stride for stride in strides)]
    lower: Annotated[list[i32], 2] = [*first]
    upper: Annotated[list[i32], 2] = [*last]
    gaps: Annotated[list[u32], 4] = [1, *apart, 1]
    made = TensorMap()
    status = cuTensorMapEncodeIm2col(
        ref(made), UINT16, 4, data, lengths, steps, lower, upper, SIDE, SIDE, gaps, 0, SWIZZLE_128B, PROMOTE_256B, 0
    )
    assert status == 0, MISFIT
    return made


def load_panel[T](panel: list[T], source: list[TensorMap], at: Any, done: list[Barrier], blocks: Any = None) -> None:
    """Starts to load a panel.

    One thread calls this, and the barrier `done` counts the bytes as they land. To multicast, give `blocks` a bit for
    each block of the cluster that gets a copy.
    """
    RANK: Final[i64] = len(at)
    copy = f"cp.async.bulk.tensor.{RANK}d.shared::cluster.global.mbarrier::complete_tx::bytes"
    operands = shared_address(panel), source, tuple(i32(each) for each in at), shared_address(done)
    if blocks is None:
        ptx(f"{copy} [%0], [%1, %2], [%3];", *operands)
    else:
        ptx(f"{copy}.multicast::cluster [%0], [%1, %2], [%3], %4;", *operands, u16(blocks))


def load_pixels[T](panel: list[T], source: list[TensorMap], at: Any, tap: Any, done: list[Barrier]) -> None:
    """As `load_panel`, in im2col mode.

    Each row is the channels at the (x, y) `tap` from one place of the filter's corner, for 64 places from `at` on.
    """
    copy = (
        "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, %2], [%3], %4;"
    )
    where, offsets = tuple(i32(each) for each in at), tuple(u16(each) for each in tap)
    ptx(copy, shared_address(panel), source, where, shared_address(done), offsets)


def publish_writes() -> None:
    """Lets TMA and `wgmma` see what this thread has stored to shared memory, once a barrier has followed."""
    ptx("fence.proxy.async.shared::cta;")


def store_panel[T](target: list[TensorMap], at: Any, panel: list[T]) -> None:
    """Starts to store a panel. One thread calls this, after the writers' `publish_writes` and a barrier."""
    RANK: Final[i64] = len(at)
    copy = f"cp.async.bulk.tensor.{RANK}d.global.shared::cta.bulk_group [%0, %1], [%2];"
    ptx(copy, target, tuple(i32(each) for each in at), shared_address(panel))
    ptx("cp.async.bulk.commit_group;")


def await_stores[PENDING]() -> None:
    """Waits until all but the latest PENDING of this thread's stores have read their panels."""
    ptx(f"cp.async.bulk.wait_group.read {PENDING};")


def put_slab[T](slab: list[T], upper: Any, lower: Any) -> None:
    """A warp writes 16 rows of a panel. Each lane has two rows of `Sums[64]`, as `pack_pairs` gives them."""
    lane = i32(lane_index())
    for k in (0, 2, 4, 6):
        place = shared_address(swizzled(slab, lane & 15, (lane >> 4) * PIECE + k * PIECE))
        ptx(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], %1;",
            place,
            (upper[k], lower[k], upper[k + 1], lower[k + 1]),
        )
