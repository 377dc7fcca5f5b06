"""Writes a program a statement at a time, and keeps each one that the oracle accepts on every input."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from . import expressions as e
from .expressions import Context, Forms, Term, retry
from .inputs import DTYPES, NUMBERS, Input, Parameter, choose_inputs, choose_parameters
from .oracle import ROUGH, Unfit, new_scope, require, run

IMPORTS = ["Array1", "Array2", "Array3", *(name for name, _ in DTYPES.values() if name != "bool"), "kernel", "prange"]
UNANNOTATED_EVERY = 50  # programs. Each takes a build of its own.
# How often a statement is kept though it raises on an input of this kind. For the other kinds it is seldom.
FAILING = {"stretched": 0.3, "mismatched": 0.9, "empty": 0.2}

simple, compound = Forms(), Forms()


@dataclass(frozen=True)
class Statement:
    form: str
    text: str
    helper: str = ""


@dataclass(frozen=True)
class Program:
    seed: int
    parameters: list[Parameter]
    statements: list[Statement]
    results: list[str]
    inputs: list[Input]

    @property
    def name(self) -> str:
        return f"p{self.seed}"

    @property
    def is_annotated(self) -> bool:
        return self.seed % UNANNOTATED_EVERY != 7

    @property
    def text(self) -> str:
        types = {each.name: each.annotation for each in self.parameters} | NUMBERS
        signature = ", ".join(f"{name}: {kind}" if self.is_annotated else name for name, kind in types.items())
        lines = [each.text for each in self.statements] + [f"return {', '.join(self.results)}"] * bool(self.results)
        helpers = "".join(f"\n{each.helper}\n" for each in self.statements if each.helper)
        return f"{helpers}\n@kernel\n{block(f'def {self.name}({signature})', lines)}\n"

    def run(self, given: Input) -> tuple[str | None, dict[str, object], dict[str, np.ndarray]]:
        """NumPy's exception if any, the variables, and the memory of the arguments."""
        blocks = given.copies()
        scope = new_scope(given.arguments(blocks))
        return run([text for each in self.statements for text in (each.helper, each.text)], scope), scope, blocks


def header(texts: str) -> str:
    names = [name for name in IMPORTS if re.search(rf"\b{name}\b", texts)]
    return f"import numpy as np\nfrom ndt import {', '.join(names)}\n"


def block(head: str, lines: list[str]) -> str:
    return f"{head}:\n" + textwrap.indent("\n".join(lines), "    ")


def new_name(c: Context, stem: str) -> str:
    return next(name for n in range(1000) if (name := f"{stem}{n}") not in c.scope)


def do(c: Context, text: str) -> str:
    """Runs a line on the first input, so that what follows sees its effect."""
    require(run([text], c.scope) is None)
    return text


def bind(c: Context, value: Term) -> str:
    name = new_name(c, "t" if value.rank else "s")
    text = do(c, f"{name} = {value:bare}")
    (c.arrays if value.rank else c.numbers).append(name)
    return text


def write(c: Context, target: str, value: Term) -> str:
    """A plain or an augmented assignment to a subscript."""
    place = c.term(target)
    require(value.text not in (target, re.sub(r"\[(:|\.\.\.)\]$", "", target)) or c.chance(0.1))
    if c.chance(0.5):
        require(e.can_convert(value, place.dtype) and (np.can_cast(value.dtype, place.dtype) or c.chance(0.5)))
        return do(c, f"{target} = {value:bare}")
    return do(c, f"{target} {e.operator_for(c, place, value)}= {value:bare}")


def region(c: Context, x: Term) -> Term:
    part = e.view(c, x)
    require(not part.text.startswith("np."))
    return part if part.text.endswith("]") else c.term(f"{part}[{c.pick(':', ':', '...')}]", is_fresh=False)


def change(c: Context, x: Term, depth: int = 1) -> str:
    target = retry(lambda: region(c, x))
    return retry(lambda: write(c, target.text, e.partner(c, target.shape, depth)))


def like(c: Context, x: Term) -> Term:
    """Another value for a variable, with its dtype and rank."""
    if c.chance(0.3):
        return retry(
            lambda: e.view(c, c.pick(x, c.variable())),
            lambda y: (y.dtype, y.rank) == (x.dtype, x.rank) and y.text != x.text,
        )
    return retry(lambda: e.converted(c, e.combine(c, x, e.partner(c, x.shape, 1)), x.dtype))


@simple(8)
def temporary(c: Context) -> str:
    return bind(c, e.array(c, c.pick(1, 1, 2, 2, 3)))


@simple(1.5)
def named_view(c: Context) -> str:
    return bind(c, e.array(c, 0))


@simple(1.5)
def named_number(c: Context) -> str:
    return bind(c, e.total(c, 1) if c.chance(0.7) else e.element(c, c.variable()))


@simple(5)
def store(c: Context) -> str:
    return change(c, c.variable(), c.pick(0, 1, 2))


@simple(4)
def overlapping_store(c: Context) -> str:
    x = c.variable()
    target = region(c, x)
    value = e.fitted(c, x, target.shape)
    require(value.text != target.text)
    return write(c, target.text, e.combine(c, value, e.fitted(c, x, target.shape)) if c.chance(0.5) else value)


@simple(2)
def update(c: Context) -> str:
    x = c.variable()
    value = e.partner(c.inner(arrays=[x.text]) if c.chance(0.4) else c, x.shape, 1)
    return do(c, f"{x} {e.operator_for(c, x, value)}= {value:bare}")


@simple(1)
def element_store(c: Context) -> str:
    x = c.variable()
    value = e.element(c, x) if c.chance(0.6) else c.term("True" if x.kind == "b" else c.pick("0", "3"))
    return do(c, f"{e.element(c, x)} = {value}")


@simple(4)
def scatter(c: Context) -> str:
    x = e.array(c, 0)
    require(not x.text.startswith("np."))
    target = c.term(f"{x}[{e.selection(c, x)}]")
    value = c.pick(
        lambda: e.number(c), lambda: e.combine(c, target, e.number(c)), lambda: e.partner(c, target.shape, 0)
    )
    return write(c, target.text, value())


@simple(2)
def rebinding(c: Context) -> str:
    x, y = c.variable(), c.variable()
    if x.text != y.text and (x.dtype, x.rank) == (y.dtype, y.rank):
        return do(c, f"{x}, {y} = {y}, {c.pick(x, like(c, x)):bare}")
    return do(c, f"{x} = {like(c, x):bare}")


@simple(0.7)
def unpacking(c: Context) -> str:
    row, stem = retry(lambda: e.fitted(c, c.variable(), (3,))), new_name(c, "s")
    names = [stem, f"{stem}y", f"{stem}z"]
    lines = [do(c, f"{', '.join(names)} = {row}")]
    if row.text.endswith("]"):
        lines.append(do(c, f"{row} = ({', '.join(c.rng.sample(names, 3))})"))
    c.numbers += names
    return "\n".join(lines)


def body(c: Context, most: int, must_rebind: bool = False) -> list[str]:
    """What is bound in a block is not used after it."""
    c = c.inner()
    lines = [retry(lambda: simple.choose(c.rng)(c)) for _ in range(c.rng.randint(1 - must_rebind, most))]
    if must_rebind:
        lines.append(retry(lambda: rebinding(c)))
    elif re.match(r"[ts]\d+ = ", lines[-1]):
        lines.append(retry(lambda: store(c)))
    return lines


def with_counter(c: Context) -> Context:
    name = new_name(c, "i")
    c.scope[name] = 1
    return c.inner(counter=name, numbers=[*c.numbers, name])


@compound(2)
def stale_source(c: Context) -> str:
    """A temporary is used once, after what it was computed from has changed."""
    x = c.variable()
    first = bind(c, e.array(c.inner(arrays=[x.text]), c.pick(1, 2)))
    held = c.term(c.arrays.pop())
    second = change(c, x) if c.chance(0.8) else do(c, f"{x} = {like(c, x):bare}")
    return "\n".join([first, second, bind(c, e.combine(c, held, e.partner(c, held.shape, 0)))])


@compound(1.5)
def outliving_view(c: Context) -> str:
    lines = [bind(c, e.array(c, 1))]
    owner = c.term(c.arrays[-1], is_fresh=False)
    lines.append(bind(c, e.view(c, owner)))
    lines.append(do(c, f"{owner} = {(like(c, owner) if c.chance(0.7) else e.array(c, 1)):bare}"))
    return "\n".join([*lines, change(c, c.term(c.pick(*c.arrays[-2:])))])


@compound(1.5)
def written_reshape(c: Context) -> str:
    """The layout of an argument or of a copy is known, and so is whether its reshape is a view."""
    x, lines = c.variable(), []
    if x.text not in c.untouched:
        lines.append(bind(c, c.term(f"{x}.copy()")))
        x = c.term(c.arrays[-1])
    lines.append(bind(c, e.reshaping(c, e.view(c, x))))
    return "\n".join([*lines, change(c, c.term(c.arrays[-1]), 0)])


@compound(3)
def loop(c: Context) -> str:
    inner, x = with_counter(c), c.variable()
    bounds = c.pick("2", "3", "q", "p", "1, 3", f"min(len({x}), 9)", f"min({x}.shape[-1], 6) - 1, 0, -1")
    lines = body(inner, 2, c.chance(0.6))
    if c.chance(0.15):
        lines.insert(c.rng.randrange(len(lines)), block(f"if {inner.counter} == q", [c.pick("break", "continue")]))
    return block(f"for {inner.counter} in range({bounds})", lines)


@compound(2)
def branch(c: Context) -> str:
    x = c.variable()
    test = c.pick("p > 0", "q == 2", "w < 1", f"len({x}) % 2 == 0", f"{e.mask(c, x)}.{c.pick('any', 'all')}()")
    text = block(f"if {test}", body(c, 1, c.chance(0.7)))
    return f"{text}\n{block('else', body(c, 1, c.chance(0.5)))}" if c.chance(0.5) else text


@compound(3)
def parallel_loop(c: Context) -> str:
    """Each iteration writes its own row of a new array, or updates its row of any array from that row alone."""
    x, inner, lines, before = c.variable(), with_counter(c), [], []
    row, target = c.term(f"{x}[{inner.counter}]", is_fresh=False), x
    if row.rank and c.chance(0.3):
        inner.arrays = []
    else:
        before.append(bind(c, c.term(c.pick(f"{x}.copy()", f"np.zeros({x}.shape)"))))
        target = c.term(c.arrays[-1])
    if row.rank:
        lines.append(bind(inner, row))
    if c.chance(0.6):
        value = e.array(inner, c.pick(1, 2))
        lines.append(bind(inner, value))
        if value.is_fresh and c.chance(0.4):
            lines.append(change(inner, inner.term(inner.arrays[-1]), 0))
    place = f"{target}[{inner.counter}]"
    if row.rank:
        lines.append(retry(lambda: write(inner, place, e.partner(inner, row.shape, 1))))
    else:
        value = retry(lambda: e.total(inner, 1), lambda term: np.can_cast(term.dtype, target.dtype))
        lines.append(do(inner, f"{place} = {value}"))
    if c.chance(0.3):
        name = new_name(c, "total")
        before.append(do(c, f"{name} = 0.0"))
        lines.append(do(inner, f"{name} += float({e.array(inner, 1, 'f')}.sum())"))
        c.numbers.append(name)
    return "\n".join([*before, block(f"for {inner.counter} in prange(len({x}))", lines)])


@compound(3)
def helper(c: Context) -> tuple[str, str]:
    name, x = new_name(c, f"{c.function}_helper"), e.array(c, c.pick(0, 0, 1))
    y = retry(lambda: e.fitted(c, c.variable(), x.shape)) if c.chance(0.7) else e.array(c, 0)
    scope = new_scope({"x": x.value, "y": y.value, **{each: c.scope[each] for each in NUMBERS}})
    inner = Context(c.rng, scope, ["x", "y"], list(NUMBERS))
    lines = [retry(lambda: simple.choose(c.rng)(inner)) for _ in range(c.pick(0, 1, 1, 2))]
    results = [f"{e.array(inner, c.pick(0, 1, 1, 2)):bare}" for _ in range(c.pick(0, 1, 1, 1, 2))]
    lines.append(f"return {', '.join(results)}" if results else change(inner, inner.term("x")))
    stem = new_name(c, "t")
    names = [stem, f"{stem}b"][: len(results)]
    c.arrays += names
    text = f"{', '.join(names)} = " * bool(names) + f"{name}({x:bare}, {y:bare}, p, q, w)"
    return text, block(f"def {name}(x, y, p, q, w)", lines)


def rounded(c: Context) -> str:
    return f"{ROUGH} = {e.rough(c, e.array(c, 0)):bare}"


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        parameters = choose_parameters(self.rng)
        self.program = Program(seed, parameters, [], [], choose_inputs(self.rng, parameters))
        self.arrays, self.numbers = [each.name for each in parameters], list(NUMBERS)
        self.running = self.program.inputs  # those on which nothing has raised yet

    def context(self) -> Context:
        scope = self.program.run(self.running[0])[1]
        text = "\n".join(each.text for each in self.program.statements)
        bound = re.findall(r"\w+", " ".join(re.findall(r"(?m)^ *([\w, ]+) = ", text)))
        untouched = [each.name for each in self.program.parameters if each.name not in bound]
        # A name in a block that did not run is taken too.
        scope = dict.fromkeys(bound + re.findall(r"for (\w+)", text)) | scope
        return Context(self.rng, scope, list(self.arrays), list(self.numbers), self.program.name, tuple(untouched))

    def add(self, form: Callable) -> None:
        c, statements = self.context(), self.program.statements
        made = form(c)
        statements.append(Statement(form.__name__, *(made if isinstance(made, tuple) else [made])))
        try:
            require(len(statements[-1].text + statements[-1].helper) < 600)
            # A loop along a very long vector, with an operation on all of it inside, would run out of time.
            longest = max(len(block) for given in self.running for block in given.blocks.values())
            require(longest < 20_000 or "prange" not in statements[-1].text)
            running = []
            for given in self.running:
                if self.program.run(given)[0] is None:
                    running.append(given)
                else:
                    require(running and self.rng.random() < FAILING.get(given.trait, 0.03))
        except Unfit:
            statements.pop()
            raise
        self.running, self.arrays, self.numbers = running, c.arrays, c.numbers

    def write(self) -> Program:
        count, statements = self.rng.randint(2, 4), self.program.statements
        while len(statements) < count:
            form = (compound if self.rng.random() < 0.4 else simple).choose(self.rng)
            self.try_to_add(form)
        if self.rng.random() < 0.15:
            self.try_to_add(rounded)
        # What is bound and then read once is mostly not returned, which leaves the compiler free to fuse it.
        text = "\n".join(each.text for each in statements)
        given = [*self.context().untouched, *NUMBERS]
        for name in [*self.arrays, *self.numbers, ROUGH]:
            uses = len(re.findall(rf"\b{name}\b", text))
            is_passed_on = uses == 2 and len(name) > 1 and not re.search(rf"(?m)^ *{name}(\[|\.| \S+= )", text)
            if uses and name not in given and not (is_passed_on and self.rng.random() < 0.8):
                self.program.results.append(name)
        return self.program

    def try_to_add(self, form: Callable) -> None:
        for _ in range(8):
            try:
                self.add(form)
                return
            except Unfit:
                continue


def write_program(seed: int) -> Program:
    return Writer(seed).write()
