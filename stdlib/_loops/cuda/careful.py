"""Recomputes, on the GPU, the rows of a spread whose results are in doubt.

For example, the squares in `rms_norm` of [1e30, 1e30] overflow f32. If any thread of a warp doubts its result, the
whole warp redoes each of its rows by the reduction's `careful` one, in place of the usual spreading. That is rare, so
this code is small and not fast.
"""

from typing import Any

from ndt import i32, i64, sizeof, unroll
from ndt._loops.cuda.lines import ACROSS, ALONG, CLOSING, KEPT_AXES, REDUCED_AXES, find_line, place_of
from ndt._loops.cuda.teams import EVERY_LANE, WARP, reduce_lanes
from ndt._loops.plan import BITS, advanced, data, from_bits, length, to_bits, value
from ndt._loops.reducer import as_outputs, combine, finish, identity, lift, spread
from ndt.cuda import __any_sync, __shfl_sync, blockDim, threadIdx

RUN = 512 * WARP  # elements that are combined among themselves first, which keeps a long sum accurate


def doubts[R](results: Any, filled: i32) -> bool:
    """Whether any thread of the warp doubts a result.

    The whole warp asks, and gets one answer, so that neither branch keeps registers for the other.
    """
    if R.careful is None:
        return False
    return bool(__any_sync(EVERY_LANE, filled > 0 and any(R.doubt(result) for result in results)))


def offsets_of(job: Any, base: Any, at: i64) -> Any:
    line, place = find_line(job[REDUCED_AXES], base, at, length(job[REDUCED_AXES], 0))
    return advanced(line, job[ALONG], place)


def input_at[T, K](job: Any, offsets: Any) -> T:
    """Reads an element of input K, which may be a number."""
    is_array = data[T](job[KEPT_AXES], K)
    return from_bits[T](place_of[T, K](job, offsets)[0] if is_array else BITS[sizeof(T)](value[T](job[KEPT_AXES], K)))


def redo_row[R, INS, OUTS](job: Any, base: Any) -> None:
    """The warp reduces and spreads one row. R is the careful reduction."""
    state, lane = identity[R](), i64(threadIdx.y * blockDim.x + threadIdx.x) % WARP
    for first in unroll(range(lane, job[CLOSING][0], RUN), 1):
        own = identity[R]()
        for at in unroll(range(first, min(first + RUN, job[CLOSING][0]), WARP), 1):
            offsets = offsets_of(job, base, at)
            own = combine[R](own, lift[R]((input_at[INS[0], 0](job, offsets),), offsets[-1]))
        state = combine[R](state, own)
    result = finish[R](__shfl_sync(EVERY_LANE, reduce_lanes[R]((state,), 1, WARP)[0], 0), job[CLOSING])
    for at in unroll(range(lane, job[CLOSING][0], WARP), 1):
        offsets = offsets_of(job, base, at)
        x = tuple(input_at[T, k](job, offsets) for k, T in enumerate(INS[: R.ARRAYS]))
        numbers = as_outputs[R, OUTS](spread[R](x[0], result, x[1:]))
        for k, T in enumerate(OUTS):
            place_of[T, len(INS) + k](job, offsets)[0] = to_bits(numbers[k])


def redo_rows[R, INS, OUTS](job: Any, share: Any, is_due: bool) -> None:
    """Redoes every row of this warp's teams. The whole warp calls it, with `is_due` true in one thread of each team."""
    if R.careful is not None:
        for lane in unroll(range(i32(WARP)), 1):
            base, filled = __shfl_sync(EVERY_LANE, (share[0], share[1] if is_due else i32(0)), lane)
            for k in unroll(range(filled), 1):
                redo_row[R.careful, INS, OUTS](job, advanced(base, job[ACROSS], k))
