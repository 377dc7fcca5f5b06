"""Loops whose indices or bounds are read from arrays, so that their checks depend on data."""

from ..dtypes import F32, F64, I32, I64
from ..statements import Lines
from .fills import between, ends, exact, indices, places, rough
from .nest import COLUMNS, LONG, ROWS, Nest, form, loop, when

TABLE = (1, 5, 33, 100, 300)


@form(10)
def gather(nest: Nest) -> Lines:
    dtype, i, n, m = nest.dtype(), nest.fresh("i"), nest.side(LONG[:-1]), nest.side(TABLE)
    keyword, before, nest.work = nest.keyword(0.4), [], f"2 * {n}"
    kind = nest.pick("plain", "plain", "scatter", "twice", "guarded", "float", "assert", "two", "sum", "chase")
    if kind == "scatter":
        order, x = nest.positions(places(n), n, is_rigid=True), nest.input(dtype, n)
        return loop(i, n, [f"{nest.output(dtype, n)[order[i]]} {nest.pick('=', '=', '+=')} {x[i]}"], keyword)
    index = nest.positions(indices(m), n, dtype=nest.pick(F32, F64) if kind == "float" else None)
    x, out, at = nest.input(dtype, m), nest.output(dtype, n), index[i]
    body = [f"{out[i]} = {nest.mix(x[at], *[out[i]] * nest.chance(0.4))}"]
    match kind:
        case "twice":
            body = [f"{out[i]} = {x[nest.positions(indices(m), m)[at]]}"]
        case "guarded":
            mask = nest.input(I32, n, fill=between(0, 1))
            body = when(nest.pick(f"{mask[i]} > 0", f"{at} >= 0", f"0 <= {at} < {m}", f"{i} % 3 != 0"), body)
        case "float":
            body = [f"{out[i]} = {x[f'int({at})']}"]
        case "assert":
            test = f'assert -{m} <= {at} < {m}, f"{{{i}}} has {{{at}}}"'
            body = nest.pick([test, *body], [f"{out[i]} += 1", test], [f"{out[i]} = 3", test, *body])
        case "two":  # either check may fail first, with stores between them
            second = nest.positions(indices(m), n)[i]
            body += [f"{nest.output(dtype, n)[i]} = {x[second]} + {out[i]}"]
        case "sum":
            total = nest.result(I64)
            before, body = [f"{total} = 0"], [f"{total} += i64({x[at]})", *body * nest.chance(0.5)]
        case "chase":  # an iteration changes the index of the next, so no test can run ahead
            index.is_written, keyword = True, "range"
            body += when(f"{i} + 1 < {n} and {at} % 4 == 1", [f"{index[f'{i} + 1']} = {at} // 2"])
    if not before and nest.chance(0.15):
        body = [nest.helper(body, i)]
    return before + loop(i, n, body, keyword)


@form(3)
def lookup(nest: Nest) -> Lines:
    """Gathers rows or columns of a matrix."""
    dtype, (i, j), n, m, size = nest.dtype(), nest.names("i j"), nest.side(ROWS), nest.side(COLUMNS), nest.side((5, 33))
    nest.work = f"{n} * {m}"
    match nest.pick("rows", "columns", "each"):
        case "rows":
            term = nest.input(dtype, size, m)[nest.positions(indices(size), n)[i], j]
        case "columns":
            term = nest.input(dtype, n, size)[i, nest.positions(indices(size), m)[j]]
        case _:
            term = nest.input(dtype, size)[nest.positions(indices(size), n, m)[i, j]]
    outer, inner = nest.keywords(2)
    return loop(i, n, loop(j, m, [f"{nest.output(dtype, n, m)[i, j]} += {term}"], inner), outer)


@form(6)
def sparse(nest: Nest) -> Lines:
    """Rows that are stretches of one array."""
    dtype, (i, k, total) = nest.pick(F32, F32, F64, I32, I64), nest.names("i k v")
    n, count, m = nest.side(ROWS), nest.side(LONG[1:-1]), nest.side(TABLE)
    (outer, inner), nest.work = nest.keywords(2), f"2 * {count} + {n}"
    fill = exact if inner == "prange" else rough
    cuts = nest.positions(ends(count), f"{n} + 1", is_rigid=True)
    values, x = nest.input(dtype, count, fill=fill), nest.input(dtype, m, fill=fill)
    term, bounds = f"{values[k]} * {x[nest.positions(indices(m), count)[k]]}", f"{cuts[i]}, {cuts[f'{i} + 1']}"
    match nest.pick("local", "local", "element", "scale"):
        case "local":
            body = [f"{total}: {dtype} = 0", *loop(k, bounds, [f"{total} += {term}"], inner)]
            body += [f"{nest.output(dtype, n)[i]} = {total}"]
        case "element":
            body = loop(k, bounds, [f"{nest.output(dtype, n, fill=fill)[i]} += {term}"], inner)
        case _:
            body = loop(k, bounds, [f"{nest.output(dtype, count)[k]} += {term} + {i}"], inner)
    return loop(i, n, body, outer)


@form(5)
def ragged(nest: Nest) -> Lines:
    """A row is reduced and then rewritten, over a length that may be its own."""
    dtype, (i, j, k, total) = nest.pick(F32, F32, F64, I32, I64), nest.names("i j j v")
    n, m, (outer, inner) = nest.side(ROWS), nest.side(COLUMNS), nest.keywords(2)
    x, out = nest.input(dtype, n, m, fill=exact if inner == "prange" else rough), nest.output(dtype, n, m)
    bounds = nest.pick(m, f"min({i} + 1, {m})", f"{i} % 5, {m}", None) or nest.positions(indices(m), n)[i]
    update = nest.pick(f"{total} += {x[i, j]}", f"{total} = max({total}, {x[i, j]})")
    body = [f"{total}: {dtype} = 0", *loop(j, bounds, [update], inner)]
    if nest.chance(0.4):
        body += [f"{nest.output(dtype, n)[i]} += {total}"]
    body += loop(k, bounds, [f"{out[i, k]} = {x[i, k]} - {total}"], inner)
    return loop(i, n, when(f"{i} % 4 != 1", body) if nest.chance(0.2) else body, outer)
