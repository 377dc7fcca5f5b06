"""Loops that visit each element once: `range` loops that may be independent, and nests whose order is free."""

from ..dtypes import F32, F64, I64, DType
from ..statements import Lines
from .nest import COLUMNS, FEW, LONG, ROWS, TILED, Nest, form, loop, loops, when


def in_time(nest: Nest, lines: Lines, share: float = 0.2) -> Lines:
    return loop(nest.fresh("t"), nest.side((1, 2, 3)), lines) if nest.chance(share) else lines


def integer_reduction(nest: Nest, term: str) -> tuple[Lines, Lines]:
    """What comes before the loop, and what goes in it."""
    total = nest.result(I64)
    update = nest.pick(
        [f"{total} += {term}"],
        [f"{total} = {total} - {term}"],
        [f"{total} ^= {term}"],
        [f"{total} = min({total}, {term})"],
        [f"{total} = max({total}, {term})"],
        when(f"{term} > {total}", [f"{total} = {term}"]),
    )
    return [f"{total} = {nest.pick(0, 7)}"], update


@form(8)
def elementwise(nest: Nest) -> Lines:
    rank, dtype, before = nest.pick(2, 2, 2, 3, 3, 4), nest.dtype(), []
    axes = {nest.fresh("i"): nest.side(TILED if rank == 2 else (2, 3, 5, 9, 17, 33)) for _ in range(rank)}
    some = {counter: axes[counter] for counter in nest.rng.sample(list(axes), nest.rng.randint(1, rank))}
    terms = [nest.operand(dtype, axes), *[nest.operand(nest.beside(dtype), some) for _ in range(nest.pick(0, 1))]]
    terms += [nest.pick(*axes)] * nest.chance(0.3)
    body = [f"{nest.operand(dtype, axes, True)} {nest.pick('=', '=', '+=')} {nest.mix(*terms)}"]
    if nest.chance(0.2):
        before, update = integer_reduction(nest, f"i64({terms[0]})")
        body += update
    elif nest.chance(0.2):
        body = when(f"{terms[0]} > 0", body)
    return before + in_time(nest, loops(axes, body, nest.keywords(rank)), 0.1)


def span(nest: Nest, n: str) -> str:
    """Bounds that stay inside a side, though perhaps by counting from its end."""
    match nest.pick("whole", "whole", "whole", "fixed", "given", "stepped"):
        case "fixed":
            return nest.pick(f"1, {n}", f"0, {n}, 2", f"1, {n}, 3", f"{n} - 1, -1, -1", f"{n} - 1, 0, -2", f"-{n}, {n}")
        case "given":
            low = nest.scalar(I64, 0, 1, -1, f"-{n}", f"-({n} // 2)")
            return f"{low}, {nest.scalar(I64, n, n, f'{n} // 2', 0, -1)}"
        case "stepped":
            return f"0, {n}, {nest.scalar(I64, 1, 1, 2, 3, 7, -1)}"
    return n


@form(7)
def line(nest: Nest) -> Lines:
    """A `range` loop that is independent, unless its counters meet."""
    n, dtype, (i, v), before = nest.side(LONG), nest.dtype(), nest.names("i v"), []
    x, out = nest.input(dtype, n), nest.output(dtype, n)
    bounds = span(nest, n)
    match nest.pick("map", "map", "local", "swap", "reverse", "reduce", "reduce", "helper", "pairs"):
        case "map":
            body = [nest.step(out[i], dtype, nest.mix(x[i], i))]
        case "local":
            body = [f"{v} = {x[i]} * 2", *when(f"{v} > {out[i]}", [f"{v} -= {out[i]}"]), f"{out[i]} = {v}"]
        case "swap":
            other = nest.output(dtype, n)
            body = [f"{out[i]}, {other[i]} = {other[i]}, {out[i]} + {x[i]}"]
        case "reverse":
            bounds, mirror = nest.pick(f"{n} // 2", f"{n} // 2", n), out[nest.pick(f"{n} - 1 - {i}", f"-1 - {i}")]
            body = [f"{out[i]}, {mirror} = {mirror} + {x[i]}, {out[i]}"]
        case "reduce":
            before, body = integer_reduction(nest, f"i64({x[i]})")
            body += [f"{out[i]} += {x[i]}"] * nest.chance(0.5)
        case "helper":
            body = [nest.helper([*when(f"{x[i]} < 0", ["return"]), nest.step(out[i], dtype, x[i])], i)]
        case _:
            bounds, body = f"{n} // 2", [f"{out[f'2 * {i}']} = {nest.mix(out[f'2 * {i} + 1'], x[i])}"]
    return before + in_time(nest, loop(i, bounds, body))


@form(5)
def carried(nest: Nest) -> Lines:
    """A `range` loop whose iterations meet in an array, or do for some arguments."""
    n, dtype, (i, u, v) = nest.side(LONG), nest.dtype(), nest.names("i u v")
    x, out, before = nest.input(dtype, n), nest.output(dtype, n), []
    gap = nest.pick("1", "1", "2", "8", "33", nest.scalar(I64, 0, 1, 3, 16, f"{n} // 2", f"({n} + 1) // 2"))
    bounds, written, read = nest.pick(
        (f"{gap}, {n}", out[i], out[f"{i} - {gap}"]),
        (f"{n} - {gap}", out[i], out[f"{i} + {gap}"]),
        (f"{n} - {gap}", out[f"{i} + {gap}"], out[i]),
        (n, out[i], out[f"{i} - 1"]),
        (n, out[i], out[nest.pick("0", "-1", f"{n} // 2", f"-{i}", f"{i} // 2")]),
        (n, out[f"{i} // 2"], out[f"{i} // 2"]),
        (n, out[f"{i} - {n} // 2"], out[i]),
        (f"{n} // 2", out[f"2 * {i}"], out[i]),
        (n, out[nest.pick("0", f"{i} % 3", f"{i} * ({gap} & 1)")], "1"),
    )
    if nest.chance(0.3):
        parts = nest.pick(("", ""), ("[1:]", "[:-1]"), ("[:-1]", "[1:]"), ("", "[::-1]"), ("[::2]", "[1::2]"))
        parts = nest.pick(parts, parts, (f"[{gap}:]", ""), ("[::2]", ""))
        before = [f"{u} = {out}{parts[0]}", f"{v} = {out}{parts[1]}"]
        bounds, written, read = f"min(len({u}), len({v}))", f"{u}[{i}]", f"{v}[{i}]"
        if not any(parts):
            bounds, read = f"1, {n}", f"{v}[{i} - 1]"
    return before + in_time(nest, loop(i, bounds, [f"{written} = {read} {nest.pick('+', '-')} {x[i]}"]))


@form(5)
def ordered(nest: Nest) -> Lines:
    """A `range` loop that is kept in order by a variable, or by a way out."""
    n, dtype, (i, v) = nest.side(LONG), nest.dtype(), nest.names("i v")
    x, out = nest.input(dtype, n), nest.output(dtype, n)
    store, test = nest.step(out[i], dtype, x[i]), f"{x[i]} > {nest.pick(0, 4, 6, 38)}"
    kind = nest.pick("sum", "sum", "prefix", "previous", "last", "counter", "cursor", "exit", "exit", "position")
    if kind == "exit":
        leave = when(test, [nest.pick("break", "continue", "return")])
        return loop(i, n, nest.pick([*leave, store], [store, *leave]))
    total = nest.result(F64 if kind == "sum" else dtype if kind in ("prefix", "previous", "last") else I64)
    start = f"{total}: {dtype} = 1"
    match kind:
        case "sum":
            start, body = f"{total}: {nest.pick(F32, F64)} = 0", [f"{total} += {x[i]} * 0.1", store]
        case "prefix":
            body = [f"{total} += {x[i]}", f"{out[i]} = {total}"]
        case "previous":
            body = [f"{out[i]} = {x[i]} - {total}", f"{total} = {x[i]}"]
        case "last":
            body = [store, *nest.pick([f"{total} = {out[i]}"], when(test, [f"{total} = {out[i]}"]))]
        case "counter":
            return [f"{i} = -1", *loop(i, span(nest, n), [store]), f"{total} = {i}"]
        case "cursor":
            start, body = f"{total} = 0", when(test, [f"{out[total]} = {x[i]}", f"{total} += 1"])
        case _:
            found = when(f"{x[i]} {nest.pick('>', '>=')} {v}", [f"{v} = {x[i]}", f"{total} = {i}"])
            return [f"{total} = -1", f"{v}: {dtype} = 0", *loop(i, n, found)]
    return [start, *loop(i, n, body)]


@form(7)
def rows(nest: Nest) -> Lines:
    """Independent rows, along each of which a `range` loop may carry something."""
    n, m, dtype, (i, j, u, v) = nest.side(ROWS), nest.side(COLUMNS), nest.dtype(), nest.names("i j u v")
    shape, before = nest.pick("matrix", "matrix", "views", "flat"), []
    width = nest.pick(m, m, nest.scalar(I64, m, m, f"{m} - 1", 0)) if shape == "flat" else m
    dtype = dtype if width == m else I64  # rows that run into each other add up in any order on a GPU
    x, out = (make(dtype, *([f"{n} * {m}"] if shape == "flat" else [n, m])) for make in (nest.input, nest.output))
    nest.keeps_to_rows = shape != "flat"
    if shape == "views":
        before = [f"{u} = {x[i]}", f"{v} = {out[i]}"]
    source, target = {
        "matrix": (x[i, "{}"], out[i, "{}"]),
        "views": (u + "[{}]", v + "[{}]"),
        "flat": (x[f"{i} * {m} + {{}}"], out[f"{i} * {width} + {{}}"]),
    }[shape]
    here, term, state = target.format(j), source.format(j), nest.fresh("v")
    match nest.pick("map", "map", "recurrence", "state", "state", "early"):
        case "map":
            body = loop(j, nest.pick(m, m, span(nest, m)), [f"{here} = {nest.mix(term, here, j)}"])
        case "recurrence":
            bounds, other = nest.pick((f"1, {m}", f"{j} - 1"), (f"{m} - 2, -1, -1", f"{j} + 1"))
            body = loop(j, bounds, [f"{here} = {target.format(other)} * {0.5 if dtype.digits else 3} + {term}"])
        case "state":
            body = [f"{state}: {dtype} = 0", *loop(j, m, [nest.step(state, dtype, term), f"{here} = {state}"])]
        case _:
            body = loop(j, m, [*when(f"{term} > 3", [nest.pick("break", "continue")]), f"{here} += {term}"])
    if nest.chance(0.3):
        body = [nest.helper([*when(f"{i} % 3 == 1", ["return"]) * nest.chance(0.4), *body], i, u, v)]
        body = when(f"{i} != 2", body) if nest.chance(0.3) else body
    return in_time(nest, loop(i, n, before + body, nest.keyword()), 0.1)


def fold(nest: Nest, dtype: DType, state: str, term: str, here: str, j: str) -> Lines:
    """One iteration of a loop that takes a row's terms into `state` in order, and may store `here`."""
    v, limit = nest.fresh("v"), nest.pick(0, 3)
    update = nest.step(state, dtype, term)
    return nest.pick(
        [update],
        [nest.step(state, dtype, nest.mix(term, j))],
        [f"{state} = max({state}, {term})"],
        when(f"{term} > {state}", [f"{state} = {term}"]),
        when(f"{term} >= {state}", [f"{state} = {term} - ({j} & 1)"], [f"{state} -= 1"]),
        when(f"{term} > {limit}", [update]),
        when(f"{j} % 3 == 0", [update], [f"{here} = {term}"]),
        when(f"{state} > {limit}", [f"{state} -= {term}"], [f"{state} += {here}"]),
        [f"{v} = {term}", *when(f"{v} < 0", [f"{v} = {here}"]), nest.step(state, dtype, v)],
        [f"{here} = {nest.mix(term, here)}", nest.step(state, dtype, here)],
        [f"{v} = {term}", f"{here} = {v} - {state}", f"{state} = {v}"],
        [f"{here} += {state}", f"{state} = {term}"],
        [update, f"{here} = {state}"],
    )


@form(7)
def statistics(nest: Nest) -> Lines:
    """Passes along each row, which take its terms in order. A GPU shares such a row among threads."""
    n, m, dtype, i = nest.side(ROWS), nest.side((33, 64, 70, 130, 139, 300)), nest.dtype(), nest.fresh("i")
    x, out, results = nest.input(dtype, n, m), nest.output(dtype, n, m), nest.output(dtype, n)
    state, body = nest.fresh("v"), []
    for _ in range(nest.pick(1, 1, 2, 3)):
        j = nest.fresh("j")
        bounds, term = nest.pick(m, m, m, f"1, {m}", span(nest, m)), nest.pick(x[i, j], x[i, j], out[i, j])
        if body and nest.chance(0.3):
            body += loop(j, m, [f"{out[i, j]} = {term} - {state}"], nest.keyword(0.3))
        else:
            body += loop(j, bounds, fold(nest, dtype, state, term, out[i, j], j))
    return loop(i, n, [f"{state}: {dtype} = 1", *body, f"{results[i]} = {state}"], nest.keyword())


@form(4)
def scans_by_columns(nest: Nest) -> Lines:
    """A recurrence along rows, written with the loop over the rows inside."""
    n, m, dtype, (i, j) = nest.side(ROWS), nest.side(COLUMNS), nest.dtype(), nest.names("i j")
    x, out = nest.input(dtype, n, m), nest.output(dtype, n, m)
    earlier = out[nest.pick(i, i, i, f"{i} - 1"), f"{j} - 1"]
    keyword = nest.keyword(0.3) if earlier == out[i, f"{j} - 1"] else "range"
    return loop(j, f"1, {m}", loop(i, n, [f"{out[i, j]} = {earlier} - {x[i, j]}"], keyword))


@form(5)
def steps(nest: Nest) -> Lines:
    """A time loop, around updates that are element-wise or are stencils."""
    dtype, (t, u, v, rate), count = nest.dtype(), nest.names("t u v v"), nest.side((*FEW, 9))
    axes = {nest.fresh("i"): nest.side(side) for side in nest.pick([LONG], [LONG], [ROWS, COLUMNS])}
    x, out, keywords = nest.input(dtype, *axes.values()), nest.output(dtype, *axes.values()), nest.keywords(len(axes))
    at = [*outer, i] = list(axes)
    left, right, inside = [*outer, f"{i} - 1"], [*outer, f"{i} + 1"], axes | {i: f"1, {axes[i]} - 1"}
    match nest.pick("own", "own", "own", "in place", "swap", "copy"):
        case "own":
            scalar = nest.pick([], [f"{rate} = {t} + 2"], [f"{rate} = {nest.input(dtype, count)[t]}"])
            update = nest.step(out[at], dtype, nest.mix(x[at], rate if scalar else t))
            return loop(t, count, scalar + loops(axes, [update], keywords))
        case "in place":
            return loop(t, count, loops(inside, [f"{out[at]} = {out[left]} - {out[right]} + {x[at]}"]))
    other = nest.output(dtype, *axes.values())
    if nest.chance(0.5):
        sweep = loops(inside, [f"{other[at]} = {out[left]} - {out[right]} + {x[at]}"], keywords)
        return loop(t, count, sweep + loops(axes, [f"{out[at]} = {other[at]}"], keywords))
    at, left, right = (", ".join(index) for index in (at, left, right))
    sweep = loops(inside, [f"{v}[{at}] = {u}[{left}] - {u}[{right}] + {x[at]}"], keywords)
    return [f"{u}, {v} = {out}, {other}", *loop(t, count, [*sweep, f"{u}, {v} = {v}, {u}"])]
