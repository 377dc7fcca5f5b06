"""Nests in the shape of a product: parallel axes, serial loops, and operands that depend on only some of them."""

from ..dtypes import F32, F64, I32, I64, DType
from ..statements import Lines
from .fills import between
from .nest import COLUMNS, FEW, ROWS, TILED, Nest, form, loop, loops, when

# The sides of one, two or three serial loops. No choice makes 1,024 terms.
DEPTHS = [
    *[[(1, 2, 3, 3, 9, 9, 17, 130, 260, 300)]] * 4,
    [(2, 3, 9, 17, 130), (1, 3, 5)],
    [(2, 3, 9, 33), (1, 3, 5), (2, 3)],
]


def zero(nest: Nest, name: str, dtype: DType) -> str:
    return nest.pick(f"{name} = {0.0 if dtype.digits else 0}", f"{name}: {dtype} = 0")


def accumulate(nest: Nest, place: str, dtype: DType, a: str, b: str) -> Lines:
    gap = nest.fresh("v")
    return nest.pick(
        *[[f"{place} += {a} * {b}"]] * 5,
        [f"{place} = {place} - {a} * {b}"],
        [f"{place} = min({place}, {a} + {b})"],
        [f"{place} += abs({a} - {b})"],
        [f"{gap} = {a} - {b}", f"{place} += {gap} * {gap}"],
        [nest.step(place, dtype, f"{a} * {b}")],
        when(f"{a} > 0", [f"{place} += {b}"]),
        when(f"{a} > {b} + 30", [f"{place} += {b}", *[f"{place} = abs({place} - {a}) - {b}"] * 5]),  # a costly branch
    )


def factors(nest: Nest, dtype: DType, axes: dict[str, str], serial: dict[str, str]) -> tuple[str, str]:
    """Each lacks one of the last two parallel axes."""
    *batch, i, j = axes
    made = []
    for own, is_first in ((i, True), (j, False)):
        outer = {counter: axes[counter] for counter in batch if nest.chance(0.6)}
        inner = {counter: side for n, (counter, side) in enumerate(serial.items()) if not n or nest.chance(0.8)}
        order = outer | {own: axes[own]} | inner if is_first else outer | inner | {own: axes[own]}
        made.append(nest.operand(nest.beside(dtype), order))
    return made[0], made[1]


def parallel_axes(nest: Nest) -> dict[str, str]:
    return {nest.fresh("i"): nest.side(side) for side in [*[(1, 2, 3)] * nest.pick(0, 0, 0, 0, 1, 1, 2), TILED, TILED]}


@form(14)
def product(nest: Nest) -> Lines:
    """The serial loops are innermost."""
    dtype, axes = nest.dtype(), parallel_axes(nest)
    serial = {nest.fresh("k"): nest.side(side) for side in nest.pick(*DEPTHS)}
    (a, b), out, (total, other) = factors(nest, dtype, axes, serial), nest.operand(dtype, axes, True), nest.names("v v")
    k, (*_, i, j) = next(iter(serial)), axes
    if nest.chance(0.15):
        a = f"({a} + {nest.pick(i, j, k, f'({i} - {j})')})"
    match nest.pick("local", "local", "local", "element", "element", "several", "argmin", "helper"):
        case "element":
            start = nest.pick([], [f"{out} = 0"], [f"{out} *= {nest.scalar(dtype)}"])
            body = start + loops(serial, accumulate(nest, out, dtype, a, b))
        case "several":
            body = [zero(nest, total, dtype), zero(nest, other, dtype)]
            second = nest.pick([f"{other} += {a}"], [f"{other} += {total}"], accumulate(nest, other, dtype, b, a))
            body += loops(serial, accumulate(nest, total, dtype, a, b) + second)
            body += [f"{out} = {total}", f"{nest.operand(dtype, axes, True)} = {other}"]
        case "argmin":
            cost = nest.fresh("v")
            better = when(f"{cost} {nest.pick('<', '<=')} {total}", [f"{total} = {cost}", f"{other} = {k}"])
            body = [f"{total} = {'math.inf' if dtype.digits else 100}", f"{other} = -1"]
            body += loops(serial, [f"{cost} = {a} + {b}", *better])
            body += [f"{out} = {total}", f"{nest.operand(nest.pick(I32, I64), axes, True)} = {other}"]
        case "helper":
            early = when(f"{i} == {j}", [f"return {total}"]) * nest.chance(0.3)
            inner = [f"{total}: {dtype} = 0", *early, *loops(serial, accumulate(nest, total, dtype, a, b))]
            body = [f"{out} = {nest.helper([*inner, f'return {total}'], *axes)}"]
            body = when(f"{i} >= {j}", body) if nest.chance(0.2) else body
        case _:
            start = nest.pick(zero(nest, total, dtype), zero(nest, total, dtype), f"{total} = {out}")
            if nest.chance(0.15):
                start = f"{total} = {nest.operand(dtype, {j: axes[j]})}"
            end = nest.pick("{0}", "{0}", "max({0}, 0)", "{0} * 2 + {1}", f"{{0}} - {i} * 3 + {j}").format(total, out)
            body = [start, *loops(serial, accumulate(nest, total, dtype, a, b)), f"{out} = {end}"]
    if nest.chance(0.08):
        axes = axes | {j: f"min({i} + 1, {axes[j]})"}
    return loops(axes, body, nest.keywords(len(axes)))


@form(10)
def permuted(nest: Nest) -> Lines:
    """A product of matrices with its three loops in any order, and statements between them."""
    dtype, (i, j, k, v) = nest.dtype(), nest.names("i i k v")
    sides = {i: nest.side(TILED), j: nest.side(TILED), k: nest.side(DEPTHS[0][0])}
    axes = {i: sides[i], j: sides[j]}
    (a, b), out = factors(nest, dtype, axes, {k: sides[k]}), nest.operand(dtype, axes, True)
    order = outer, middle, inner = nest.pick((i, k, j), (i, k, j), (i, k, j), (k, i, j), (j, k, i), (k, j, i))
    chosen = dict(zip([each for each in order if each != k], nest.keywords(2), strict=True)) | {k: "range"}
    invariant, varying, amid = *((a, b) if inner == j else (b, a)), []
    if nest.chance(0.5):
        amid, invariant = [f"{v} = {nest.pick(invariant, f'{nest.scalar(dtype)} * {invariant}')}"], v
    bounds = dict(sides)
    if nest.chance(0.15):
        counter, limit = nest.pick((inner, outer), (inner, middle), (middle, outer))
        bounds[counter] = nest.pick(f"{limit}, {sides[counter]}", f"min({limit} + 1, {sides[counter]})")
    body = amid + loop(inner, bounds[inner], accumulate(nest, out, dtype, invariant, varying), chosen[inner])
    body = loop(middle, bounds[middle], when(f"{k} != 1", body) if nest.chance(0.08) else body, chosen[middle])
    before, after = (
        loop(inner, sides[inner], [text], chosen[inner]) * nest.chance(share)
        for text, share in (
            (nest.pick(f"{out} = 0", f"{out} *= {nest.scalar(dtype)}"), 0.6),
            (f"{out} = max({out}, 0) + {j}", 0.25),
        )
    )
    if outer != k:
        return loop(outer, bounds[outer], before + body + after, chosen[outer])
    return (loop(middle, sides[middle], before, chosen[middle]) if before else []) + loop(k, bounds[k], body)


@form(4)
def imperfect(nest: Nest) -> Lines:
    """Statements around inner loops, with variables and elements that may cross from one part to the next."""
    dtype, (i, j, k, v) = nest.dtype(), nest.names("i i k v")
    n, m, depth = nest.side(TILED), nest.side(TILED), nest.side((1, 2, 3, 9, 17))
    a, b, out = nest.input(dtype, n, depth), nest.input(dtype, depth, m), nest.output(dtype, n, m)
    extra, (outer, inner) = nest.output(dtype, n), nest.keywords(2)
    before, scale, amid, after = nest.pick(
        ([f"{extra[i]} = {i}"], "2", [], []),
        ([f"{v} = {extra[i]} + 1"], v, [], []),
        ([f"{v} = {extra[i]}"], "2", [], [f"{extra[i]} = {v} * 2"]),
        ([f"{v}: {dtype} = 1"], v, [f"{v} += {a[i, k]}"], [f"{extra[i]} = {v}"]),
        ([], extra[i], [f"{extra[i]} -= {a[i, k]}"], []),
        ([], "2", [], when(f"{m} > 0", [f"{extra[i]} = {out[i, 0]} - {out[i, -1]}"])),
        ([], v, [f"{v} = {out[i, 0]}"], []),
        ([], "2", [f"{extra[i]} += {out[i, -1]}"], []),
    )
    update = loop(j, m, [f"{out[i, j]} += {scale} * {a[i, k]} * {b[k, j]}"], inner)
    start = loop(j, m, [f"{out[i, j]} *= {nest.scalar(dtype)}"], inner) * nest.chance(0.6)
    middle = nest.pick(amid + update, amid + update, amid + update + amid)
    return loop(i, n, before + start + loop(k, depth, middle) + after, outer)


@form(7)
def matrix_vector(nest: Nest) -> Lines:
    """Sums along the rows or the columns of a matrix, with either loop outside."""
    dtype, (i, k, total) = nest.dtype(), nest.names("i k v")
    n, depth, keyword = nest.side(ROWS), nest.side(COLUMNS), nest.keyword()
    a = nest.operand(nest.beside(dtype), nest.pick({i: n, k: depth}, {k: depth, i: n}))
    x, out = nest.input(dtype, depth)[k], nest.output(dtype, n)[i]
    bounds = nest.pick(*[depth] * 5, f"min({i}, {depth})", f"{depth} - 1, -1, -1", f"1, {depth}, 2")
    match nest.pick("columns", "columns", "element", "element", "local", "local", "seen", "helper"):
        case "columns":
            return loop(k, depth, loop(i, n, accumulate(nest, out, dtype, a, x), keyword))
        case "element":
            body = [f"{out} = 1"] * nest.chance(0.3) + loop(k, bounds, accumulate(nest, out, dtype, a, x))
        case "local":
            body = [zero(nest, total, dtype), *loop(k, bounds, accumulate(nest, total, dtype, a, x))]
            body += [f"{out} = {total}"]
        case "seen":  # the element is read under another subscript, or the loop ends early
            leave = when(f"{out} > 9", ["break"])
            peek = [f"{out} -= {out.replace(i, nest.pick('0', '-1', f'{k} % {n}'))}"]
            extra, keyword = nest.pick((leave, keyword), (peek, "range"))
            body = loop(k, bounds, accumulate(nest, out, dtype, a, x) + extra)
        case _:
            search = when(f"{a} > {x} + 3", [f"return {k}"])
            body = [f"{out} = {nest.helper([*loop(k, bounds, search), 'return -1'], i)}"]
    return loop(i, n, body, keyword)


@form(5)
def piecewise(nest: Nest) -> Lines:
    """One element is updated or read in several places, of which some are in loops that may be empty."""
    dtype, (i, t) = nest.dtype(), nest.names("i k")
    n, steps, depth = nest.side((*FEW, 9, 33)), nest.side((1, 2, 3, 9)), nest.side((1, 2, 3, 9))
    out, other = nest.output(dtype, n)[i], nest.output(dtype, n)[i]

    def piece() -> Lines:
        k = nest.fresh("k")
        bounds = nest.pick(depth, f"1, {depth}", f"min({i}, {depth})", f"{i} + 1, {depth}")
        step = accumulate(nest, out, dtype, nest.input(dtype, n, depth)[i, k], nest.input(dtype, steps)[t])
        return nest.pick(*[loop(k, bounds, step)] * 4, [f"{out} += 1"], [f"{other} += {out}"])

    return loop(i, n, loop(t, steps, [line for _ in range(nest.pick(2, 2, 3)) for line in piece()]), nest.keyword())


@form(4)
def nearest(nest: Nest) -> Lines:
    """Each row is compared with every row of another matrix, in order, so the rows are worth packing."""
    dtype, (i, c, k, total, least, at) = nest.dtype(), nest.names("i k k v v v")
    n, m, depth = nest.side((9, 33, 37, 70, 130)), nest.side((1, 2, 3, 9)), nest.side((1, 3, 9, 17))
    a, b = nest.input(dtype, n, depth)[i, k], nest.operand(nest.beside(dtype), {c: m, k: depth})
    step = accumulate(nest, total, dtype, a, b) + nest.pick([], [], [], [f"{total} -= {a}"])
    inner = loop(k, nest.pick(*[depth] * 5, f"1, {depth}", f"min({c}, {depth})"), step)
    better = when(f"{total} < {least}", [f"{least} = {total}", f"{at} = {c}"])
    body = [f"{least} = {'math.inf' if dtype.digits else 100}", f"{at} = -1"]
    body += loop(c, m, [zero(nest, total, dtype), *inner, *better])
    body += [f"{nest.output(I64, n)[i]} = {at}", f"{nest.output(dtype, n)[i]} = {least}"]
    return loop(i, n, body, nest.keyword())


@form(4)
def convolution(nest: Nest) -> Lines:
    dtype, (f, y, x, c, p, q, total) = nest.dtype(), nest.names("i i i k k k v")
    filters, height, width = nest.side(TILED), nest.side((1, 2, 3, 9)), nest.side(TILED)
    serial = {c: nest.side((1, 2, 3)), p: nest.side((1, 2, 3)), q: nest.side((1, 3, 3))}
    weight, axes = nest.operand(dtype, {f: filters} | serial), {f: filters, y: height, x: width}
    if nest.chance(0.5):
        stride = nest.pick("", "", "2 * ")
        image = nest.input(dtype, serial[c], f"{height} + {serial[p]}", f"{stride}{width} + {serial[q]}")
        body = [f"{total} += {image[c, f'{y} + {p}', f'{stride}{x} + {q}']} * {weight}"]
    else:
        image, (row, column) = nest.input(dtype, serial[c], height, width), nest.names("v v")
        body = [f"{row} = {y} + {p} - 1", f"{column} = {x} + {q} - {serial[q]} // 2"]
        test = f"0 <= {row} < {height} and 0 <= {column} < {width}"
        body += when(test, [f"{total} += {image[c, row, column]} * {weight}"])
    body = [zero(nest, total, dtype), *loops(serial, body), f"{nest.operand(dtype, axes, True)} = {total}"]
    return loops(nest.pick(axes, axes, {y: height, x: width, f: filters}), body, nest.keywords(3))


@form(3)
def in_place(nest: Nest) -> Lines:
    """These look like products, but read what they write."""
    dtype, n, (i, j, k) = nest.pick(F32, F64, I32, I64), nest.side((*FEW, 9, 13, 17, 33)), nest.names("i i k")
    d, nest.work = nest.output(dtype, n, n), f"{n} ** 3"
    match nest.pick("paths", "paths", "elimination", "solve", "square"):
        case "paths":  # a prange would be trusted not to meet a negative cycle
            relax = [f"{d[i, j]} = min({d[i, j]}, {d[i, k]} + {d[k, j]})"]
            if nest.chance(0.5):
                return loops({k: n, i: n, j: n}, relax)
            d.fill, d.is_rigid = between(0, 60), True
            return loops({k: n, i: n, j: n}, relax, ["range", "prange", nest.keyword()])
        case "elimination":
            rest = f"{k} + 1, {n}"
            update = [f"{d[i, j]} = max({d[i, j]} - {d[i, k]}, {d[k, j]})"]
            return loops({k: n, i: rest, j: rest}, update, ["range", *nest.keywords(2)])
        case "solve":
            update = [f"{d[i, j]} -= min({nest.input(dtype, n, n)[i, k]}, {d[k, j]})"]
            return loops({i: n, k: i, j: n}, update, ["range", "range", nest.keyword()])
    order = nest.rng.sample([i, j, k], 3)
    return loops(dict.fromkeys(order, n), [f"{d[i, j]} += min({d[i, k]}, {nest.input(dtype, n, n)[k, j]})"])
