"""What a form declares as it writes a nest: sides, arrays, scalars and helpers."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..dtypes import BF16, F16, F32, F64, I8, I16, I32, I64, INTEGERS, U8, U32, U64, DType
from ..statements import Lines, indent
from .fills import Draw, Fill, listed, rough

# The lengths that a side takes in a large input.
FEW = (1, 2, 3, 5)
TILED = (8, 9, 13, 17, 33, 37, 64, 70, 130)
ROWS = (4, 7, 9, 17, 33, 70, 300)
COLUMNS = (3, 8, 17, 33, 70, 130, 300)
LONG = (33, 70, 130, 300, 1100, 1300, 2100, 21_000, 40_000)

Form = Callable[["Nest"], Lines]
FORMS: dict[Form, float] = {}


def form(weight: float) -> Callable[[Form], Form]:
    def add(function: Form) -> Form:
        FORMS[function] = weight
        return function

    return add


@dataclass
class Operand:
    name: str
    dtype: DType
    shape: tuple[str, ...]  # expressions in the sides
    fill: Fill
    is_written: bool
    is_rigid: bool  # a prange relies on its values or its shape, so it is not broadcast, overlapped or cut short

    def __str__(self) -> str:
        return self.name

    def __getitem__(self, index: object) -> str:
        return f"{self.name}[{', '.join(map(str, index)) if isinstance(index, tuple | list) else index}]"


@dataclass
class Nest:
    kernel: str
    rng: random.Random
    numbers: Iterator[int]  # for names, which are unique in the kernel
    sides: dict[str, Sequence[int]] = field(default_factory=dict)
    work: str = ""  # how many iterations it has, where that is not the product of its sides
    arrays: list[Operand] = field(default_factory=list)
    scalars: dict[str, tuple[DType, Callable[[Draw], float]]] = field(default_factory=dict)
    results: dict[str, str] = field(default_factory=dict)  # variables that the kernel returns, and as what
    helpers: Lines = field(default_factory=list)
    has_prange: bool = False
    has_indices: bool = False  # in arrays, where a faulty input can spoil them
    keeps_to_rows: bool = False  # an iteration of its prange touches only its own row of each matrix

    def pick(self, *options: object) -> object:
        return self.rng.choice(options)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def fresh(self, prefix: str) -> str:
        return f"{prefix}_{next(self.numbers)}"  # without the underscore, a counter could be named i32

    def names(self, prefixes: str) -> list[str]:
        return [self.fresh(prefix) for prefix in prefixes.split()]

    def side(self, lengths: Sequence[int]) -> str:
        self.sides[name := self.fresh("n")] = lengths
        return name

    def dtype(self) -> DType:
        return self.pick(*[F32] * 8, *[F64] * 4, I32, I32, I64, I64, F16, BF16, self.integer(), self.integer())

    def integer(self) -> DType:
        return self.pick(I32, I32, I64, I64, *INTEGERS)

    def beside(self, dtype: DType) -> DType:
        """Mostly the same, and a float only beside a float."""
        others = (F32, F64, F16, BF16, I8, I32) if dtype.digits else (I8, U8, I16, I32, U32, I64, U64)
        return dtype if self.chance(0.85) else self.pick(*others)

    def input(self, dtype: DType, *shape: str, fill: Fill = rough, is_rigid: bool = False) -> Operand:
        self.arrays.append(Operand(self.fresh("a"), dtype, shape, fill, False, is_rigid))
        return self.arrays[-1]

    def positions(self, fill: Fill, *shape: str, is_rigid: bool = False, dtype: DType | None = None) -> Operand:
        """An array of indices."""
        self.has_indices = True
        dtype = dtype or (self.pick(I32, I64) if is_rigid else self.pick(I32, I32, I64, I64, I64, I8, U8, I16, U32))
        return self.input(dtype, *shape, fill=fill, is_rigid=is_rigid)

    def output(self, dtype: DType, *shape: str, fill: Fill = rough) -> Operand:
        self.arrays.append(Operand(self.fresh("out"), dtype, shape, fill, True, False))
        return self.arrays[-1]

    def operand(self, dtype: DType, axes: dict[str, str], is_written: bool = False, fill: Fill = rough) -> str:
        """An element of a new array, given each counter's side. The axes are sometimes in another order."""
        counters = self.rng.sample(list(axes), len(axes)) if self.chance(0.3) else list(axes)
        return (self.output if is_written else self.input)(dtype, *map(axes.get, counters), fill=fill)[counters]

    def scalar(self, dtype: DType, *options: int | str) -> str:
        """A parameter that is one of these numbers or expressions in the sides, or else any number."""

        def choose(draw: Draw) -> float:
            if not options:
                return listed(rough, draw, dtype, (1,))[0]
            return dtype.fit(eval(str(draw.rng.choice(options)), {}, draw.sizes))

        self.scalars[name := self.fresh("s")] = dtype, choose
        return name

    def result(self, dtype: DType) -> str:
        self.results[name := self.fresh("total")] = "f64" if dtype.digits else "i64"
        return name

    def keyword(self, parallel_share: float = 0.6) -> str:
        return "prange" if self.chance(parallel_share) else "range"

    def keywords(self, count: int) -> list[str]:
        """For loops that are all independent."""
        return self.pick(*[["prange"] * count] * 3, *[["range"] * count] * 2, ["prange"] + ["range"] * (count - 1))

    def mix(self, *terms: str) -> str:
        """An expression in which every term counts."""
        text = terms[0]
        for term in terms[1:]:
            shapes = ["{} + {}", "{} - {}", "({}) * {}", "({}) * 3 + {}", "max({}, {})", "abs({} - {})"]
            text = self.rng.choices(shapes, [4, 3, 3, 3, 1, 1])[0].format(text, term)
        return text

    def step(self, place: str, dtype: DType, term: str) -> str:
        """An update whose result shows the order of its terms."""
        return f"{place} = {place} * {0.5 if dtype.digits else 3} + ({term})"

    def helper(self, body: Lines, *variables: str) -> str:
        """Moves lines into a function, and gives the call. It is passed what it uses of these and of the parameters."""
        used = set(re.findall(r"\w+", "\n".join(body)))
        known = [*(array.name for array in self.arrays), *self.scalars, *self.sides, *variables]
        call = f"{self.fresh(self.kernel + '_f')}({', '.join(name for name in known if name in used)})"
        self.helpers += [f"def {call}:", *indent(body)]
        return call


def loop(counter: str, bounds: str, body: Lines, keyword: str = "range") -> Lines:
    return [f"for {counter} in {keyword}({bounds}):", *indent(body)]


def loops(axes: dict[str, str], body: Lines, keywords: list[str] | None = None) -> Lines:
    """Given each counter's bounds, from the outermost in."""
    for (counter, bounds), keyword in reversed(list(zip(axes.items(), keywords or ["range"] * len(axes), strict=True))):
        body = loop(counter, bounds, body, keyword)
    return body


def when(test: str, body: Lines, otherwise: Lines | None = None) -> Lines:
    return [f"if {test}:", *indent(body), *(["else:", *indent(otherwise)] if otherwise else [])]
