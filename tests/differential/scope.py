"""What the generator knows at a point in a program."""

import dataclasses
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from .dtypes import BOOL, F32, F64, FLOATS, I32, I64, INTEGERS, DType

# All that a well-typed program needs to know of a value. The exact types are the oracle's business.
INT, FLOAT = "int", "float"


def kind_of(dtype: DType) -> str:
    return FLOAT if dtype.digits else INT


@dataclass
class Variable:
    name: str  # or a field, such as `v1.a`
    kind: str
    declared: DType | None = None
    assignable: bool = True
    generic: bool = False  # its type may be too narrow for a literal
    element: bool = False  # of an array

    @property
    def takes_floats(self) -> bool:
        return self.kind == FLOAT or self.declared is BOOL or self.element


@dataclass(frozen=True)
class Array:
    name: str
    dtype: DType
    rank: int
    written: bool

    def __str__(self) -> str:
        return f"{self.name}: Array{self.rank}[{self.dtype}]"


@dataclass(frozen=True)
class View:
    """Of any shape, empty too, where an Array has the lengths that all have."""

    name: str
    base: Array
    rank: int
    assignable: bool = True


@dataclass(eq=False)
class Struct:
    name: str
    fields: dict[str, "DType | Struct"]
    mutable: bool  # a dataclass, or else a NamedTuple

    def __str__(self) -> str:
        return self.name

    def definition(self) -> list[str]:
        head = ["@dataclass", f"class {self}:"] if self.mutable else [f"class {self}(NamedTuple):"]
        return head + [f"    {name}: {kind}" for name, kind in self.fields.items()]


@dataclass(frozen=True)
class Record:
    name: str
    struct: Struct
    assignable: bool = True


@dataclass(frozen=True)
class LocalArray:
    name: str
    element: DType | Struct
    length: int
    assignable: bool = True


@dataclass
class Helper:
    name: str
    kind: str | Struct
    leading: list[Callable[["Scope"], str]]  # each writes an argument that comes between the arrays and the numbers
    parameters: list[Variable]
    defaults: int  # how many of the last parameters have one
    arrays: list[Array]
    pure: bool
    struct: Struct | None = None  # of its parameter, which it may change


@dataclass
class Program:
    name: str
    rng: random.Random
    checked: bool
    arrays: list[Array] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    structs: list[Struct] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    names: int = 0


@dataclass
class Scope:
    program: Program
    variables: list[Variable]
    arrays: list[Array]  # those that the function uses; its blocks share the list
    objects: tuple[View | Record | LocalArray, ...] = ()  # the locals that are not numbers
    result: Callable[["Scope"], str] | None = None  # writes what a `return` gives
    columns: tuple[str, ...] = ()  # names that index any array's last axis
    rows: tuple[str, ...] = ()  # and any other axis
    exits: tuple[str, ...] = ()  # `break` and `continue`, where they are allowed
    depth: int = 2  # how many more blocks may nest
    pure: bool = False  # arrays that are written are out of reach
    place: str | None = None  # in a prange, the index of what this iteration alone may write
    totals: tuple[Callable[["Scope"], str], ...] = ()  # in a prange, each writes an update of a reduction
    repeated: bool = False  # the expression is written twice, and the compiler must see that both are one value
    regular: bool = False  # only what leaves a loop fit for vector lanes

    @property
    def rng(self) -> random.Random:
        return self.program.rng

    def inner(self, **changes: object) -> "Scope":
        return dataclasses.replace(self, **{"variables": list(self.variables), "depth": self.depth - 1, **changes})

    def read_only(self, **changes: object) -> "Scope":
        return self.inner(
            variables=[dataclasses.replace(each, assignable=False) for each in self.variables],
            objects=tuple(dataclasses.replace(each, assignable=False) for each in self.objects),
            **changes,
        )

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def pick(self, *options: object) -> object:
        return self.rng.choice(options)

    def fresh(self, prefix: str) -> str:
        self.program.names += 1
        return f"{prefix}{self.program.names}"

    def kind(self) -> str:
        return INT if self.chance(0.62) else FLOAT

    def dtype(self, kind: str | None = None) -> DType:
        return self.rng.choice([*FLOATS, F32, F64] if (kind or self.kind()) == FLOAT else [BOOL, *INTEGERS, I32, I64])

    def declare(self, kind: str, declared: DType | None = None, **traits: bool) -> str:
        self.variables.append(Variable(self.fresh("v"), kind, declared, **traits))
        return self.variables[-1].name

    def target(self, kind: str | None = None) -> Variable | None:
        options = [each for each in self.variables if each.assignable and kind in (None, each.kind)]
        return self.rng.choice(options) if options else None

    def find(self, sort: type, suits: Callable = lambda _: True) -> View | Record | LocalArray | None:
        options = [each for each in self.objects if type(each) is sort and suits(each)]
        return self.rng.choice(options) if options else None

    def use(self, array: Array) -> Array:
        if array not in self.arrays:
            self.arrays.append(array)
        return array

    def new_array(self, dtype: DType, rank: int, written: bool, prefix: str | None = None) -> Array:
        return self.use(Array(self.fresh(prefix or ("out" if written else "x")), dtype, rank, written))

    def element_type(self, kind: str | None = None) -> DType:
        """Often that of another array, so that a caller can pass the same memory as both."""
        known = [each.dtype for each in self.arrays if kind in (None, kind_of(each.dtype))]
        return self.rng.choice(known) if known and self.chance(0.5) else self.dtype(kind)

    def array(self, kind: str | None = None, rank: int | None = None, written: bool = False) -> Array:
        """One that exists if it can, since fewer arrays mean more meetings of a read with a write."""
        options = [
            each
            for each in self.program.arrays
            if kind in (None, kind_of(each.dtype)) and rank in (None, each.rank)
            if (each.written if written else not (each.written and self.pure))
        ]
        if options and self.chance(0.93):
            return self.use(self.rng.choice(options))
        self.program.arrays.append(self.new_array(self.element_type(kind), rank or self.pick(1, 1, 2), written))
        return self.program.arrays[-1]


class Forms:
    """Weighted functions that write a piece of a program, or give None where theirs cannot stand."""

    def __init__(self) -> None:
        self.functions, self.weights = [], []

    def __call__(self, weight: float) -> Callable:
        def add(function: Callable) -> Callable:
            self.functions.append(function)
            self.weights.append(weight)
            return function

        return add

    def write(self, scope: Scope, *args: object) -> object:
        while True:
            if text := scope.rng.choices(self.functions, self.weights)[0](scope, *args):
                return text
