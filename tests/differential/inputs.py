"""Values for literals and arguments, rich in each type's edges."""

import copy
import functools
import itertools
import math
import random
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from .arrays import ArrayType
from .dtypes import BOOL, INTEGERS, DType

# Around the 32 vector lanes and their multiples, or short.
LENGTHS = [1, 2, 3, 5, 8, 31, 32, 33, 37, 64, 70]
LONG = [261, 2083]  # for several threads, and for two streams; seldom used, as CPython is slow on them
EDGE_SHARES = [0.03, 0.15, 0.3, 0.6]  # one input for each
EMPTY_SHARE = 0.5  # of programs get one more, with empty arrays; it is dropped if they index one unchecked
ALIAS_SHARE = 0.6  # of the programs that have two arrays of one type get one more, in which those share memory
TRAITS = ("zero-length", "reversed", "strided", "transposed", "broadcast", "overlapping")
BORDERS = [end + step for dtype in INTEGERS for end in (dtype.low, dtype.high) for step in (-1, 0, 1)]


@dataclass(frozen=True)
class Window:
    """A view of one of an input's arrays."""

    owner: str
    parts: tuple[slice, ...]  # of its last axes
    is_transposed: bool = False
    repeated_to: tuple[int, ...] = ()  # the shape that it is broadcast to

    def __str__(self) -> str:
        text = f"{self.owner}[{', '.join(['...', *map(str, self.parts)])}]" + ".T" * self.is_transposed
        return f"broadcast_to({text}, {self.repeated_to})" if self.repeated_to else text

    def cut(self, axes: list[Sequence[int]]) -> list[Sequence[int]]:
        whole = len(axes) - len(self.parts)
        return axes[:whole] + [axis[part] for axis, part in zip(axes[whole:], self.parts, strict=True)]

    def axes(self, axes: list[Sequence[int]]) -> list[Sequence[int]]:
        """The offsets along each of its axes, given the owner's."""
        axes = self.cut(axes)[:: -1 if self.is_transposed else 1]
        shape = self.repeated_to or map(len, axes)
        return [axis if len(axis) == n else [*axis] * n for axis, n in zip(axes, shape, strict=True)]


@dataclass
class Input:
    values: dict[str, object]  # numbers and nested lists, by parameter
    shapes: dict[str, tuple[int, ...]]  # which the lists of an empty array do not show
    steps: dict[str, tuple[int, ...]]  # how far apart an array's items lie on each axis
    windows: dict[str, Window] = field(default_factory=dict)  # for parameters that are passed a view of an array above
    orders: dict[str, tuple[int, ...]] = field(
        default_factory=dict
    )  # of an array's axes in memory, if it has no margin
    is_safe: bool = False  # no two iterations of a prange meet through the windows, so the call must run

    def only(self, names: Container[str]) -> "Input":
        """For a program that has lost some of its parameters."""
        parts = self.values, self.shapes, self.steps, self.windows, self.orders
        return Input(*({name: part[name] for name in part if name in names} for part in parts), self.is_safe)

    def traits(self) -> list[str]:
        """Those of TRAITS that some array has."""
        steps, windows = [step for each in self.steps.values() for step in each], self.windows.values()
        found = (
            any(0 in shape for shape in self.shapes.values()),
            any(step < 0 for step in steps),
            any(abs(step) > 1 for step in steps),
            any(list(order) != sorted(order) for order in self.orders.values()),
            any(window.repeated_to for window in windows),
            len(windows) > 1 and self.overlapping(),
        )
        return [trait for trait, is_found in zip(TRAITS, found, strict=True) if is_found]

    def overlapping(self) -> list[str]:
        """The parameters that have an element in common, or the one that is broadcast."""
        cuts = [each.cut([*map(range, self.shapes[each.owner])]) for each in self.windows.values()]
        meet = all(set.intersection(*map(set, axes)) for axes in zip(*cuts, strict=True))
        return list(self.windows) if meet else []


@functools.cache
def edges(dtype: DType) -> list[float]:
    if not dtype.digits:
        others = [0, 1, -1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, 2**24 + 1, 2**53 + 1, 2**62 + 2**38 + 1]
        return [dtype.low, dtype.high] * 3 + [n for n in BORDERS + others if dtype.holds(n)]
    last = 2.0 ** (1 - dtype.digits)
    sizes = [0.0, 0.5, 1.0, 1.5, 2.5, 1 + last, 1 - last / 2, 1 / last, 0.5 / last + 0.5, math.inf, math.nan]
    sizes += [2.0 ** (1 - dtype.top), 2.0 ** (1 - dtype.top) * last, 2.0**dtype.top * (2 - last)]
    sizes += [127.5, 255.5, 65504.0, 65520.0, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1 + 2.0**-11 + 2.0**-40]
    return [dtype.fit(sign * size) for size in sizes for sign in (1, -1)]


def number(rng: random.Random, dtype: DType, edge_share: float) -> float:
    roll = rng.random()
    if dtype is BOOL:
        return int(roll < 0.6)
    if roll < edge_share:
        return rng.choice(edges(dtype))
    if dtype.digits:
        return dtype.fit(rng.randrange(-40, 41) / 4 if roll > 0.8 else (rng.random() - 0.4) * 4.0 ** rng.randrange(7))
    return dtype.fit(rng.getrandbits(dtype.bits) if roll > 0.7 else rng.randrange(-20 * bool(dtype.low), 40))


def inputs(seed: int, parameters: dict[str, object], is_parallel: bool) -> list[Input]:
    """Every array's last axis has one length, and every other axis another. Programs rely on that."""
    rng, made = random.Random(seed), []
    for edge_share in EDGE_SHARES + EDGE_SHARES[:1] * (rng.random() < EMPTY_SHARE):
        length, rows, dense = rng.choice(LENGTHS), rng.choice([1, 2, 3, 5]), rng.random() < 0.5
        if is_parallel and not made:
            length = rng.choices([length, *LONG], [85, 13, 2])[0]
        if len(made) == len(EDGE_SHARES):
            length, rows = rng.choice([(0, rows), (length, 0), (0, 0)])
        made.append(Input({}, {}, {}))
        for name, kind in parameters.items():
            if type(kind) is not ArrayType:
                made[-1].values[name] = number(rng, kind, edge_share)
                continue
            shape = made[-1].shapes[name] = (rows,) * (kind.rank - 1) + (length,)
            made[-1].values[name] = filled(rng, kind.element, edge_share, shape)
            made[-1].steps[name] = tuple(1 if dense else rng.choice([1, -1, 2, -3]) for _ in range(kind.rank))
    return made + aliased(rng, parameters, made[0])


def aliased(rng: random.Random, parameters: dict[str, object], model: Input) -> list[Input]:
    """Like the model, with two arrays in one block. Explicit atomics of two kinds on one element would not commute."""
    pairs = [
        (a, b)
        for a, b in itertools.permutations(model.shapes, 2)
        if parameters[a] == parameters[b] and not a.startswith("x") and not (a[:6] == b[:6] == "atomic")
    ]
    if not pairs or rng.random() > ALIAS_SHARE:
        return []
    (owner, other), given = rng.choice(pairs), copy.deepcopy(model)
    n = model.shapes[owner][-1]
    front, evens = slice(0, n), slice(0, None, 2)
    others = [front, front, slice(n - 1, None, -1), slice(1, n + 1), slice(n - 1, -1), slice(n, None), evens]
    parts = [front, rng.choice(others)] if rng.random() < 0.8 else [evens, slice(1, None, 2)]
    rng.shuffle(parts)
    given.windows = {owner: Window(owner, (parts[0],)), other: Window(owner, (parts[1],))}
    given.shapes[owner] = (*model.shapes[owner][:-1], 2 * n)
    given.values[owner] = filled(rng, parameters[owner].element, EDGE_SHARES[0], given.shapes[owner])
    del given.values[other], given.shapes[other], given.steps[other]
    return [given]


def filled(rng: random.Random, dtype: DType, edge_share: float, shape: tuple[int, ...]) -> list:
    if len(shape) > 1:
        return [filled(rng, dtype, edge_share, shape[1:]) for _ in range(shape[0])]
    return [number(rng, dtype, edge_share) for _ in range(shape[0])]
