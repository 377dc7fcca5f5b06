"""Runs an element-wise op along one row, on the CPU.

The op is compiled only into SIMD loops over dense runs. Any other row is cut into pieces, which are gathered into dense
buffers and scattered from them. For example, in out[:] = a[::2] + b, each piece of `a` is gathered, while `b` and `out`
are used where they lie. So strides are tested at run time, and an op needs no loop for each combination of them.
"""

from typing import Annotated, Any, Final

from ndt import PythonModule, bf16, bitcast, f32, i64, prange, sizeof, u8, u16, u32
from ndt._abi import CACHED, STREAMED
from ndt._loops.cpu.moves import (
    LINE,
    convert_run,
    gather,
    is_whole_lines,
    prefetch_run,
    read,
    scatter,
    stream_lines,
    unaligned_word,
)
from ndt._loops.plan import Widest, as_bits, evaluate, moved

AHEAD = 4  # how many pieces ahead to prefetch
PIECE_BYTES = 512  # a piece is short, so that its loads and stores overlap in time
HALF_RUN = 256
LONG_RUN = 8192  # the size in bytes from which a second call costs less than vectors that straddle cache lines

mod = PythonModule()
simd = mod.compile_fn(c_attrs=["__attribute__((noinline, flatten))"])


@simd
def run_simd[F, OUTS, MOVING](inputs: Any, outputs: Any, count: i64) -> None:
    """The op's SIMD loop. The first MOVING inputs are dense runs, and each later one is a single element."""
    held = tuple(read(x, 0) for x in inputs)
    for i in prange(count):
        results = evaluate[F, OUTS](tuple(read(x, i) if k < MOVING else held[k] for k, x in enumerate(inputs)))
        for k in tuple(range(len(OUTS))):
            outputs[k][i] = results[k]


@simd
def run_pairs[F](inputs: Any, output: list[bf16], count: i64) -> None:
    """The SIMD loop for bf16, which takes two elements as one word.

    A bf16 is the top half of an f32, so the two come apart and go back together with shifts, and need no shuffles.
    """
    first = min(bitcast[i64](output) // 2 % 2, count)
    for pair in prange((count - first) // 2):
        words = tuple(unaligned_word(moved(x, first + 2 * pair)) for x in inputs)
        low, high = tuple(bf16(F(*(bitcast[bf16](u16(word >> shift)) for word in words))) for shift in (0, 16))
        bitcast[list[u32]](moved(output, first))[pair] = u32(bitcast[u16](low)) | u32(bitcast[u16](high)) << 16
    for end in range(1 - first, 1 + (count - first) % 2):
        i = end * (count - 1)
        output[i] = F(*(x[i] for x in inputs))


def run_dense[F, INS, OUTS, HALVES](inputs: Any, outputs: Any, count: i64) -> None:
    """Runs the op on dense runs.

    HALVES has a bit for each f16 operand that goes through an f32 buffer, since only whole vectors convert fast.
    """
    N: Final[i64] = len(INS)
    if OUTS == (bf16,) and all(T == bf16 for T in INS):
        run_pairs[F](inputs, outputs[0], count)
        return
    if not HALVES:
        run_simd[F, OUTS, N](inputs, outputs, count)
        return
    memory: Annotated[list[f32], "uninitialized", "__align__(64)", HALF_RUN * len(INS + OUTS)] = []
    for at in range(0, count, HALF_RUN):
        size = min(HALF_RUN, count - at)
        own = tuple(moved(first, at) for first in inputs + outputs)
        wide = tuple(moved(memory, k * HALF_RUN) if HALVES >> k & 1 else first for k, first in enumerate(own))
        for k in tuple(range(N)):
            if HALVES >> k & 1:
                convert_run(wide[k], own[k], size)
        run_simd[F, tuple(f32 if HALVES >> N + k & 1 else T for k, T in enumerate(OUTS)), N](wide[:N], wide[N:], size)
        for k in tuple(range(N, len(own))):
            if HALVES >> k & 1:
                convert_run(own[k], wide[k], size)


def buffers[TYPES, EACH](memory: list[u8]) -> Any:
    """Cuts the memory into a buffer of EACH bytes for each of TYPES."""
    return tuple(bitcast[list[T]](moved(memory, k * EACH)) for k, T in enumerate(TYPES))


@mod.compile_fn(c_attrs=["inline __attribute__((always_inline))"])  # a call costs as much as a short row
def run_row[F, INS, OUTS, HALVES](starts: Any, steps: Any, count: i64, traffic: i64, abuts: Any) -> None:
    """Runs the op on a row of any steps.

    `abuts` tells for each operand whether its next row starts where this one ends, in which case prefetching may go
    past the end.
    """
    N: Final[i64] = len(INS)
    PIECE: Final[i64] = PIECE_BYTES // Widest[INS, OUTS]
    lead = bitcast[i64](starts[N]) % LINE // sizeof(OUTS[0])
    streams, is_far = traffic == STREAMED, traffic != CACHED
    if not is_far and all(step == 1 for step in steps) and (not lead or count < LONG_RUN // Widest[INS, OUTS]):
        run_dense[F, INS, OUTS, HALVES](starts[:N], starts[N:], count)
        return
    if N == 2 and not HALVES and INS[0] != bf16:  # a number or a column on the right is common enough for its own loop
        if not is_far and steps[1] == 0 and all(step == 1 for k, step in enumerate(steps) if k != 1):
            run_simd[F, OUTS, 1](starts[:N], starts[N:], count)
            return
    memory: Annotated[list[u8], "uninitialized", "__align__(64)", 4 * PIECE_BYTES * len(INS + OUTS)] = []
    spare = buffers[INS + OUTS, 4 * PIECE_BYTES](memory)
    direct = tuple(step == 1 and (k < N or not streams) for k, step in enumerate(steps))
    at = 0
    piece = PIECE if is_far else 4 * PIECE
    longest = count if all(direct) and not is_far else piece
    size = count if count <= piece else piece - lead  # so that the other pieces start a cache line of the first output
    while at < count:
        size = min(size, count - at)
        for k in tuple(range(len(starts))):
            if direct[k] and is_far and (abuts[k] or at + AHEAD * PIECE < count):
                prefetch_run(moved(starts[k], at + AHEAD * PIECE), PIECE)
        for k in tuple(range(N)):
            if not direct[k] and (steps[k] != 0 or at == 0):
                filled = size if steps[k] else min(longest, count)
                gather(as_bits(spare[k]), as_bits(moved(starts[k], at * steps[k])), steps[k], filled)
        dense = tuple(moved(start, at) if direct[k] else spare[k] for k, start in enumerate(starts))
        run_dense[F, INS, OUTS, HALVES](dense[:N], dense[N:], size)
        for k in tuple(range(N, len(starts))):
            if not direct[k] and steps[k] == 1 and is_whole_lines(moved(starts[k], at), size):
                stream_lines(as_bits(moved(starts[k], at)), as_bits(spare[k]), size)
            elif not direct[k]:
                scatter(as_bits(moved(starts[k], at * steps[k])), steps[k], as_bits(spare[k]), size)
        at += size
        size = longest
