"""A quick oracle for long runs. It writes a program's types into its text, so that CPython works on plain numbers.

The types come from `inference`. An operation with no short form here is passed to `numbers` and `library` as it is.
"""

import ast
import ctypes
import itertools
import math
import operator
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from .arrays import Array
from .dtypes import BOOL, DTYPES, F32, F64, DType
from .inference import OPERATORS, RESULT, Instance, position
from .inputs import Input
from .numbers import Number, Rules, Unspecified, refuse_if_checked, shared_type, type_of
from .oracle import ERRORS, Error, Errors, Function, Oracle

LONGEST_LOOP = 200_000
SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
TESTS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
DIVISIONS = {ast.FloorDiv: "_quotient", ast.Mod: "_remainder"}
ATOMICS = {"atomic_add": operator.add, "atomic_min": min, "atomic_max": max}


@dataclass
class Stop:
    """The first error of a program that has no prange, and what the arrays hold by then."""

    errors: set[Error]
    index: int | None  # that is out of bounds
    arrays: dict[str, list]


class OutOfBounds(IndexError):
    """Its argument is the index."""


class TellingAxis(list):
    """Is slower than a list, but says which index it lacks."""

    def __getitem__(self, index: int | slice) -> object:
        if type(index) is slice:
            return TellingAxis(super().__getitem__(index))
        if not -len(self) <= index < len(self):
            raise OutOfBounds(index)
        return super().__getitem__(index)


def errors_of(error: Exception) -> set[Error]:
    if isinstance(error, Errors):
        return error.args[0]
    if isinstance(error, IndexError) and not Rules.checked:
        raise Unspecified("an index out of bounds")
    frames = [(frame.f_globals.get("_lines"), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    line = [lines[line - 1] for lines, line in frames if lines][-1]
    if isinstance(error, IndexError):
        return {Error(line, "IndexError")}
    return {Error(line, type(error).__name__ + (f": {error}" if frames[-1][0] and error.args else ""))}


def bounded(*bounds: int) -> range:
    if (numbers := range(*bounds))[LONGEST_LOOP:]:
        raise Unspecified("too long a run")
    return numbers


def by_zero() -> int:
    refuse_if_checked(ZeroDivisionError())
    return 0


def atomic(items: list, at: int, value: float, combine: Callable, dtype: DType) -> float:
    found, items[at] = items[at], dtype.fit(combine(items[at], value))
    return found


SUPPORT = {
    **{f"_{dtype}": dtype for dtype in DTYPES},
    **{f"_{kind.__name__}": function for kind, function in OPERATORS.items()},
    **{f"_{name}": function for name, function in ATOMICS.items()},
    "_quotient": lambda a, b: a // b if b else by_zero(),
    "_remainder": lambda a, b: a % b if b else by_zero(),
    "_atomic": atomic,
    "_range": bounded,
    "_single": ctypes.c_float,
    "_Number": Number,
    "_Errors": Errors,
    "_CAUGHT": (*ERRORS, Errors),
    "_errors_of": errors_of,
    "inf": math.inf,
    "nan": math.nan,
}


def fitted(text: str, dtype: DType) -> str:
    """Wraps an integer, or rounds a float."""
    if dtype is F32:
        return f"_single({text}).value"
    if dtype.digits or dtype is BOOL:
        return text if dtype.digits == F64.digits else f"_{dtype}.fit({text})"
    mask = (1 << dtype.bits) - 1
    return f"(({text} + {-dtype.low} & {mask}) - {-dtype.low})" if dtype.low else f"({text} & {mask})"


@dataclass
class Value:
    text: str
    sample: object  # of its type; a literal is itself

    def to(self, kind: object) -> str:
        if type(kind) is not DType:
            return self.text
        own = type_of(self.sample)
        if type(self.sample) is not Number:
            return f"({kind.fit(self.sample)!r})"
        if own is BOOL or bool(own.digits) != bool(kind.digits):
            return f"_{kind}.fit({self.text})"
        is_wider = kind.bits > own.bits if own.digits else kind.holds(own.low) and kind.holds(own.high)
        return self.text if own is kind or is_wider else fitted(self.text, kind)

    def boxed(self) -> str:
        return f"_Number(_{self.sample.dtype}, +{self.text})" if type(self.sample) is Number else self.text


class Translator:
    """Of one instance of a function. Each line that it writes knows the line that it came from."""

    def __init__(self, oracle: "QuickOracle", node: ast.FunctionDef, instance: Instance) -> None:
        self.oracle, self.instance, self.numbers = oracle, instance, itertools.count()
        self.lines, self.names = [], {**SUPPORT, "_lines": [], "_library": oracle.names}
        self.write(0, node, f"def function({', '.join(arg.arg for arg in node.args.args)}):")
        self.block(1, node.body)
        exec("\n".join(self.lines), self.names)

    def write(self, depth: int, origin: ast.AST, *lines: str) -> None:
        self.lines += [" " * depth + line for line in lines]
        self.names["_lines"] += [origin.lineno] * len(lines)

    def fresh(self) -> str:
        return f"_t{next(self.numbers)}"

    def block(self, depth: int, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            self.statement(depth, node)

    def statement(self, depth: int, node: ast.stmt) -> None:
        match node:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range" | "prange" as loop), bounds), body, []):
                head, errors = f"for {counter} in _range({', '.join(map(self.text, bounds))}):", self.fresh()
                if loop == "range":
                    self.write(depth, node, head)
                    return self.block(depth + 1, body)
                self.write(depth, node, f"{errors} = set()", head, " try:")
                self.block(depth + 2, body)
                self.write(depth + 1, node, f"except _CAUGHT as _error: {errors} |= _errors_of(_error)")
                self.write(depth, node, f"if {errors}: raise _Errors({errors})")
            case ast.If(test, body, orelse):
                self.write(depth, node, f"if {self.text(test)}:")
                self.block(depth + 1, body)
                self.write(depth, node, *["else:"] * bool(orelse))
                self.block(depth + 1, orelse)
            case _:
                self.write(depth, node, self.simple(node))

    def simple(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                places, kinds = zip(*map(self.place, targets), strict=True)
                return f"{', '.join(places)} = {self.converted(values, kinds)}"
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                place, kind = self.place(target)
                return f"{place} = {self.value(value).to(kind)}"
            case ast.AugAssign(target, op, value):
                (place, kind), start = self.place(target), ""
                if isinstance(target, ast.Subscript):
                    items, at = self.element(target)
                    place, start = "_items[_at]", f"_items = {items}; _at = {at}; "
                result = self.binary(Value(place, self.instance.evaluate(target)), op, self.value(value))
                return f"{start}{place} = {result.to(kind)}"
            case ast.Return(ast.Tuple(values)):
                return f"return {self.converted(values, self.instance.kinds[RESULT])}"
            case ast.Return(value) if value:
                return f"return {self.value(value).to(self.instance.kinds[RESULT])}"
            case ast.Assert(test, message):
                return f"assert {self.text(test)}" + (f", {ast.unparse(message)}" if message else "")
            case ast.Expr(value):
                return self.text(value)
            case ast.Return() | ast.Break() | ast.Continue() | ast.Pass():
                return ast.unparse(node)
        raise NotImplementedError(ast.dump(node))

    def converted(self, nodes: list[ast.expr], kinds: tuple) -> str:
        return ", ".join(self.value(node).to(kind) for node, kind in zip(nodes, kinds, strict=True))

    def place(self, target: ast.expr) -> tuple[str, object]:
        if isinstance(target, ast.Name):
            return target.id, self.instance.kinds[target.id]
        return "{}[{}]".format(*self.element(target)), self.instance.evaluate(target).dtype

    def element(self, node: ast.Subscript) -> tuple[str, str]:
        """The list that holds it, and its position there."""
        first = array = self.text(node.value)
        if not array.isidentifier():
            array = self.fresh()
            first = f"({array} := {first})"
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        offsets = [f"{array}.axes[{n}][{self.text(index)}]" for n, index in enumerate(indices)]
        return f"{first}.items", " + ".join([f"{array}.start", *offsets])

    def text(self, node: ast.expr) -> str:
        return self.value(node).text

    def value(self, node: ast.expr) -> Value:
        if isinstance(node, ast.BinOp):
            return self.binary(self.value(node.left), node.op, self.value(node.right))
        sample = self.instance.evaluate(node)
        return Value(f"({sample!r})" if type(sample) in (int, float) else self.expression(node, sample), sample)

    def binary(self, a: Value, op: ast.operator, b: Value) -> Value:
        sample = OPERATORS[type(op)](a.sample, b.sample)
        if type(sample) is not Number:
            return Value(f"({sample!r})", sample)
        dtype = sample.dtype
        if type(op) in SIGNS:
            return Value(fitted(f"({a.to(dtype)} {SIGNS[type(op)]} {b.to(dtype)})", dtype), sample)
        if type(op) in DIVISIONS and not dtype.digits:
            return Value(fitted(f"{DIVISIONS[type(op)]}({a.to(dtype)}, {b.to(dtype)})", dtype), sample)
        return Value(f"_{type(op).__name__}({a.boxed()}, {b.boxed()}).value", sample)

    def expression(self, node: ast.expr, sample: object) -> str:
        match node:
            case ast.Name() | ast.Constant():
                return ast.unparse(node)
            case ast.Subscript(ast.Attribute(array, "shape"), axis):
                return f"len({self.text(array)}.axes[{self.text(axis)}])"
            case ast.Subscript(array, index):
                is_view = isinstance(sample, Array)
                return f"{self.text(array)}[{self.text(index)}]" if is_view else "{}[{}]".format(*self.element(node))
            case ast.Attribute(array, "T"):
                return f"{self.text(array)}.T"
            case ast.Slice(low, high, step):
                return f"slice({', '.join(self.text(part) if part else 'None' for part in (low, high, step))})"
            case ast.Tuple(items):
                return f"({', '.join(map(self.text, items))},)"
            case ast.UnaryOp(ast.Not(), operand):
                return f"(not {self.text(operand)})"
            case ast.UnaryOp(ast.USub(), operand):
                return fitted(f"(-{self.text(operand)})", sample.dtype)
            case ast.BoolOp(op, operands) if sample.dtype is BOOL:
                return "(" + f" {type(op).__name__.lower()} ".join(map(self.text, operands)) + ")"
            case ast.IfExp(test, a, b):
                kind = self.instance.kinds[position(node)]
                return f"({self.value(a).to(kind)} if {self.text(test)} else {self.value(b).to(kind)})"
            case ast.Compare(left, ops, others):
                first, *rest = self.compared([self.value(each) for each in (left, *others)])
                return f"({first}{''.join(f' {TESTS[type(op)]} {x}' for op, x in zip(ops, rest, strict=True))})"
            case ast.Call(ast.Name(name), [ast.Call(ast.Name("ref"), [place]), term]):
                items, at = self.element(place)
                return f"_atomic({items}, {at}, {self.value(term).to(sample.dtype)}, _{name}, _{sample.dtype})"
            case ast.Call(ast.Name(name), args, []):
                return self.call(name, [self.value(arg) for arg in args], sample)
        raise NotImplementedError(ast.dump(node))

    def compared(self, values: list[Value]) -> list[str]:
        """A literal takes the type of a float beside it. CPython compares all else exactly, as the language does."""
        dtype = shared_type(values[0].sample, values[1].sample)
        return [each.to(dtype) if dtype.digits and type(each.sample) is not Number else each.text for each in values]

    def call(self, name: str, args: list[Value], sample: object) -> str:
        callee, is_float = self.oracle.names[name], [bool(type_of(x.sample).digits) for x in args if is_number(x)]
        if isinstance(callee, Function):
            helper = self.fresh()
            self.names[helper], kinds = self.oracle.translated(callee, [arg.sample for arg in args])
            return f"{helper}({', '.join(arg.to(kind) for arg, kind in zip(args, kinds, strict=True))})"
        if name == "len":
            return f"len({args[0].text}.axes[0])"
        if name == "int" and is_float[0]:
            name = "checked_int"
        elif type(callee) is DType:
            return args[0].to(callee)
        if name == "abs":
            return fitted(f"abs({args[0].text})", sample.dtype)
        if name in ("min", "max") and len(set(is_float)) == 1 and (is_float[0] or sample.dtype.low):
            return f"{name}({', '.join(arg.to(sample.dtype) for arg in args)})"
        return f"_library[{name!r}]({', '.join(arg.boxed() for arg in args)}).value"


def is_number(value: Value) -> bool:
    return not isinstance(value.sample, Array)


class QuickOracle(Oracle):
    """For the part of the language that nests use: numbers, arrays, counted loops and helpers that are not generic."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.is_serial, self.inferring = "prange" not in text, True
        self.entry, _ = self.translated(self.kernel, self.samples())

    def translated(self, function: Function, samples: list) -> tuple[Callable, list]:
        """The function for such arguments, and its parameters' kinds."""
        _, instance = function.instantiate(dict(zip(function.annotations, samples, strict=True)))
        made = Translator(self, function.node, instance).names["function"]
        return made, [instance.kinds[name] for name in function.annotations]

    def run(self, given: Input, checked: bool, axis: type = list) -> dict[str, object] | set[Error] | Stop:
        Rules.checked = checked
        arrays, views = self.arrays(given)
        args = given.values | {
            key: Array(view.element, view.items, [*map(axis, view.axes)], view.start) for key, view in views.items()
        }
        try:
            result = self.entry(*(args[key] for key in self.parameters))
        except (*ERRORS, Errors) as error:
            errors = errors_of(error)
            if not self.is_serial:
                return errors
            if isinstance(error, IndexError) and axis is list:
                return self.run(given, checked, TellingAxis)
            index = error.args[0] if isinstance(error, OutOfBounds) else None
            return Stop(errors, index, {key: array.nested() for key, array in arrays.items()})
        results = [] if result is None else list(result) if type(result) is tuple else [result]
        return {"result": results, **{key: array.nested() for key, array in arrays.items()}}
