"""How the loops call a @reduction, and read the planner's ndt_reduction_plan.

The compiler (transpiler/check/reduction.c) passes an instance of the reduction as a namespace R:

    combine, identity, map, finish, spread, fold    as the decorator got them, or None
    doubt                                           likewise
    before, careful                                 the namespaces of `after` and `careful`, or None
    Element, State, Finished                        what `spread` and `fold` meet; what `map` gives; what `finish` gives
    MET, FIELDS, INPUTS                             the types that `map` takes, of the state, and of the op's inputs
    ELEMENTS, ARRAYS                                how many inputs are reduced, and how many may be arrays
    IS_TUPLE, CALLS_IDENTITY, INDEXED, COUNTED      how those functions are called
    CAN_FAIL                                        whether any of them can raise an error

The functions here hide which of those the reduction has, so a loop computes any result in the same way:

    finish(combine(lift(x[0], 0), lift(x[1], 1)), closing)

A loop holds a state as a plain tuple of its fields. `closing` is what `finish` takes after the state: the count of
elements, and then any numbers that the caller passed, such as the `correction` of `var`.
"""

from typing import Any

from ndt import bitcast, i64, sizeof
from ndt._abi import KEPT, REDUCED
from ndt._loops.plan import BITS, Plan, data, from_bits, moved, size_from, value

type Fields[R] = tuple[R.FIELDS]
type States[R, COUNT] = tuple[(Fields[R],) * COUNT]
type StateBytes[R] = sum(sizeof(T) for T in R.FIELDS)


def kept_of(plan: Plan) -> Plan:
    return moved(plan, KEPT)


def reduced_of(plan: Plan) -> Plan:
    return moved(plan, REDUCED)


def first_index[INS, OUTS](kept: Plan) -> i64:
    """The index of the plan's first element, which the planner passes as the address of an extra operand."""
    return bitcast[i64](data[i64](kept, len(INS + OUTS)))


def closing_of[R](plan: Plan) -> Any:
    numbers = tuple(from_bits[T](BITS[sizeof(T)](value[T](kept_of(plan), k))) for k, T in enumerate(R.INPUTS))
    return (size_from(reduced_of(plan), 0), *numbers[R.ARRAYS :])


def fields_of[R](state: Any) -> Fields[R]:
    return tuple(T(field) for T, field in zip(R.FIELDS, state if R.IS_TUPLE else (state,)))


def state_of[R](fields: Any) -> R.State:
    return R.State(*fields) if R.IS_TUPLE else fields[0]


def identity[R]() -> Fields[R]:
    return fields_of[R](R.identity() if R.CALLS_IDENTITY else R.identity)


def combine[R](a: Any, b: Any) -> Fields[R]:
    return fields_of[R](R.combine(state_of[R](a), state_of[R](b)))


def lift[R](elements: Any, index: i64) -> Fields[R]:
    """The state of a single element, given its value in each input that is reduced."""
    own = tuple(T(element) for T, element in zip(R.MET, elements))
    return fields_of[R](own[0] if R.map is None else R.map(*own, index) if R.INDEXED else R.map(*own))


def fold[R](fields: Any, run: Any, count: i64, index: i64) -> Fields[R]:
    return fields_of[R](R.fold(state_of[R](fields), run, count, index))


def finish[R](fields: Any, closing: Any) -> Any:
    state = state_of[R](fields)
    return state if R.finish is None else R.finish(state, *closing[0 if R.COUNTED else 1 :])


def spread[R](element: Any, result: Any, others: Any) -> Any:
    return R.spread(R.Element(element), result, *(T(other) for T, other in zip(R.INPUTS[1:], others)))


def as_outputs[R, OUTS](result: Any) -> Any:
    return tuple(T(number) for T, number in zip(OUTS, (result,) if len(OUTS) == 1 else result))


def outputs_of[R, OUTS](fields: Any, closing: Any) -> Any:
    return as_outputs[R, OUTS](finish[R](fields, closing))


def outputs_after[R, OUTS](fields: Any, count: i64, closing: Any) -> Any:
    """The outputs of a scan that has taken in `count` elements."""
    return outputs_of[R, OUTS](fields, (count, *closing[1:]))


def combine_all[R](states: Any) -> Fields[R]:
    """Combines a tuple of states in order, as a balanced tree."""
    if len(states) == 1:
        return states[0]
    return combine[R](combine_all[R](states[: len(states) // 2]), combine_all[R](states[len(states) // 2 :]))


def prefixes[R](states: Any) -> Any:
    """The inclusive scan of a tuple of states."""
    if len(states) == 1:
        return states
    earlier = prefixes[R](states[:-1])
    return (*earlier, combine[R](earlier[-1], states[-1]))


# No loop calls the functions below. The compiler instantiates them to check a reduction, and to learn its types.


def call[F](arguments: Any) -> Any:
    return F(*arguments)


def met[R](inputs: Any) -> Any:
    return inputs[: R.ELEMENTS] if R.before is None else (whole[R.before](inputs[:1]),)


def finished[R](inputs: Any) -> Any:
    return finish[R](combine[R](identity[R](), lift[R](met[R](inputs), 0)), (i64(1), *inputs[R.ARRAYS :]))


def doubted[R](inputs: Any) -> Any:
    return R.doubt(state_of[R](identity[R]()) if R.spread is None else finished[R](inputs))


def whole[R](inputs: Any) -> Any:
    result = finished[R](inputs)
    return result if R.spread is None else spread[R](met[R](inputs)[0], result, inputs[1 : R.ARRAYS])
