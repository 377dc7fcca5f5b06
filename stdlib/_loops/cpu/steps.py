"""The steps from which the CPU's prebuilt loops are put together. runtime/abi/step.h says what each one does.

A tuned loop is compiled for one op, with its whole walk over memory. A step knows nothing of layouts or threads, and
sees only dense tiles of its instance's own dtypes. That makes it small enough for every instance to be compiled ahead.
Each function here has the name of the kind of loop that it stands in for, and takes the same type arguments.
"""

from typing import Any

from ndt import bitcast, i64, prange, sizeof, u8
from ndt._abi import (
    CAREFUL_STAGE,
    CLEAR,
    COMBINE,
    DESCRIBE,
    EARLIER_STAGE,
    FINISH,
    LIFT,
    OWN_STAGE,
    PITCHES,
    PLACES,
    SPREAD,
    Step,
)
from ndt._loops.cpu.careful import doubts
from ndt._loops.cpu.folds import get, put, states_in
from ndt._loops.cpu.moves import gather_tile, scatter_tile
from ndt._loops.cpu.runs import simd
from ndt._loops.plan import Plan, evaluate, moved
from ndt._loops.reducer import StateBytes, as_outputs, closing_of, combine, finish, identity, lift, spread


def step_of(words: Plan) -> Step:
    return bitcast[list[Step]](words)[0]


def rows_at[FIRST, TYPES](words: Plan, y: i64) -> Any:
    """One row of the tile of each operand from FIRST on."""
    return tuple(
        moved(bitcast[list[T]](words[PLACES + FIRST + k]), y * words[PITCHES + FIRST + k]) for k, T in enumerate(TYPES)
    )


@simd
def rows[F, INS, OUTS](words: Plan) -> None:
    step = step_of(words)
    for y in range(step.height):
        inputs, outputs = rows_at[0, INS](words, y), rows_at[len(INS), OUTS](words, y)
        for x in prange(step.width):
            put(outputs, x, evaluate[F, OUTS](get(inputs, x)))


def tiles[F, INS](words: Plan) -> None:
    """Copies a strided tile to a dense one, or with any action but LIFT, a dense one to a strided one."""
    step = step_of(words)
    source, to = rows_at[0, INS + INS](words, 0)
    if step.action != LIFT:
        scatter_tile(to, step.across, step.down, source, words[PITCHES], step.width, step.height)
    elif step.across:
        gather_tile(to, words[PITCHES + 1], source, step.across, step.down, step.width, step.height)
    else:
        for y in range(step.height):
            element, row = source[y * step.down], moved(to, y * words[PITCHES + 1])
            for x in prange(step.width):
                row[x] = element


def slots_at[R](step: Step, slot: i64) -> Any:
    return tuple(moved(field, slot) for field in states_in[R](bitcast[list[u8]](step.states), step.slots))


@simd
def clear_slots[R](words: Plan) -> None:
    step = step_of(words)
    for x in range(step.width):
        put(slots_at[R](step, step.to), x, identity[R]())


@simd
def lift_tile[R](words: Plan) -> None:
    step = step_of(words)
    for y in range(step.height):
        inputs, to = rows_at[0, R.MET](words, y), slots_at[R](step, step.to + y * step.to_pitch)
        for x in prange(step.width):
            put(to, x, lift[R](get(inputs, x), step.corner + y * step.down + x * step.across))


@simd
def combine_tiles[R](words: Plan) -> None:
    step = step_of(words)
    states = slots_at[R](step, 0)
    for y in range(step.height):
        to, left, right = (
            step.to + y * step.to_pitch,
            step.left + y * step.left_pitch,
            step.right + y * step.right_pitch,
        )
        for x in prange(step.width):
            put(states, to + x, combine[R](get(states, left + x), get(states, right + x)))


@simd
def finish_tile[R, OUTS](words: Plan) -> None:
    """Here the tile's corner and its steps give the count of the elements that each state holds."""
    step = step_of(words)
    numbers = closing_of[R](bitcast[Plan](step.plan))[1:]
    for y in range(step.height):
        states, outputs = slots_at[R](step, step.left + y * step.left_pitch), rows_at[len(R.INPUTS), OUTS](words, y)
        for x in range(step.width):
            result = finish[R](get(states, x), (step.corner + y * step.down + x * step.across, *numbers))
            if R.spread is None:
                put(outputs, x, as_outputs[R, OUTS](result))
            else:
                bitcast[list[R.Finished]](step.results)[x] = result
            if R.careful is not None:
                bitcast[list[u8]](step.doubts)[x] = doubts[R](get(states, x) if R.spread is None else result)


@simd
def spread_tile[R, OUTS, EACH](words: Plan) -> None:
    step = step_of(words)
    results = bitcast[list[R.Finished]](step.results)
    shared = results[0]
    for y in range(step.height):
        inputs = rows_at[0, (R.Element, *R.INPUTS[1 : R.ARRAYS])](words, y)
        outputs = rows_at[len(R.INPUTS), OUTS](words, y)
        for x in prange(step.width):
            elements = get(inputs, x)
            put(outputs, x, as_outputs[R, OUTS](spread[R](elements[0], results[x] if EACH else shared, elements[1:])))


def act[R, OUTS](words: Plan) -> None:
    action = step_of(words).action
    if action == COMBINE:
        combine_tiles[R](words)
    elif action == LIFT:
        lift_tile[R](words)
    elif action == CLEAR:
        clear_slots[R](words)
    elif action == FINISH:
        finish_tile[R, OUTS](words)
    elif action == DESCRIBE:
        sizes = bitcast[list[i64]](step_of(words).results)
        sizes[0], sizes[1] = StateBytes[R], sizeof(R.Finished)
    elif R.spread is not None:
        if action == SPREAD:
            spread_tile[R, OUTS, False](words)
        else:
            spread_tile[R, OUTS, True](words)


def reduce_rows[R, INS, OUTS](words: Plan) -> None:
    """Serves reductions, scans and spreads alike. It does nothing for a stage that the op lacks."""
    stage = step_of(words).stage
    if stage == OWN_STAGE:
        act[R, OUTS](words)
    if R.before is not None and stage == EARLIER_STAGE:
        act[R.before, (R.Element,)](words)
    if R.careful is not None and stage == CAREFUL_STAGE:
        act[R.careful, OUTS](words)


spread_rows = reduce_rows
