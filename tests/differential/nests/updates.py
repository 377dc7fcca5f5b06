"""Updates to elements that the iterations of a loop share, as in a histogram."""

from ..dtypes import F32, F64, I32, I64, U32, U64, DType
from ..statements import Lines
from .fills import exact, indices
from .nest import Nest, form, loop, when

BINS = (1, 2, 7, 16, 64, 300)
MANY = (300, 2100, 3900, 11_000, 21_000, 21_000, 30_000, 40_000)


def update(nest: Nest, place: str, dtype: DType, term: str) -> Lines:
    options = [[f"{place} += {term}"]] * 4 + [[f"{place} += 1"], [f"{place} -= {term}"]]
    options += [[f"{place} = {name}({place}, {term})"] for name in ("min", "max")]
    options += [when(f"{term} > {place}", [f"{place} = {term}"])]
    if not dtype.digits:
        options += [[f"{place} {sign}= {term}"] for sign in "||&^"]
    if dtype in (I32, I64, U32, U64, F32, F64):
        options += [[f"atomic_{name}(ref({place}), {term})"] for name in ("add", "add", "min", "max")]
    return nest.pick(*options)


@form(10)
def histogram(nest: Nest) -> Lines:
    dtype, (i, j, k) = nest.pick(I32, I64, I64, F32, F64, nest.integer()), nest.names("i j v")
    bins, shape = nest.side(BINS), nest.pick("line", "line", "line", "row", "matrix", "inner", "inner", "two")
    n = nest.side((9, 70, 300, 1100) if shape == "inner" else MANY)
    m = nest.side((3, 9, 33, 70) if shape == "inner" else (1, 2, 3)) if shape in ("matrix", "inner") else ""
    axes, nest.work = {i: n, j: m} if m else {i: n}, f"{n} * {m or 1}"
    own = axes if shape == "inner" else {i: n}
    key = nest.positions(indices(bins), *own.values())[list(own)]
    before = [f"{k} = {nest.pick(key, key, key, f'({key} + {i}) % {bins}')}"]
    term = nest.input(dtype, *axes.values(), fill=exact)[list(axes)]
    lengths, index = {"row": (["2", bins], [nest.pick(0, 0, -1), k]), "matrix": ([bins, m], [k, j])}.get(
        shape, ([bins], [k])
    )
    target = nest.output(dtype, *lengths, fill=exact)
    place, keyword, start = target[index], nest.keyword(0.75), []
    body = update(nest, place, dtype, term)
    if shape == "two":
        second = nest.output(I64, bins)
        body += update(nest, second[k], I64, i)
        second.is_rigid = "atomic" in body[-1]  # atomics of two kinds on one element would not commute
    match nest.pick(*["plain"] * 7, "guarded", "helper", "read", "result", "mixed"):
        case "guarded":
            body = when(f"{term} > 1", body)
        case "helper":
            body = [nest.helper(body, i, j, k)]
        case "read":
            body = [f"{place} += {term}", f"{nest.output(dtype, *axes.values())[list(axes)]} = {place}"]
        case "mixed":
            body = [f"{place} += {term}", f"{place} = min({place}, 50)"]
        case "result" if dtype in (I32, I64):  # each value is found once, in whatever order
            total = nest.result(I64)
            start, body = [f"{total} = 0"], [f"{total} += atomic_add(ref({place}), 1)"]
    if shape == "inner":
        return start + loop(i, n, loop(j, m, before + body, nest.pick("range", keyword)), keyword)
    return start + loop(i, n, before + (loop(j, m, body, nest.pick("range", keyword)) if m else body), keyword)
