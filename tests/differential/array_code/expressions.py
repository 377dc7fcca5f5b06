"""Writes array expressions, each with its value on the program's first input."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

import numpy as np

from .inputs import choose_dtype
from .oracle import LARGEST_SIZE, Unfit, require

T = TypeVar("T")
Shape = tuple[int, ...]
SLICES = (
    ": : : ::-1 1: :-1 1: :-1 :0:-1 -2::-1 1:-1 2: :-2 -2:0:-1 ::2 1::2 ::-2 :-1:2 :3 -3: 1:4 2::-1 :2 :1 -1: 1:100 "
    "p: :p q: :-q ::q ::-q p:p+q -q: q::-1 p:-1:q 3:1"
).split()
ATTEMPTS = 30


@dataclass(frozen=True)
class Term:
    text: str  # It can be an operand, or be indexed, as it stands.
    value: np.ndarray | np.generic | int | float | complex
    is_fresh: bool = True  # No variable shares its memory.

    def __format__(self, spec: str) -> str:
        """The format `bare` leaves out the parentheses around the whole."""
        depths = np.cumsum([(each == "(") - (each == ")") for each in self.text]) if spec else ()
        return self.text[1:-1] if spec and self.text[0] == "(" and depths[:-1].all() else self.text

    @property
    def shape(self) -> Shape:
        return np.shape(self.value)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.asarray(self.value).dtype

    @property
    def kind(self) -> str:
        return self.dtype.kind


@dataclass
class Context:
    rng: Random
    scope: dict[str, object]
    arrays: list[str]  # the variables that may be used here
    numbers: list[str]
    function: str = ""
    untouched: tuple[str, ...] = ()  # the array parameters that have not been rebound
    counter: str | None = None  # of the innermost loop

    def pick(self, *choices: T) -> T:
        return self.rng.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def term(self, text: str, is_fresh: bool = True) -> Term:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                value = eval(text, self.scope)
            except (TypeError, ValueError, IndexError, OverflowError, Warning) as error:
                raise Unfit from error
        require(np.ndim(value) <= 4 and np.size(value) <= LARGEST_SIZE // 100)
        return Term(text, value, is_fresh)

    def variable(self) -> Term:
        """The latest ones are chosen most often, so that statements depend on each other."""
        return self.term(self.rng.choice(self.arrays + self.arrays[-2:]), is_fresh=False)

    def inner(self, **changes: object) -> "Context":
        return replace(self, **{"arrays": list(self.arrays), "numbers": list(self.numbers), **changes})


class Forms:
    """Weighted ways to write one kind of thing. A form raises Unfit when its choices lead nowhere."""

    def __init__(self) -> None:
        self.weights: dict[Callable, float] = {}

    def __call__(self, weight: float) -> Callable[[T], T]:
        def register(function: T) -> T:
            self.weights[function] = weight
            return function

        return register

    def choose(self, rng: Random) -> Callable:
        return rng.choices(list(self.weights), list(self.weights.values()))[0]


form = Forms()


def retry(make: Callable[[], T], accept: Callable[[T], object] = lambda _: True) -> T:
    for _ in range(ATTEMPTS):
        try:
            if accept(made := make()):
                return made
        except Unfit:
            continue
    raise Unfit


def array(c: Context, depth: int, kinds: str = "biufc") -> Term:
    """An expression of rank 1 or more, whose dtype is of one of these kinds."""
    if depth <= 0:
        return retry(lambda: view(c, c.variable()), lambda term: term.kind in kinds)
    return retry(lambda: form.choose(c.rng)(c, depth - 1), lambda term: term.rank and term.kind in kinds)


def call(c: Context, name: str, x: Term, *rest: str) -> Term:
    """The function, or the method of that name."""
    rest = tuple(filter(None, rest))
    if c.chance(0.5) and hasattr(np.ndarray, name):
        return c.term(f"{x}.{name}({', '.join(rest)})")
    return c.term(f"np.{name}({', '.join((f'{x:bare}', *rest))})")


def position(c: Context) -> str:
    return c.counter if c.counter and c.chance(0.6) else c.pick("0", "0", "-1", "1", "-2", "p", "q")


def subscript(c: Context, x: Term, parts: list[str]) -> Term:
    while len(parts) > 1 and parts[-1] == ":" and c.chance(0.6):
        parts = parts[:-1]
    return c.term(f"{x}[{', '.join(parts)}]", x.is_fresh)


def view(c: Context, x: Term) -> Term:
    """The array itself, or a view of it with rank 1 or more."""
    if x.rank > 1 and c.chance(0.2):
        order = tuple(c.rng.sample(range(x.rank), x.rank))
        x = c.term(c.pick(f"{x}.T", f"{x}.T", f"{x}.transpose{order}", f"np.transpose({x:bare}, {order})"), x.is_fresh)
    if c.chance(0.04):
        return c.term(f"np.flip({x:bare}{c.pick('', f', axis={axis_of(c, x)}')})", x.is_fresh)
    if c.chance(0.45):
        return x
    slices = SLICES + [f"{c.counter}:", f":{c.counter}", f":{c.counter} + 1"] * 4 if c.counter else SLICES
    parts = [c.pick(*slices) if c.chance(0.7) else ":" for _ in x.shape]
    if x.rank > 1 and c.chance(0.35):
        parts[c.rng.randrange(x.rank)] = position(c)
    if c.chance(0.1):
        parts.insert(c.rng.randint(0, x.rank), c.pick("None", "np.newaxis"))
    elif x.rank > 1 and c.chance(0.1):
        parts = ["...", parts[-1]]
    return subscript(c, x, parts)


def slices_between(c: Context, length: int, wanted: int) -> list[str]:
    return [text for text in SLICES if len(eval(f"range({length})[{text}]", c.scope)) == wanted]


def fitted(c: Context, x: Term, shape: Shape) -> Term:
    """A view of x that broadcasts to the shape. Each axis is sliced to the length of one there, or is indexed."""
    if x.rank > 1 and c.chance(0.3):
        x = c.term(f"{x}.T", x.is_fresh)
    parts, left = [], list(shape)
    for length in reversed(x.shape):
        fits = (slices_between(c, length, wanted) for wanted in reversed(left))
        skipped, slices = next(((n, each) for n, each in enumerate(fits) if each), (0, []))
        if length in left and (left[-1] == length or c.chance(0.8)):
            skipped, slices = left[::-1].index(length), [":", ":", ":", "::-1"]
        if slices:
            parts += ["None"] * skipped + [c.pick(*slices)]
            del left[-1 - skipped :]
        else:
            parts.append(position(c))
    fit = x if set(parts) == {":"} else subscript(c, x, parts[::-1])
    require(fit.rank)
    return fit


def element(c: Context, x: Term) -> Term:
    return c.term(f"{x}[{', '.join(position(c) for _ in x.shape)}]")


def number(c: Context) -> Term:
    """One of Python's numbers, which takes an array's dtype, or one of NumPy's, which has its own."""
    if c.chance(0.5):
        return c.term(
            c.pick("1", "2", "2", "3", "(-1)", "(-2)", "0.5", "2.0", "(-1.5)", "True", *["1j"] * c.chance(0.3))
        )
    if c.chance(0.5):
        return c.term(c.pick(*c.numbers))
    if c.chance(0.25):
        return c.term(f"np.{choose_dtype(c.rng)}({c.pick(1, 2, 3)})")
    return element(c, c.variable()) if c.chance(0.7) else total(c, 0)


def partner(c: Context, shape: Shape, depth: int) -> Term:
    """A number, or an array that broadcasts to the shape."""
    if c.chance(0.25):
        return number(c)
    x = retry(lambda: fitted(c, array(c, depth) if depth > 0 and c.chance(0.4) else c.variable(), shape))
    return combine(c, x, partner(c, shape, depth - 1)) if depth > 0 and c.chance(0.5) else x


def axis_of(c: Context, x: Term) -> int:
    return c.rng.randrange(-x.rank, x.rank)


def operator_for(c: Context, x: Term, y: Term) -> str:
    kinds, choices = {x.kind, y.kind}, ["+", "+", "+", "-", "-", "*", "*"]
    if "c" not in kinds and kinds != {"b"}:
        choices += c.pick(["//"], ["%"], ["/"], [])
    return c.pick(*choices, *["&", "|", "^"] * (kinds <= set("biu")))


def combine(c: Context, x: Term, y: Term) -> Term:
    x, y = (y, x) if c.chance(0.3) else (x, y)
    if c.chance(0.15):
        ordered = ["maximum", "minimum"] * 3 * ("c" not in (x.kind, y.kind))
        return c.term(f"np.{c.pick('add', 'subtract', 'multiply', *ordered)}({x:bare}, {y:bare})")
    return c.term(f"({x} {operator_for(c, x, y)} {y})")


def compare(c: Context, x: Term, y: Term) -> Term:
    ordered = ["<", "<=", ">", ">", ">="] * ("c" not in (x.kind, y.kind))
    return c.term(f"({x} {c.pick('==', '!=', *ordered)} {y})")


def mask(c: Context, x: Term) -> Term:
    """Booleans of the shape of x."""
    found = x if x.kind == "b" and c.chance(0.5) else compare(c, x, partner(c, x.shape, 0))
    if c.chance(0.25):
        other = compare(c, x, number(c))
        return c.term(c.pick(f"({found} & {other})", f"({found} | ~{other})", f"np.logical_and({found}, {other})"))
    return found


def can_convert(x: Term, dtype: np.dtype) -> bool:
    """A float that an integer cannot hold has no defined conversion, and a complex number loses a part."""
    if x.kind == "c":
        return dtype.kind == "c"
    return x.kind != "f" or dtype.kind in "bfc" or (dtype.kind == "i" and dtype.itemsize > 1)


def converted(c: Context, x: Term, dtype: np.dtype) -> Term:
    require(can_convert(x, dtype))
    return x if x.dtype == dtype else c.term(f"{x}.astype(np.{dtype})")


def indices(c: Context, x: Term, axis: int, rank: int = 1) -> Term:
    """Positions along an axis, which may repeat and be negative."""
    length = f"{x}.shape[{axis}]"
    if c.chance(0.3):
        return c.term(f"np.array({[c.rng.randint(-3, 2) for _ in range(c.rng.randint(1, 4))]})")
    if c.chance(0.3):
        return c.term(
            c.pick(f"np.arange({length})[::-1]", f"(np.arange({length}) // 2)", f"np.arange(-1, {length}, 2)")
        )
    source = retry(lambda: view(c, c.variable()), lambda term: term.rank <= rank and term.kind != "c")
    if source.kind in "iu" and c.chance(0.6):
        return source if c.chance(0.3) else c.term(f"({source} % {c.pick(length, '3')})")
    return c.term(f"({source}.astype(np.{c.pick('int32', 'int64')}) % {length} - {c.pick('0', 'q', length)})")


def selection(c: Context, x: Term, rank: int = 1) -> str:
    """What goes between the brackets of x to select by masks or index arrays."""
    axis = c.rng.randrange(x.rank)
    if c.chance(0.35):
        return f"{mask(c, x):bare}"
    if c.chance(0.25):
        line = x if x.rank == 1 else subscript(c, x, [":" if each == axis else "0" for each in range(x.rank)])
        return ":, " * axis + f"{mask(c, line):bare}"
    at = indices(c, x, axis, rank)
    if axis + 1 < x.rank and c.chance(0.4):
        return ":, " * axis + f"{at:bare}, " + c.pick(f"{at} % 2", f"{at}[::-1] % 3", position(c), c.pick(*SLICES))
    return ":, " * axis + f"{at:bare}"


def reduce(c: Context, x: Term, axis: str) -> Term:
    names = ["sum"] * 4 + ["any", "all"] + ["max", "min", "max", "argmax", "argmin"] * (x.kind != "c")
    name = c.pick(*names, *["prod"] * (x.kind in "biu"))
    return call(c, name, x, axis, "keepdims=True" if axis and c.chance(0.35) else "")


def total(c: Context, depth: int) -> Term:
    return reduce(c, array(c, depth), "")


@form(14)
def arithmetic(c: Context, depth: int) -> Term:
    x = array(c, depth)
    return combine(c, x, partner(c, x.shape, depth))


@form(2)
def across(c: Context, depth: int) -> Term:
    """Both operands are stretched."""
    x, y = array(c, depth), array(c, 0)
    require(x.rank + y.rank <= 3)
    return combine(c, c.term(f"{x}[{', '.join([':'] * x.rank + ['None'] * y.rank)}]"), y)


@form(3)
def unary(c: Context, depth: int) -> Term:
    x = array(c, depth)
    real = ["np.abs({})", "abs({})", "np.sign({})", "np.clip({}, 1, 3)"]
    signed = ["(-{})", "np.square({})", "({} ** 2)", "({} / 2)"]
    choices = {
        "b": ["(~{})", "np.logical_not({})"],
        "f": [*real, *signed, "np.floor({})", "np.ceil({})", "np.rint({})", "np.trunc({})", "np.isnan({})"],
        "c": [*signed, "np.conj({})", "{}.real.copy()", "{}.imag.copy()"],
    }
    return c.term(c.pick(*choices.get(x.kind, [*real, *signed, "(~{})", "({} << 2)", "({} >> q)"])).format(x))


@form(1)
def comparison(c: Context, depth: int) -> Term:
    return mask(c, array(c, depth))


@form(2.5)
def where(c: Context, depth: int) -> Term:
    x = array(c, depth)
    other = partner(c, x.shape, depth)
    require(type(other.value) is not int or other.text.isdigit())  # NumPy lets a number out of range wrap here.
    first, second = (x, other) if c.chance(0.6) else (other, x)
    return c.term(f"np.where({mask(c, x):bare}, {first:bare}, {second:bare})")


@form(1.5)
def conversion(c: Context, depth: int) -> Term:
    x, dtype = array(c, depth), np.dtype(choose_dtype(c.rng))
    require(can_convert(x, dtype))
    return c.term(c.pick(f"{x}.astype(np.{dtype})", f"{x}.astype(np.{dtype})", f"{x}.copy()"))


@form(2)
def sliced(c: Context, depth: int) -> Term:
    return view(c, array(c, depth))


@form(5)
def reduction(c: Context, depth: int) -> Term:
    x = array(c, depth)
    axes = tuple(c.rng.sample(range(x.rank), 2)) if x.rank > 1 and c.chance(0.2) else axis_of(c, x)
    reduced = reduce(c, x, f"axis={axes}")
    return combine(c, x, reduced) if reduced.rank in (0, x.rank) else reduced


@form(2)
def scan(c: Context, depth: int) -> Term:
    x = array(c, depth)
    name = c.pick("cumsum", "cumsum", "cumsum", "diff", "diff", *["cumprod"] * (x.kind in "biu"))
    return call(c, name, x, f"axis={axis_of(c, x)}" if c.chance(0.8) else "")


@form(4)
def product(c: Context, depth: int) -> Term:
    x = array(c, depth)
    if x.rank == 1 and c.chance(0.3):
        return c.term(f"np.outer({x:bare}, {retry(lambda: array(c, 0), lambda term: term.rank == 1):bare})")
    if x.rank == 2 and c.chance(0.1):
        return combine(c, x, call(c, "trace", x))
    y = retry(lambda: array(c, c.pick(0, 0, depth)), lambda term: x.shape[-1] in term.shape[-2:])
    if y.rank > 1 and y.shape[-2] != x.shape[-1]:
        y = c.term(f"{y}.T")
    made = call(c, "dot", x, f"{y:bare}") if max(x.rank, y.rank) < 3 and c.chance(0.3) else c.term(f"({x} @ {y})")
    return made if made.rank else combine(c, x, made)


def reshaping(c: Context, x: Term) -> Term:
    shapes = ["-1", "-1, 1", f"{x}.size", "2, -1"] + [f"{x}.shape[-1], -1", f"-1, {x}.shape[-1]"] * (x.rank > 1)
    shape = c.pick(*(each for each in shapes if len(each) < 40))
    whole = f"({shape})" if "," in shape else shape
    return c.term(c.pick(f"{x}.ravel()", f"{x}.reshape({shape})", f"np.reshape({x:bare}, {whole})"), x.is_fresh)


@form(2)
def reshaped(c: Context, depth: int) -> Term:
    """Whether this is a view depends on the layout that NumPy gave a temporary, so nothing may write through it."""
    x = reshaping(c, array(c, depth))
    return x if x.is_fresh else combine(c, x, number(c))


@form(4)
def gathered(c: Context, depth: int) -> Term:
    x = array(c, depth if c.chance(0.2) else 0)
    return c.term(f"{x}[{selection(c, x, 2)}]")


@form(2)
def made(c: Context, depth: int) -> Term:
    x, dtype = c.variable(), c.pick("", f", dtype=np.{choose_dtype(c.rng)}")
    shape = c.pick(f"{x}.shape", f"len({x})", f"({x}.shape[-1], q)", f"(2, {x}.shape[0])")
    return c.term(
        c.pick(
            f"np.{c.pick('zeros', 'ones')}({shape}{c.pick(dtype, f', {x}.dtype')})",
            f"np.full({shape}, {c.pick('2', '1.0', 'q')}{dtype})",
            f"np.{c.pick('zeros', 'ones')}_like({view(c, x)}{dtype})",
            f"np.full_like({x}, 3)",
            f"np.arange({c.pick('', 'p, ')}{x}.shape[-1])",
            f"np.eye(len({x}){dtype})",
            "np.linspace(0, q, 5)",
        )
    )


def triple(c: Context) -> Term:
    x = c.variable()
    if c.chance(0.4):
        return c.term(f"np.array([{', '.join(element(c, x).text for _ in range(3))}])")
    if c.chance(0.5):
        return retry(lambda: fitted(c, c.variable(), (3,)))
    return c.term(c.pick("np.array([1.0, -2.0, 0.5])", "np.array([2, 0, -1])", "np.array([w, 1.0, -w])", "np.ones(3)"))


@form(3)
def small(c: Context, depth: int) -> Term:
    """Vectors and matrices of constant shape."""
    u, v = triple(c), triple(c)
    matrix = c.pick("np.eye(3)", f"np.outer({u}, {triple(c)})", "np.array([[1, 0, 2], [0, -1, 1], [3, 1, 0]])")
    crossed = [f"np.cross({u}, {v})"] * (not {u.kind, v.kind} & set("bu"))
    return c.term(
        c.pick(f"({u} + {v})", f"({matrix} @ {v})", f"({matrix}.T * {v})", f"({matrix} @ {matrix})", *crossed)
    )


def rough(c: Context, x: Term) -> Term:
    """A function of x that rounds, but is well conditioned."""
    require(x.kind in "iuf" and x.dtype.itemsize > 1 and x.dtype != np.float16)
    if c.chance(0.5):
        axis = c.pick("", f"axis={axis_of(c, x)}", f"axis={axis_of(c, x)}, keepdims=True")
        return call(c, c.pick("mean", "mean", "var", "std"), c.term(f"np.clip({x}, 0, 9)"), axis)
    return c.term(c.pick("np.sqrt(np.abs({}))", "np.tanh({})", "({} / 3)", "np.exp(np.minimum({}, 2))").format(x))
