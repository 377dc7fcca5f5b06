"""Moves elements between an operand's own layout and a dense buffer, on the CPU.

    gather(to, source, 3, n)     to[i] = source[3 * i]
    scatter(to, 3, source, n)    to[3 * i] = source[i]

gather_tile and scatter_tile do the same in two dimensions. Callers pass elements as unsigned integers of their size, so
one copy of each function serves several dtypes.
"""

from typing import Final

from ndt import (
    VECTOR_BYTES,
    PythonModule,
    Vector,
    bitcast,
    i64,
    load,
    prefetch,
    shuffle,
    sizeof,
    store,
    stream,
    u32,
    u64,
)
from ndt._loops.plan import as_bits, moved

LINE = 64
AHEAD_BYTES = 8 << 10  # how far a walk through one stretch of memory prefetches

mod = PythonModule()
shared = mod.compile_fn(c_attrs=["__attribute__((noinline))"])


def read[T](first: list[T], i: i64) -> T:
    """Reads an element. A bool is read as a byte, since C compilers vectorise bytes but not bools."""
    return as_bits(first)[i] != 0 if T == bool else first[i]


def unaligned_word[T](first: list[T]) -> u32:
    """Reads two 16-bit elements as one word. The C compiler makes this a single load."""
    return u32(as_bits(first)[0]) | u32(as_bits(first)[1]) << 16


def prefetch_run[T](first: list[T], count: i64) -> None:
    for i in range(0, count, LINE // sizeof(T)):
        prefetch(first, i)


@shared
def convert_run[To, From](to: list[To], source: list[From], count: i64) -> None:
    whole = count - count % 8
    for i in range(0, whole, 8):
        store(to, i, Vector[To, 8](load[Vector[From, 8]](source, i)))
    for i in range(whole, count):
        to[i] = source[i]


@shared
def gather[T](to: list[T], source: list[T], step: i64, count: i64) -> None:
    if step == 0:
        element = source[0]
        for i in range(count):
            to[i] = element
    elif step == -1:
        for i in range(count):
            to[i] = source[-i]
    else:
        for i in range(count):
            to[i] = source[i * step]


@shared
def repeat_row[T](to: list[T], source: list[T], step: i64, width: i64, height: i64) -> None:
    """Fills `height` rows with copies of one. It doubles what it has, so the copies are soon long enough for SIMD."""
    gather(to, source, step, width)
    done = width
    while done < width * height:
        rest = moved(to, done)
        for i in range(min(done, width * height - done)):
            rest[i] = to[i]
        done *= 2


def is_whole_lines[T](first: list[T], count: i64) -> bool:
    return (bitcast[i64](first) | count * sizeof(T)) % LINE == 0


def stream_lines[T](to: list[T], source: list[T], count: i64) -> None:
    if sizeof(T) == 16:
        stream_lines(bitcast[list[u64]](to), bitcast[list[u64]](source), 2 * count)
        return
    for i in range(0, count, VECTOR_BYTES // sizeof(T)):
        stream(to, i, load[Vector[T]](source, i))


@shared
def scatter[T](to: list[T], step: i64, source: list[T], count: i64) -> None:
    """Writes a dense run to a strided place. With a step of 1, whole cache lines get non-temporal stores."""
    first = last = 0
    if step == 1:
        first = min(-bitcast[i64](to) % LINE // sizeof(T), count)
        last = count - (count - first) % (LINE // sizeof(T))
        stream_lines(moved(to, first), moved(source, first), last - first)
    for i in range(first):
        to[i * step] = source[i]
    for i in range(last, count):
        to[i * step] = source[i]


def interleave[V, SIDE, HALF](a: V, b: V) -> V:
    """In each group of SIDE lanes, alternates the lanes of one half of `a` with those of the same half of `b`."""
    LANES: Final[i64] = len(a)
    return shuffle(a, b, [k % 2 * LANES + k // SIDE * SIDE + (HALF * SIDE + k % SIDE) // 2 for k in range(LANES)])


def transpose_squares[V, SIDE, ROUNDS, Rows](rows: Rows) -> Rows:
    """Transposes the squares that stand side by side in SIDE vectors, in log2(SIDE) ROUNDS of interleaving."""
    if ROUNDS == 0:
        return rows
    mixed = tuple(interleave[V, SIDE, k % 2](rows[k // 2], rows[k // 2 + SIDE // 2]) for k in range(SIDE))
    return transpose_squares[V, SIDE, ROUNDS - 1](mixed)


def load_squares[T, SIDE, LANES](first: list[T], apart: i64) -> Vector[T, LANES]:
    """Loads a row of each square. Shuffles are cheap only within 16 bytes, so a wider vector holds two squares."""
    if LANES == SIDE:
        return load[Vector[T, SIDE]](first)
    return shuffle(load[Vector[T, SIDE]](first), load[Vector[T, SIDE]](first, apart), range(LANES))


@shared
def gather_tile[T](
    to: list[T], pitch: i64, source: list[T], across: i64, down: i64, width: i64, height: i64, prefetches: bool = False
) -> None:
    """Copies a tile whose elements are `across` and `down` apart into dense rows that are `pitch` apart.

    A transposed tile goes through SIMD shuffles. Set `prefetches` only if the tile fills a stretch of memory.
    """
    SIDE: Final[i64] = 16 // sizeof(T)
    LANES: Final[i64] = min(VECTOR_BYTES, 32) // sizeof(T)
    whole_width = whole_height = 0
    if SIDE > 1 and down == 1 and across != 1:
        whole_width, whole_height = width - width % LANES, height - height % SIDE
        for x in range(0, whole_width, LANES):
            if prefetches:
                prefetch_run(moved(source, x * across + AHEAD_BYTES // sizeof(T)), LANES * across)
            for y in range(0, whole_height, SIDE):
                first = moved(source, x * across + y)
                rows = tuple(load_squares[T, SIDE, LANES](moved(first, k * across), SIDE * across) for k in range(SIDE))
                for k, row in enumerate(transpose_squares[Vector[T, LANES], SIDE, SIDE.bit_length() - 1](rows)):
                    store(to, (y + k) * pitch + x, row)
    for y in range(height):
        for x in range(whole_width if y < whole_height else 0, width):
            to[y * pitch + x] = source[y * down + x * across]


@shared
def scatter_tile[T](to: list[T], across: i64, down: i64, source: list[T], pitch: i64, width: i64, height: i64) -> None:
    for y in range(height):
        for x in range(width):
            to[y * down + x * across] = source[y * pitch + x]
