"""Recomputes, on the CPU, the results that a reduction doubts.

A reduction may name a `doubt` test and a slower `careful` reduction. For example, the sum in `mean` of [3e38, 3e38]
overflows f32, so `doubt` is true, and the careful mean then gives 3e38. Few results need that, so these loops are plain
and are kept out of line.
"""

from typing import Annotated, Any

from ndt import PythonModule, i64, prange, u8
from ndt._abi import RUN
from ndt._loops.cpu.folds import find_run
from ndt._loops.cpu.moves import read
from ndt._loops.cpu.places import places_at
from ndt._loops.plan import Plan, advanced, size_from, strides
from ndt._loops.reducer import (
    as_outputs,
    closing_of,
    combine,
    finish,
    first_index,
    identity,
    kept_of,
    lift,
    reduced_of,
    spread,
    state_of,
)

GROUP = 256  # neighbouring results that are searched for NaNs together

mod = PythonModule()
seldom = mod.compile_fn(c_attrs=["__attribute__((noinline))"])


def elements_at(places: Any, steps: Any, i: i64) -> Any:
    return tuple(read(place, i * step) for place, step in zip(places, steps))


def store_at(places: Any, steps: Any, i: i64, numbers: Any) -> None:
    for k in tuple(range(len(numbers))):  # one variable for them all would convert them to one type
        places[k][i * steps[k]] = numbers[k]


@seldom
def meets_nan[R, INS, OUTS](plan: Plan, base: Any) -> bool:
    """Whether any element of this result is a NaN, in which case the careful reduction would change nothing."""
    steps, at, has_nan = strides[len(base)](reduced_of(plan), 0), 0, False
    while at < size_from(reduced_of(plan), 0) and not has_nan:
        count, offsets = find_run(reduced_of(plan), base, at, RUN)
        inputs = places_at[INS, OUTS](kept_of(plan), offsets)[: R.ELEMENTS]
        for i in prange(count):
            for x in elements_at(inputs, steps[: R.ELEMENTS], i):
                has_nan |= x != x
        at += count
    return has_nan


@seldom
def redo[R, INS, OUTS](plan: Plan, base: Any) -> None:
    """Computes one result again, and writes its outputs. R is the careful reduction."""
    kept, reduced, closing = kept_of(plan), reduced_of(plan), closing_of[R](plan)
    steps, total, at = strides[len(base)](reduced, 0), identity[R](), 0
    while at < closing[0]:
        count, offsets = find_run(reduced, base, at, RUN)
        inputs, index = places_at[INS, OUTS](kept, offsets)[: R.ELEMENTS], first_index[INS, OUTS](kept) + offsets[-1]
        state = identity[R]()
        for i in range(count):
            state = combine[R](state, lift[R](elements_at(inputs, steps[: R.ELEMENTS], i), index + i * steps[-1]))
        total, at = combine[R](total, state), at + count
    result, at = finish[R](total, closing), 0
    if R.spread is None:
        store_at(places_at[INS, OUTS](kept, base)[len(INS) :], steps, 0, as_outputs[R, OUTS](result))
        return
    while at < closing[0]:
        count, offsets = find_run(reduced, base, at, RUN)
        places = places_at[INS, OUTS](kept, offsets)
        for i in range(count):
            x = elements_at(places[: R.ARRAYS], steps[: R.ARRAYS], i)
            store_at(places[len(INS) :], steps[len(INS) :], i, as_outputs[R, OUTS](spread[R](x[0], result, x[1:])))
        at += count


def doubts[R](value: Any) -> bool:
    """Applies the reduction's test. `value` is a state's fields, or for a spread the result of `finish`."""
    return R.doubt(state_of[R](value) if R.spread is None else value)


def redo_if_doubted[R, INS, OUTS](plan: Plan, base: Any, value: Any) -> bool:
    """Recomputes one result if it needs that, and says whether it did."""
    if R.careful is None:
        return False
    is_needed = doubts[R](value) and not meets_nan[R, INS, OUTS](plan, base)
    if is_needed:
        redo[R.careful, INS, OUTS](plan, base)
    return is_needed


@seldom
def find_nans[R, INS, OUTS](plan: Plan, base: Any, width: i64, has_nan: list[u8]) -> None:
    """As meets_nan for `width` neighbouring results at once, since their elements share cache lines."""
    down, across = strides[len(base)](reduced_of(plan), 0), strides[len(base)](kept_of(plan), 0)
    at = 0
    while at < size_from(reduced_of(plan), 0):
        count, offsets = find_run(reduced_of(plan), base, at, RUN)
        for i in range(count):
            inputs = places_at[INS, OUTS](kept_of(plan), advanced(offsets, down, i))[: R.ELEMENTS]
            for x in range(width):
                for element in elements_at(inputs, across[: R.ELEMENTS], x):
                    has_nan[x] |= element != element
        at += count


def redo_strip[R, INS, OUTS, GET](plan: Plan, base: Any, values: Any, width: i64) -> bool:
    """As redo_if_doubted for a strip of neighbouring results. A spread's are left for the caller to redo."""
    if R.careful is None:
        return False
    across, is_needed = strides[len(base)](kept_of(plan), 0), False
    for first in range(0, width, GROUP):
        count, has_doubt = min(GROUP, width - first), False
        for x in prange(count):
            has_doubt |= doubts[R](GET(values, first + x))
        if not has_doubt:
            continue
        has_nan: Annotated[list[u8], GROUP] = [0]
        find_nans[R, INS, OUTS](plan, advanced(base, across, first), count, has_nan)
        for x in range(count):
            if doubts[R](GET(values, first + x)) and not has_nan[x]:
                is_needed = True
                if R.spread is None:
                    redo[R.careful, INS, OUTS](plan, advanced(base, across, first + x))
    return is_needed
