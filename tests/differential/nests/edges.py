"""Arithmetic that a loop can do more cheaply: wraps, clamps and tests of its edges, and division by an invariant."""

from ..dtypes import I8, I16, I32, I64, INTEGERS, U8, DType
from ..inputs import edges
from ..statements import Lines
from .fills import extreme
from .nest import COLUMNS, LONG, ROWS, Nest, form, loop, when

OFFSETS = (0, 1, -1, 2, -3, 40, -129, 1000, 2**31 - 2, -(2**31), 2**63 - 2, -(2**63) + 1)


def shifted(nest: Nest, j: str) -> str:
    """The counter plus something, perhaps in a type where that wraps."""
    given = nest.chance(0.35) and nest.scalar(nest.pick(I64, I64, I32, I8), *OFFSETS[:5], *OFFSETS)
    text = f"{j} + {given}" if given else f"{j} {nest.pick('+ 1', '+ 1', '- 1', '- 1', '+ 2', '- 3', '+ 100')}"
    return f"{nest.pick(I8, U8, I16, I32)}({text})" if nest.chance(0.12) else text


def confined(nest: Nest, at: str, m: str) -> str:
    return nest.pick(
        *[f"({at}) % {m}"] * 3, f"({at} + {m}) % {m}", f"min(max({at}, 0), {m} - 1)", f"max(0, min({m} - 1, {at}))"
    )


@form(11)
def borders(nest: Nest) -> Lines:
    dtype, (i, j, k, total), is_matrix = nest.dtype(), nest.names("i j k v"), nest.chance(0.6)
    outer = {i: nest.side(ROWS)} if is_matrix else {}
    length = nest.side(COLUMNS if is_matrix else LONG[:-2])
    x, out = (make(dtype, *outer.values(), length) for make in (nest.input, nest.output))
    here, m, keywords = out[[*outer, j]], length, nest.keywords(2)
    if nest.chance(0.35):
        others = (0, 1, 2, -1, -2, f"-{length}", f"{length} - 1", f"{length} // 2", f"{length} + 1")
        m = nest.scalar(nest.pick(I64, I64, I32, I8, U8), *[length] * 4, *others)

    def read(at: str) -> str:
        return x[[*outer, at]]

    left, right = read(f"{j} - 1"), read(f"{j} + 1")
    match nest.pick("index", "index", "index", "value", "clamp", "chain", "inside", "choice", "taps", "taps"):
        case "index":
            terms = [read(confined(nest, shifted(nest, j), m)) for _ in range(nest.pick(1, 2))]
            terms += [x[[confined(nest, f"{i} - 1", outer[i]), j]]] if outer and nest.chance(0.4) else []
            body = [f"{here} = {nest.mix(*terms, read(j))}"]
        case "value":
            body = [f"{nest.output(I64, *outer.values(), length)[[*outer, j]]} = {confined(nest, shifted(nest, j), m)}"]
        case "clamp":
            body = [f"{here} = {read(f'max({j} - 1, 0)')} - {read(f'min({j} + {nest.pick(1, 2)}, {m} - 1)')}"]
        case "chain":
            rest = when(f"{j} {nest.pick('==', '>=')} {m} - 1", [f"{here} = {left}"], [f"{here} = {left} - {right}"])
            body = when(nest.pick(f"{j} == 0", f"{j} < 2"), [f"{here} = {read(j)} * 2"], rest)
        case "inside":
            test = nest.pick(f"0 < {j} < {m} - 1", f"{j} >= 1 and {j} + 1 < {m}", f"not ({j} == 0 or {j} >= {m} - 1)")
            test = nest.pick(test, test, f"{j} != 0 and {j} != {m} - 1", f"0 < {j} < {m} - 1 and {read(j)} > 0")
            body = when(test, [f"{here} = {left} + {right}"], [f"{here} = 7"] * nest.chance(0.6))
        case "choice":
            body = [f"{here} = ({left} if {j} > 0 else {read(j)}) - ({right} if {j} < {m} - 1 else 0)"]
        case _:
            radius = nest.pick("1", "2", nest.side((1, 2, 3)))
            nest.work = " * ".join([*outer.values(), length, "5"])
            bounds, at = nest.pick((f"-{radius}, {radius} + 1", f"{j} + {k}"), (f"2 * {radius} + 1", f"{j} + {k} - 1"))
            tap = nest.pick(
                when(f"0 <= {at} < {m}", [f"{total} += {read(at)} * ({k} + 3)"]),
                [f"{total} += {read(confined(nest, at, m))} * ({k} + 3)"],
            )
            body = [f"{total}: {dtype} = 0", *loop(k, bounds, tap), f"{here} = {total}"]
    bounds = nest.pick(*[length] * 7, f"1, {length}", f"0, {length}, 2", f"{length} - 1, -1, -1")
    body = loop(j, bounds, body, keywords[1])
    return loop(i, outer[i], body, keywords[0]) if outer else body


def divisor(nest: Nest, dtype: DType) -> str:
    usual = [n for n in (0, 1, -1, 2, 3, -3, 5, 7, -7, 10, 64, -64, 100, 641, 1_000_003) if dtype.holds(n)]
    others = [nest.rng.getrandbits(nest.rng.randint(2, dtype.bits)) for _ in range(12)]
    return nest.scalar(dtype, *usual * 2, *edges(dtype), *others)


@form(7)
def division(nest: Nest) -> Lines:
    dtype, (i, j, v) = nest.rng.choice(INTEGERS), nest.names("i j v")
    kind, before = nest.pick("line", "line", "line", "rows", "counter", "varying"), []
    axes = {i: nest.side(ROWS), j: nest.side(COLUMNS)} if kind == "rows" else {j: nest.side(LONG[:-2])}
    other = nest.pick(dtype, dtype, dtype, nest.integer())
    x = nest.input(dtype, *axes.values(), fill=extreme)[list(axes)]
    out, d = nest.output(nest.pick(dtype, dtype, I64), *axes.values())[list(axes)], divisor(nest, other)
    keywords = nest.keywords(2)
    if kind == "rows" and nest.chance(0.6):
        before, d = [f"{v} = {nest.input(other, axes[i], fill=extreme)[i]} | {nest.pick(1, 2, d)}"], v
    if kind == "counter":
        x = nest.pick(j, f"({j} - 40)", f"({j} * {x})")
    quotient, rest = f"{x} // {d}", f"{x} % {d}"
    body = [f"{out} = {nest.pick(quotient, rest, f'{quotient} * 5 + {rest}', f'{quotient} % {d}')}"]
    if nest.chance(0.2):
        body = when(nest.pick(f"{d} != 0", f"{x} > 0"), body)
    if kind == "varying":
        before, body, keywords = [f"{v} = {d}"], [body[-1].strip().replace(d, v), f"{v} = {v} + 2 | 1"], ["range"] * 2
    body = before + loop(j, axes[j], body, keywords[1])
    return loop(i, axes[i], body, keywords[0]) if i in axes else body
