"""The types that a run cannot show: a local's, a result's and a choice's, which depend also on paths not taken.

Every path is evaluated on sample values, so the rules for operators and functions are not stated a second time.
"""

import ast
import functools
import operator

from .arrays import Array
from .dtypes import BOOL, F64, I64, LITERAL, PENDING, DType, mix
from .kinds import LocalArray, call, coerce, kind_of, uniform
from .numbers import Number, Unspecified, narrow_type

MOST_PASSES = 20
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: lambda _: sample(BOOL),
}
RESULT = "return"  # is inferred as a local is


def sample(kind: object) -> object:
    return uniform(kind, 1)


def plain(value: object) -> object:
    """Back to 1, which every operation accepts."""
    return sample(value.dtype) if type(value) is Number else value


def first(index: object) -> object:
    """An index of the same form that suits a sample."""
    return tuple(map(first, index)) if type(index) is tuple else index if type(index) is slice else 0


def replace(kind: object, old: DType, new: DType) -> object:
    return tuple(replace(item, old, new) for item in kind) if type(kind) is tuple else new if kind is old else kind


def mix_kinds(a: object, b: object) -> object:
    if type(a) is tuple:
        return tuple(mix_kinds(*pair) for pair in zip(a, b, strict=True))
    return a if a == b else mix(a, b)


def choice_kind(a: object, b: object) -> object:
    if type(kind_of(a)) is not DType:
        return replace(mix_kinds(kind_of(a), kind_of(b)), LITERAL, F64)
    literals = all(type(x) is int or kind_of(x) is LITERAL for x in (a, b))
    return LITERAL if literals and narrow_type(a, b).digits else narrow_type(a, b)


def position(node: ast.expr) -> tuple[int, int, int]:
    return node.lineno, node.col_offset, node.end_col_offset


class Instance:
    """A function with its parameters' types known. `kinds` is by a local's name, or by a choice's position."""

    def __init__(self, function: ast.FunctionDef, constants: dict, parameters: dict) -> None:
        self.constants, self.kinds = dict(constants), dict(parameters)
        self.declared, self.assigned = dict(parameters), {}
        if function.returns:
            self.declared[RESULT] = self.evaluate(function.returns)
        firm = set()  # locals that only literals reached, and that so became f64
        for _ in range(MOST_PASSES):
            self.assigned = dict(self.declared)
            previous = self.kinds
            self.block(function.body)
            self.kinds = {
                key: replace(kind, PENDING, F64) if key in firm else kind for key, kind in self.assigned.items()
            }
            if self.kinds == previous:
                pending = {key for key, kind in self.kinds.items() if replace(kind, PENDING, F64) != kind}
                if not pending:
                    return
                firm |= pending
        raise Unspecified("the locals' types have no steady solution")

    def keep(self, key: object, value: object) -> object:
        return coerce(self.kinds[key], value)

    def block(self, nodes: list[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.expr):
                self.evaluate(node)
            else:
                self.statement(node)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self.assign(target, self.evaluate(value))
            case ast.AnnAssign(target, annotation, value):
                self.declared[target.id] = self.assigned[target.id] = self.evaluate(annotation)
                self.block([value] if value else [])
            case ast.AugAssign(target, op, value):
                self.assign(target, OPERATORS[type(op)](self.evaluate(target), self.evaluate(value)))
            case ast.Return(value) if value:
                self.assign(ast.Name(RESULT), self.evaluate(value))
            case ast.For(target, iterable, body, orelse):
                items = self.items(iterable)
                for item in [] if self.has_fixed_length(iterable) else items:  # the one body sees them all
                    self.assign(target, item)
                for item in items:
                    self.assign(target, item)
                    self.block(body)
                self.block(orelse)
            case ast.Raise(ast.Call(args=args)):
                self.block(args)
            case _:
                self.block(list(ast.iter_child_nodes(node)))

    def assign(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value, strict=True):
                self.assign(part, item)
        elif not isinstance(target, ast.Name):
            self.evaluate(target)
        elif target.id not in self.declared:
            kind = replace(kind_of(value), LITERAL, PENDING)
            self.assigned[target.id] = mix_kinds(self.assigned.get(target.id, kind), kind)

    def has_fixed_length(self, node: ast.expr) -> bool:
        match node:
            case ast.Call(ast.Name("range" | "prange"), args):
                return all(type(self.evaluate(arg)) is int for arg in args)
            case ast.Call(ast.Name("unroll" | "reversed" | "enumerate"), [inner, *_]):
                return self.has_fixed_length(inner)
            case ast.Call(ast.Name("zip"), parts):
                return all(map(self.has_fixed_length, parts))
        return not isinstance(self.evaluate(node), Array)

    def items(self, node: ast.expr) -> list:
        """A sample for each item of a tuple, and one for all those of anything else."""
        match node:
            case ast.Call(ast.Name("range" | "prange"), args):
                self.block(args)
                return [sample(I64)]
            case ast.Call(ast.Name("unroll"), [inner, _]):
                return self.items(inner)
            case ast.Call(ast.Name("reversed"), [inner]):
                return self.items(inner)[::-1]
            case ast.Call(ast.Name("enumerate"), [inner, *start]):
                self.block(start)
                return [(sample(I64), item) for item in self.items(inner)]
            case ast.Call(ast.Name("zip"), parts):
                columns = [self.items(part) for part in parts]
                return [tuple(column[n % len(column)] for column in columns) for n in range(max(map(len, columns)))]
        return list(self.evaluate(node))

    def evaluate(self, node: ast.expr) -> object:
        match node:
            case ast.Name(name):
                kind = self.kinds.get(name) or self.assigned.get(name)
                return sample(kind) if kind else self.constants[name]
            case ast.Constant(value):
                return sample(BOOL) if type(value) is bool else value
            case ast.BinOp(left, op, right):
                return plain(OPERATORS[type(op)](self.evaluate(left), self.evaluate(right)))
            case ast.Call(ast.Name("ref"), [place]):
                self.evaluate(place)
                return self.evaluate(place.value), (0,) * self.evaluate(place.value).kind.rank
            case ast.Call(callee, args, keywords):
                values = [self.evaluate(arg) for arg in args]
                named = {keyword.arg: self.evaluate(keyword.value) for keyword in keywords}
                return plain(call(self.evaluate(callee), *values, **named))
            case ast.Subscript(value, index):
                whole, index = self.evaluate(value), self.evaluate(index)
                return whole[first(index) if isinstance(whole, Array | LocalArray) else index]
            case ast.Slice():
                self.block(list(ast.iter_child_nodes(node)))
                return slice(None)
            case ast.GeneratorExp(item, loops) | ast.ListComp(item, loops):
                return self.comprehension(item, loops)
            case ast.UnaryOp(op, operand):
                return plain(OPERATORS[type(op)](self.evaluate(operand)))
            case ast.Compare(left, _, others):
                self.block([left, *others])
                return sample(BOOL)
            case ast.IfExp(test, a, b):
                self.evaluate(test)
                return self.choose(node, a, b)
            case ast.BoolOp(_, values):
                return self.choose(node, *values)
            case ast.NamedExpr(target, value):
                self.assign(target, self.evaluate(value))
                return self.evaluate(target)
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(self.evaluate, items))
            case ast.Attribute(value, name):
                return getattr(self.evaluate(value), name)
            case ast.JoinedStr(parts):
                return self.block(parts)
            case ast.FormattedValue(value):
                return self.evaluate(value)
        raise NotImplementedError(ast.dump(node))

    def comprehension(self, item: ast.expr, loops: list[ast.comprehension]) -> list:
        """Its length is part of a tuple's type, so its ranges and filters, which are constants, are run."""
        if not loops:
            return [self.evaluate(item)]
        loop, made = loops[0], []
        for value in self.evaluate(loop.iter):
            self.constants[loop.target.id] = value
            if all(eval(ast.unparse(test), {loop.target.id: value}) for test in loop.ifs):
                made += self.comprehension(item, loops[1:])
        return made

    def choose(self, node: ast.expr, *options: ast.expr) -> object:
        values = map(self.evaluate, options)
        value = functools.reduce(lambda a, b: sample(choice_kind(a, b)), values)
        self.assigned[position(node)] = kind_of(value)
        return value
