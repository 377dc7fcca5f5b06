"""Runs a program's text in CPython, rewritten only so that values take their types where the language converts them."""

import __future__

import ast
import functools
import inspect
import re
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .arrays import Array, flatten
from .dtypes import F64, LITERAL, PENDING
from .inference import RESULT, Instance, position, replace, sample
from .inputs import Input
from .kinds import call, duplicate, is_struct, kind_of
from .library import NAMES
from .numbers import TRUTHS, Number, Rules, Unspecified, convert, narrow_type, type_of

FILE = "<program>"
MOST_ITERATIONS = 20_000
MOST_PLAIN_TERMS = 1024  # past which a sum that starts as a literal is more accurate than one made as written
ERRORS = AssertionError, ValueError, OverflowError, ZeroDivisionError, IndexError, RuntimeError


def parse(text: str) -> ast.Module:
    """Python 3.10 has no `def f[T: Int](`, so the type parameter becomes the first ordinary one."""
    return ast.parse(re.sub(r"(def \w+)\[(T: \w+)\]\(", r"\1(\2, ", text))


def unparse(tree: ast.Module) -> str:
    return re.sub(r"(def \w+)\((T: \w+), ", r"\1[\2](", ast.unparse(tree)) + "\n"


@dataclass(frozen=True)
class Error:
    line: int
    text: str  # how the report starts: only `assert` and `raise` have a wording that is specified


class Errors(Exception):
    """From a prange, any of whose iterations may be the first to fail."""


def errors_of(error: Exception) -> set[Error]:
    if isinstance(error, Errors):
        return error.args[0]
    frames = list(traceback.walk_tb(error.__traceback__))
    line = [line for frame, line in frames if frame.f_code.co_filename == FILE][-1]
    is_own = frames[-1][0].f_code.co_filename == FILE and error.args
    return {Error(line, type(error).__name__ + (f": {error}" if is_own else ""))}


class Iterations:
    """Surrounds each iteration of a prange, and holds back its error until all have run."""

    def __init__(self) -> None:
        self.errors = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: type, error: Exception | None, __: object) -> bool:
        caught = isinstance(error, (*ERRORS, Errors))
        if caught:
            self.errors |= errors_of(error)
        return caught

    def finish(self) -> None:
        if self.errors:
            raise Errors(self.errors)


def name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def invoke(function: str, *args: ast.expr) -> ast.Call:
    return ast.Call(name(function), list(args), [])


def keep(key: object, value: ast.expr) -> ast.Call:
    return invoke("_keep", ast.Constant(key), value)


def statement(text: str) -> ast.stmt:
    """With no position, so that it takes that of the statement around it."""
    node = ast.parse(text).body[0]
    for part in ast.walk(node):
        for field in part._attributes:
            delattr(part, field)
    return node


def conversions(target: ast.expr) -> list[ast.stmt]:
    if isinstance(target, ast.Tuple):
        return [line for part in target.elts for line in conversions(part)]
    if not isinstance(target, ast.Name):
        return []
    return [ast.Assign([ast.Name(target.id, ast.Store())], keep(target.id, name(target.id)))]


class Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.from_literals, self.is_parallel = set(), False

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        if isinstance(node, ast.If | ast.While | ast.Assert | ast.IfExp):
            self.mark_condition(node.test)
        result = super().visit(node)
        for new in result if isinstance(result, list) else [result]:
            ast.copy_location(new, node)
        return result

    def mark_condition(self, node: ast.expr) -> None:
        """`and` and `or` give no operand there, so nothing is converted."""
        if isinstance(node, ast.BoolOp):
            node.is_condition = True
            for value in node.values:
                self.mark_condition(value)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return invoke("_truth", node) if type(node.value) is bool else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        self.mark_condition(node.operand)
        return invoke("_truth", self.generic_visit(node))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ops[0], ast.In | ast.NotIn | ast.Eq | ast.NotEq):
            node.left = invoke("_copy", node.left)
        return invoke("_truth", node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return keep(position(node), self.generic_visit(node))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        return node if hasattr(node, "is_condition") else keep(position(node), node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        return ast.NamedExpr(node.target, keep(node.target.id, self.visit(node.value)))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if getattr(node.func, "id", None) == "ref":
            return invoke("ref", node.args[0].value, node.args[0].slice)
        if getattr(node.func, "id", None) == "int":
            return invoke("checked_int", *node.args)
        return ast.Call(name("_call"), [node.func, *node.args], node.keywords)

    def count_term(self, target: ast.expr, operation: ast.AST) -> list[ast.stmt]:
        """The generator's sums in a prange are exact, so they need no count."""
        adds = isinstance(getattr(operation, "op", None), ast.Add | ast.Sub) and not self.is_parallel
        is_sum = adds and getattr(target, "id", None) in self.from_literals
        return [statement(f"_term({target.id!r}, {target.id})")] if is_sum else []

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        if isinstance(node.value, ast.Constant | ast.UnaryOp):
            self.from_literals |= {target.id for target in node.targets if isinstance(target, ast.Name)}
        self.generic_visit(node)
        if isinstance(node.value, ast.Tuple):  # or CPython 3.11.2 stores `a, a = x, y` in the wrong order
            node.value = ast.Tuple([ast.Starred(node.value, ast.Load())], ast.Load())
        converting = [line for target in node.targets for line in conversions(target)]
        return [node, *converting, *self.count_term(node.targets[0], node.value)]

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        return [self.generic_visit(node), *conversions(node.target), *self.count_term(node.target, node)]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], keep(node.target.id, self.visit(node.value or ast.Constant(0))))

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        return ast.Return(node.value and keep(RESULT, self.visit(node.value)))

    def visit_While(self, node: ast.While) -> ast.stmt:
        self.generic_visit(node).body.insert(0, ast.Expr(invoke("_count")))
        return node

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        parallel = isinstance(node.iter, ast.Call) and getattr(node.iter.func, "id", None) == "prange"
        was_parallel, self.is_parallel = self.is_parallel, self.is_parallel or parallel
        self.generic_visit(node).body[:0] = [ast.Expr(invoke("_count")), *conversions(node.target)]
        self.is_parallel = was_parallel
        if not parallel:
            return [node]
        guard = f"_iterations{node.lineno}"
        node.body = [ast.With([ast.withitem(name(guard))], node.body)]
        return [statement(f"{guard} = _Iterations()"), node, statement(f"{guard}.finish()")]

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        node.exc.args = [self.visit(arg) for arg in node.exc.args]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        node.decorator_list, node.returns = [], None
        for arg in node.args.args:
            arg.annotation = None
        self.generic_visit(node).args.args.insert(0, ast.arg("_keep"))
        return node


class Function:
    """Picks an instance by the arguments' types and converts them. While types are inferred it gives only a sample."""

    def __init__(self, oracle: "Oracle", node: ast.FunctionDef, body: Callable) -> None:
        self.oracle, self.node, self.body, self.instances = oracle, node, body, {}
        self.annotations = {arg.arg: arg.annotation and ast.unparse(arg.annotation) for arg in node.args.args}
        self.instantiating = False
        self.is_generic = bool(self.annotations.pop("T", None))
        self.signature = inspect.signature(functools.partial(body, *[None] * (1 + self.is_generic)))

    def parameters(self) -> dict[str, object]:
        return {key: eval(text, self.oracle.names) for key, text in self.annotations.items()}

    def type_arguments(self, given: dict) -> dict:
        if not self.is_generic:
            return {}
        values = [given[key] for key, text in self.annotations.items() if text == "T"]
        return {"T": type_of(functools.reduce(lambda a, b: sample(narrow_type(a, b)), values))}

    def instantiate(self, given: dict) -> tuple[dict, Instance]:
        types = {key: firm(kind) for key, kind in self.type_arguments(given).items()}
        constants = {**self.oracle.names, **types}
        kinds = {
            key: eval(text, constants) if text else firm(kind_of(given[key])) for key, text in self.annotations.items()
        }
        key = tuple(kinds.values())
        if key not in self.instances:
            self.instantiating = True
            self.instances[key] = Instance(self.node, constants, kinds)
            self.instantiating = False
        return types, self.instances[key]

    def __call__(self, *args: object, **keywords: object) -> object:
        if self.instantiating:  # it calls itself
            return sample(eval(ast.unparse(self.node.returns), self.oracle.names))
        bound = self.signature.bind(*args, **keywords)
        bound.apply_defaults()
        given = bound.arguments
        types, instance = self.instantiate(given)
        if not self.oracle.inferring:
            return self.body(instance.keep, *types.values(), *(instance.keep(*pair) for pair in given.items()))
        result = instance.kinds.get(RESULT)
        # An f64 that stands in for an undecided argument must not decide the caller's local.
        loose = [kind_of(given[key]) for key, text in self.annotations.items() if not text]
        undecided = PENDING in [*loose, *self.type_arguments(given).values()]
        return result and sample(replace(result, F64, PENDING) if undecided else result)


@dataclass
class Compared:
    """A struct that is copied only once the other operand, which may change it, has been evaluated."""

    struct: object

    def __eq__(self, other: object) -> bool:
        return duplicate(self.struct) == other


def distinct(value: object) -> object:
    """CPython finds a NaN in a tuple or a struct by its identity, which numbers here lack."""
    return Compared(value) if is_struct(type(value)) else duplicate(value)


def firm(kind: object) -> object:
    return replace(replace(kind, LITERAL, F64), PENDING, F64)


class Oracle:
    """A program: structs and helpers, and last of all one kernel."""

    def __init__(self, text: str) -> None:
        self.names = {
            **NAMES,
            "__name__": __name__,
            "_call": call,
            "_copy": distinct,
            "_truth": lambda value: TRUTHS[bool(value)],
            "_count": self.count_iteration,
            "_term": self.term,
            "_Iterations": Iterations,
        }
        rewritten = ast.fix_missing_locations(Rewriter().visit(parse(text)))
        # A NamedTuple wants Python types as its annotations, so it gets the dtypes afterwards.
        exec(compile(rewritten, FILE, "exec", __future__.annotations.compiler_flag), self.names)
        for node in parse(text).body:
            defined = self.names[node.name]
            if isinstance(node, ast.FunctionDef):
                self.kernel = self.names[node.name] = Function(self, node, defined)
            else:
                fields = {field.target.id: ast.unparse(field.annotation) for field in node.body}
                defined.__annotations__ = {key: eval(text, self.names) for key, text in fields.items()}
        self.parameters = self.kernel.parameters()
        self.inferring, Rules.checked = True, False
        self.kernel(*self.samples())
        self.inferring = False

    def samples(self) -> list:
        return [*map(sample, self.parameters.values())]

    def arrays(self, given: Input) -> tuple[dict[str, Array], dict[str, Array]]:
        """The input's own arrays, and those that are passed."""
        arrays = {
            key: Array.dense(self.parameters[key].element, flatten(given.values[key]), shape)
            for key, shape in given.shapes.items()
        }
        views = dict(arrays)
        for key, window in given.windows.items():
            owner = arrays[window.owner]
            views[key] = Array(owner.element, owner.items, window.axes(owner.axes))
        return arrays, views

    def count_iteration(self) -> None:
        self.iterations += 1
        if self.iterations > MOST_ITERATIONS:
            raise Unspecified("too long a run")

    def term(self, variable: str, total: object) -> None:
        self.terms[variable] += type(total) is Number and 0 < total.dtype.digits < F64.digits
        if self.terms[variable] > MOST_PLAIN_TERMS:
            raise Unspecified("the last bits of a long sum")

    def run(self, given: Input, checked: bool) -> dict[str, object] | set[Error]:
        """The result and each array's contents, or else the errors of which one must be reported."""
        self.iterations, self.terms, Rules.checked = 0, Counter(), checked
        arrays, views = self.arrays(given)
        args = views | {
            key: convert(self.parameters[key], value) for key, value in given.values.items() if key not in arrays
        }
        try:
            result = self.kernel(**{key: args[key] for key in self.parameters})
        except (*ERRORS, Errors) as error:
            return errors_of(error)
        results = [result] if type(result) is Number else result or []
        return {"result": [item.value for item in results], **{key: array.nested() for key, array in arrays.items()}}
