"""The inputs of a kernel of nests: its sizes, and how its arrays lie in memory."""

import itertools
import math
import random

import numpy as np

from ..inputs import Input, Window
from .fills import Draw, listed, rough
from .nest import TILED, Nest, Operand

SMALL = (1, 1, 2, 2, 3, 4, 5, 7)
# The iterations that the first input may have, with their weights. They are most of what the oracle costs.
BUDGETS = {4_000: 45, 12_000: 30, 45_000: 23, 120_000: 2}
MEDIUM = 2_500  # iterations of the other inputs that are not small
GPU_FACTOR = 4  # on the budgets, for its larger tiles
GPU_TILE = 32  # the least side that it tiles


def choose_sizes(rng: random.Random, nest: Nest, budget: int, is_gpu: bool) -> dict[str, int]:
    """Some of the largest that fit the budget. Without one they are small."""
    if not budget:
        return {side: rng.choice(SMALL) for side in nest.sides}
    options = {
        side: [n for n in lengths if n >= GPU_TILE] if is_gpu and lengths is TILED else lengths
        for side, lengths in nest.sides.items()
    }
    formula = compile(nest.work or " * ".join(nest.sides), "work", "eval")
    tries = [{side: rng.choice(lengths) for side, lengths in options.items()} for _ in range(24)]
    tries.sort(key=lambda sizes: eval(formula, {}, sizes))
    fitting = [sizes for sizes in tries if eval(formula, {}, sizes) <= budget]
    return rng.choice(fitting[-4:] or tries[:1])


def lay_out(rng: random.Random, given: Input, name: str, style: str) -> None:
    rank = len(given.shapes[name])
    style = rng.choice(["c", "fortran", "permuted", "strided", "strided"]) if style == "mixed" else style
    given.steps[name] = tuple(rng.choice([1, 1, -1, -1, 2, -3]) if style == "strided" else 1 for _ in range(rank))
    orders = {"c": range(rank), "fortran": reversed(range(rank))}
    given.orders[name] = tuple(orders.get(style) or rng.sample(range(rank), rank))


def add_array(draw: Draw, given: Input, array: Operand, shape: tuple[int, ...], style: str) -> None:
    given.shapes[array.name], given.values[array.name] = shape, listed(array.fill, draw, array.dtype, shape)
    lay_out(draw.rng, given, array.name, style)


def broadcast(draw: Draw, given: Input, nest: Nest, style: str) -> None:
    """Gives one array a stride of 0 on some axes."""
    if not (arrays := [array for array in nest.arrays if not array.is_rigid]):
        return
    array = draw.rng.choices(arrays, [1 if array.is_written else 2 for array in arrays])[0]
    shape = given.shapes[array.name]
    axes = draw.rng.sample(range(len(shape)), draw.rng.choice([1, 1, 1, len(shape)]))
    add_array(draw, given, array, tuple(1 if axis in axes else n for axis, n in enumerate(shape)), style)
    given.windows[array.name] = Window(array.name, (), repeated_to=shape)
    given.is_safe &= not (array.is_written and nest.has_prange) or (nest.keeps_to_rows and axes == [1])


def pairs(nest: Nest) -> list[tuple[Operand, Operand]]:
    """The arrays that can share memory to some effect."""
    return [
        (a, b)
        for a, b in itertools.permutations(nest.arrays, 2)
        if a.is_written and not (a.is_rigid or b.is_rigid) and a.dtype is b.dtype and len(a.shape) == len(b.shape)
    ]


def overlap(draw: Draw, given: Input, nest: Nest, style: str) -> None:
    """Puts an output and another array in one block: in one place, shifted, reversed or transposed."""
    rng, (output, other) = draw.rng, draw.rng.choice(pairs(nest))
    rank, shapes = len(output.shape), [given.shapes[output.name], given.shapes[other.name]]
    axis = rng.choice([rank - 1, rng.randrange(rank)])
    is_transposed = rank > 1 and rng.random() < 0.12
    if is_transposed:
        shapes[1] = shapes[1][::-1]
    starts = rng.sample([0, rng.choice([0, 1, 1, 1, 2, 5, 17, shapes[0][axis]])], 2)
    parts = [[slice(0, n) for n in shape] for shape in shapes]
    for part, shape, start in zip(parts, shapes, starts, strict=True):
        part[axis] = slice(start, start + shape[axis])
    if rng.random() < 0.15:
        parts[1][axis] = slice(parts[1][axis].stop - 1, starts[1] - 1 if starts[1] else None, -1)
    block = tuple(max(lengths) + max(starts) * (n == axis) for n, lengths in enumerate(zip(*shapes, strict=True)))
    add_array(draw, given, output, block, style)
    if other.fill is not rough:
        given.values[output.name] = listed(other.fill, draw, other.dtype, block)
    for part in (given.values, given.shapes, given.steps, given.orders):
        del part[other.name]
    given.windows[output.name] = Window(output.name, tuple(parts[0]))
    given.windows[other.name] = Window(output.name, tuple(parts[1]), is_transposed)
    given.is_safe &= not nest.has_prange or (nest.keeps_to_rows and rank == 2 and axis == 1 and not is_transposed)


def make_input(rng: random.Random, nests: list[Nest], budget: int, style: str, twist: str, is_gpu: bool) -> Input:
    given, bulk = Input({}, {}, {}, is_safe=True), np.random.default_rng(rng.getrandbits(64))
    twisted = rng.choice([nest for nest in nests if twist != "overlap" or pairs(nest)])
    for nest in nests:
        own, sizes = twist if nest is twisted else "", choose_sizes(rng, nest, budget // len(nests), is_gpu)
        if own == "empty":
            sizes[rng.choice(list(sizes))] = 0
        draw = Draw(rng, bulk, sizes, rng.choice([0, 0, 0, 0.01, 0.1]), own == "fault")
        shapes = {array.name: tuple(map(draw.size, array.shape)) for array in nest.arrays}
        if own == "short" and not any(array.is_rigid for array in nest.arrays):
            array = rng.choice(nest.arrays)
            axis = rng.randrange(len(array.shape))
            shapes[array.name] = tuple(max(n - (at == axis), 0) for at, n in enumerate(shapes[array.name]))
        for array in nest.arrays:
            add_array(draw, given, array, shapes[array.name], style)
        given.values |= {name: choose(draw) for name, (_, choose) in nest.scalars.items()}
        if own == "broadcast":
            broadcast(draw, given, nest, style)
        if own == "overlap" and all(map(math.prod, shapes.values())):
            overlap(draw, given, nest, style)
    return given


def nest_inputs(seed: int, nests: list[Nest], checked: bool, is_gpu: bool) -> list[Input]:
    rng, factor = random.Random(seed), GPU_FACTOR if is_gpu else 1
    large, medium = rng.choices(list(BUDGETS), list(BUDGETS.values()))[0] * factor, MEDIUM * factor
    can_overlap = any(map(pairs, nests))
    has_indices = any(nest.has_indices for nest in nests)
    twists = ["", "", "", "", "", "broadcast", *["overlap"] * can_overlap, *["fault"] * (checked and has_indices)]
    plans = [
        (large, rng.choice(["c", "c", "fortran", "mixed"]), ""),
        (medium, "mixed", ""),
        (0, "mixed", ""),
        (0, "c", ""),
        (rng.choice([0, medium]), rng.choice(["c", "mixed"]), "empty"),
        (rng.choice([0, medium]), rng.choice(["c", "fortran", "mixed"]), "broadcast"),
    ]
    if twist := rng.choice(twists):  # threads and private copies start only in a large run
        plans.append((large, "c", twist))
    plans += [(budget, rng.choice(["c", "c", "mixed"]), "overlap") for budget in (0, medium) if can_overlap]
    if checked and (has_indices or rng.random() < 0.3):
        plans.append((medium, rng.choice(["c", "mixed"]), "fault" if has_indices and rng.random() < 0.9 else "short"))
    return [make_input(rng, nests, *plan, is_gpu) for plan in plans]
