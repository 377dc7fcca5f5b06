"""The look-back of a single-pass scan: how each block that shares a row learns the total of the tiles before its own.

In the usual decoupled look-back, a block combines whichever totals and prefixes its predecessors have published so far.
The order of combining then depends on timing, and so do a float's last bits. Here the order is a fixed tree of radix
32. Each tile posts its total, the last of each 32 tiles posts their total one level up, and so on. For example, what
comes before tile 70 is:

    level 1    posts 0 and 1      the totals of tiles 0 to 31, and of 32 to 63
    level 0    posts 64 to 69     the totals of those six tiles

So a tile reads at most 31 posts on each level, and no post waits for more than one on each level below. A tile waits
only for earlier ones, which the GPU starts first, so the wait cannot deadlock.
"""

from typing import Annotated, Any

from ndt import f64, i32, i64, sizeof, u32, u64
from ndt._loops.cuda.places import on_gpu
from ndt._loops.cuda.teams import THREADS, WARP, scan_lanes
from ndt._loops.plan import BITS, ceiling, from_bits, moved, to_bits
from ndt._loops.reducer import Fields, combine, identity
from ndt.cuda import __syncthreads, blockIdx, ptx, threadIdx

RADIX_BITS = 5
POSTED = 1 << 32  # a slot holds 32 bits and this flag, so that one access moves both and needs no fence

type Slots[R, FIELDS] = sum(max(sizeof(T) // 4, 1) for T in R.FIELDS[:FIELDS])  # for the first FIELDS fields


def count_slots[R](tiles: i64) -> i64:
    """The slots that one row needs. The upper levels together have under a sixteenth as many posts as level 0."""
    return (tiles + tiles // 16) * Slots[R, None]


@on_gpu(THREADS)
def run_clearing(slots: list[u64], count: i64) -> None:
    if (i := blockIdx.x * THREADS + threadIdx.x) < count:
        slots[i] = 0


def clear(slots: list[u64], count: i64) -> None:
    run_clearing[[[ceiling(count, THREADS), THREADS]]](slots, count)


def post[R](slots: list[u64], state: Fields[R]) -> None:
    """Publishes a state, 32 bits to a slot."""
    for k, T in enumerate(R.FIELDS):
        for i in tuple(range(max(sizeof(T) // 4, 1))):
            bits = u64(to_bits(state[k])[i // 2] if sizeof(T) == 16 else to_bits(state[k]))
            word = u64(u32(bits >> i % 2 * 32)) | POSTED
            ptx("st.relaxed.gpu.u64 [%0], %1;", moved(slots, Slots[R, k] + i), word)


def await_word(slot: list[u64]) -> u64:
    """Spins until the slot has been posted, and gives its 32 bits."""
    while (word := ptx[u64]("ld.relaxed.gpu.u64 %0, [%1];", slot)) < POSTED:
        pass
    return word - POSTED


def await_field[T](slots: list[u64]) -> T:
    if sizeof(T) == 16:
        return T(await_field[f64](slots), await_field[f64](moved(slots, 2)))
    low = await_word(slots)
    return from_bits[T](BITS[sizeof(T)](low | await_word(moved(slots, 1)) << 32 if sizeof(T) == 8 else low))


def post_at[R](slots: list[u64], tiles: i32, level: i32, index: i32) -> list[u64]:
    """The first slot of a post. The levels lie one after another, from level 0 up."""
    for below in range(level):
        index += tiles >> RADIX_BITS * below
    return moved(slots, i64(index) * Slots[R, None])


def earlier_on[R](slots: list[u64], tiles: i32, level: i32, tile: i32) -> Fields[R]:
    """The total of the posts that come before the tile's own in its group of 32 on this level.

    Each lane of the calling warp waits for one of them.
    """
    own, lane, state = tile >> RADIX_BITS * level, i32(threadIdx.x % WARP), identity[R]()
    if lane < own % WARP:
        first = post_at[R](slots, tiles, level, own - own % WARP + lane)
        state = tuple(await_field[T](moved(first, Slots[R, k])) for k, T in enumerate(R.FIELDS))
    return scan_lanes[R]((state,), 1, WARP)[1][0]


def look_back[R](slots: list[u64], tiles: i32, tile: i32, total: Any) -> Fields[R]:
    """Posts this tile's total, and gives the total of all earlier tiles. The whole block calls it.

    One warp reads each level. If the tile is the last of its group, the first warp also posts the group's total one
    level up, and so on upwards.
    """
    levels: Annotated[list[Fields[R]], "__shared__", THREADS // WARP] = []
    level, count = i32(threadIdx.x // WARP), i32(ceiling(tile.bit_length(), RADIX_BITS))
    if threadIdx.x == 0:
        post[R](post_at[R](slots, tiles, 0, tile), total)
    is_wanted = level < count
    while is_wanted:
        earlier = earlier_on[R](slots, tiles, level, tile)
        if threadIdx.x == level * WARP:
            levels[level] = earlier
        is_wanted = threadIdx.x < WARP and (tile >> RADIX_BITS * level) % WARP == WARP - 1
        if is_wanted:
            total, level = combine[R](earlier, total), level + 1
            if threadIdx.x == 0:
                post[R](post_at[R](slots, tiles, level, tile >> RADIX_BITS * level), total)
            is_wanted = (tile >> RADIX_BITS * level) % WARP == WARP - 1
    __syncthreads()
    before = identity[R]()
    for k in range(count):
        before = combine[R](levels[k], before)
    return before
