"""Loads and stores a GPU thread's packs. A pack is LANES neighbouring elements, of up to 16 bytes in all.

For example, eight bf16 are a pack of four 32-bit words. The elements stay packed until they are used, since unpacking
one pack would make the thread wait for its load before it starts the next. B is the unsigned type of an element's size.
"""

from typing import Any, Final

from ndt import Vector, bitcast, i32, i64, load, sizeof, store, u32, u64
from ndt._abi import WIDE_ACCESS
from ndt._loops.plan import BITS, Widest, evaluate, from_bits, moved, to_bits
from ndt.cuda import ptx

type Lanes[INS, OUTS] = WIDE_ACCESS // Widest[INS, OUTS]
type Word[B, LANES] = u32 if sizeof(B) * LANES >= 4 else B
type Pack[B, LANES] = Vector[Word[B, LANES], sizeof(B) * LANES // sizeof(Word[B, LANES])]
# A pack whose loads are under way: its words, the word after them, and how many bits too early they start.
type Fetched[B, LANES] = tuple[Pack[B, LANES], u32, u32]


def pack[B, LANES](lanes: Any) -> Pack[B, LANES]:
    """Packs a tuple of the lanes' bits. Those of a complex128 are themselves a vector."""
    if sizeof(B) == 16:
        return bitcast[Pack[B, LANES]](Vector[u64, 2 * LANES](word for lane in lanes for word in lane))
    return bitcast[Pack[B, LANES]](Vector[B, LANES](lanes))


def fill[B, LANES](bits: B) -> Pack[B, LANES]:
    return pack[B, LANES]((bits,) * LANES if sizeof(B) == 16 else bits)


def element[T, LANES](packed: Any, lane: i64) -> T:
    if sizeof(T) == 16:
        words = bitcast[Vector[u64, 2 * LANES]](packed)
        return from_bits[T](BITS[16](words[2 * lane], words[2 * lane + 1]))
    return from_bits[T](bitcast[Vector[BITS[sizeof(T)], LANES]](packed)[lane])


def evaluate_packs[F, INS, OUTS, LANES](packs: Any) -> Any:
    results = tuple(
        evaluate[F, OUTS](tuple(element[T, LANES](each, lane) for T, each in zip(INS, packs))) for lane in range(LANES)
    )
    return tuple(
        pack[BITS[sizeof(T)], LANES](tuple(to_bits(result[k]) for result in results)) for k, T in enumerate(OUTS)
    )


def repeat[B, LANES](value: Any) -> Pack[B, LANES]:
    """Fills a pack with a number from the plan, whose bits the planner has already repeated to fill `value`."""
    if sizeof(B) == 16:
        return fill[B, LANES](B(value))
    return Pack[B, LANES](Word[B, LANES](value >> k % 2 * 32) for k in range(len(Pack[B, LANES]())))


def load_pack[B, LANES](first: list[B]) -> Pack[B, LANES]:
    return load[Pack[B, LANES]](bitcast[list[Word[B, LANES]]](first))


def store_pack[B, LANES](first: list[B], packed: Pack[B, LANES]) -> None:
    store(bitcast[list[Word[B, LANES]]](first), packed)


def store_whole[B, LANES](first: list[B], packed: Pack[B, LANES]) -> None:
    """Stores an aligned pack to global memory in as few instructions as possible.

    The store is written in PTX because CUDA's compiler splits some plain 16-byte stores into narrow ones. It does so in
    run_tiles, and where another branch stores the same lanes one by one.
    """
    if sizeof(B) * LANES <= 4:
        store_pack[B, LANES](first, packed)
        return
    WORDS: Final[i64] = min(len(packed), 4)
    for k in tuple(range(0, len(packed), WORDS)):
        ptx(f"st.global.v{WORDS}.u32 [%0], %1;", moved(bitcast[list[u32]](first), k), packed[k : k + WORDS])


def past_boundary[B, COUNT](first: list[B]) -> i32:
    """How many elements the address lies past a multiple of COUNT elements."""
    return u32(bitcast[u64](first)) // sizeof(B) % COUNT


def is_whole[B, LANES](row: list[B], column: i32, width: i32) -> bool:
    return 0 <= column <= width - LANES and past_boundary[B, LANES](moved(row, column)) == 0


def fetch[B, LANES, LATE](row: list[B], column: i32, width: i32) -> Fetched[B, LANES]:
    """Starts to load the pack at `column` of a row, which may be unaligned or partly outside the row.

    Lanes outside the row repeat the nearest element inside, so that the op sees only real ones. Narrow elements are
    loaded as the aligned words that hold them, and then shifted. LATE leaves that shift to `settle`, which spares a
    wait and takes two more registers.
    """
    first = moved(row, column)
    if is_whole[B, LANES](row, column, width):
        return load_pack[B, LANES](first), 0, 0
    if sizeof(B) < 4 <= sizeof(B) * LANES:
        if 4 <= column <= width - LANES - 4:
            WORDS: Final[i64] = sizeof(B) * LANES // 4
            spare = past_boundary[B, 4 // sizeof(B)](first)
            words = bitcast[list[u32]](moved(first, -spare))
            early = Pack[B, LANES](words[k] for k in range(WORDS)), words[WORDS], u32(spare * (8 * sizeof(B)))
            return early if LATE else (settle[B, LANES](early), u32(0), u32(0))
    elif 0 <= column <= width - LANES:
        return pack[B, LANES](tuple(first[lane] for lane in range(LANES))), 0, 0
    return pack[B, LANES](tuple(row[min(max(column + i32(lane), 0), width - 1)] for lane in range(LANES))), 0, 0


def settle[B, LANES](fetched: Fetched[B, LANES]) -> Pack[B, LANES]:
    """Shifts a fetched pack into place. This waits for its loads, so call it only after every fetch has started."""
    packed, last, shift = fetched
    if not sizeof(B) < 4 <= sizeof(B) * LANES:
        return packed
    words, funnel = (*packed, last), "shf.r.wrap.b32 %0, %1, %2, %3;"
    return Pack[B, LANES](ptx[u32](funnel, words[k], words[k + 1], shift, pure=True) for k in range(len(packed)))


def put[B, LANES](row: list[B], column: i32, width: i32, packed: Pack[B, LANES]) -> None:
    """Stores the lanes of a pack that are inside the row."""
    if is_whole[B, LANES](row, column, width):
        store_pack[B, LANES](moved(row, column), packed)
        return
    first = moved(row, column)
    for lane in tuple(range(LANES)):
        if u32(column + i32(lane)) < u32(width):
            first[lane] = element[B, LANES](packed, lane)
