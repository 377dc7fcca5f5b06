"""Asks the front end about many programs at once, and puts CPython's syntax trees in the form of its answers."""

import ast
import json
import os
import subprocess
from pathlib import Path

import pytest
from driver import NDTC, PATIENCE

SCALE = int(os.environ.get("NDT_TEST_SCALE", "1"))


def built_program(name: str) -> Path:
    path = NDTC.parent / "tests" / name
    return path if path.exists() else pytest.skip("the C tests are not built")


def ask(question: str, programs: list[str]) -> list:
    """The answers of tests/c/front_probe.c."""
    given = b"".join(program.encode() + b"\0" for program in programs)
    done = subprocess.run([built_program("front_probe"), question], input=given, capture_output=True, timeout=PATIENCE)
    answers = done.stdout.splitlines()
    assert done.returncode == 0, (done.stderr.decode(), programs[len(answers) :][:1])
    return [json.loads(answer) for answer in answers]


def is_refusal(answer: object) -> bool:
    return isinstance(answer, dict)


OPERATORS = {
    **dict(
        Add="+", Sub="-", Mult="*", Div="/", FloorDiv="//", Mod="%", Pow="**", MatMult="@", LShift="<<", RShift=">>"
    ),
    **dict(
        BitAnd="&", BitXor="^", BitOr="|", Eq="==", NotEq="!=", Lt="<", LtE="<=", Gt=">", GtE=">=", In="in", Is="is"
    ),
    **dict(NotIn="not in", IsNot="is not", And="and", Or="or", USub="-", UAdd="+", Invert="~", Not="not"),
}
UNSUPPORTED = ["unsupported"]


def spelling(op: ast.AST) -> str:
    return OPERATORS[type(op).__name__]


def each(nodes: list) -> list:
    return ["each", *map(tree, nodes)]


def constant(value: object) -> list:
    if value is None or value is ...:
        return ["None" if value is None else "..."]
    if isinstance(value, str) and not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        return ["str", value]
    if isinstance(value, complex):
        return ["complex", repr(value.imag)]
    if isinstance(value, float):
        return ["float", repr(value)]
    return [type(value).__name__, value] if isinstance(value, int) and value < 2**126 else UNSUPPORTED


def arguments(positional: list, keywords: list) -> list:
    return list(map(tree, sorted(positional + keywords, key=lambda node: (node.lineno, node.col_offset))))


def parameters(args: ast.arguments) -> list:
    leading = [("positional", arg) for arg in args.posonlyargs] + [("either", arg) for arg in args.args]
    defaults = [None] * (len(leading) - len(args.defaults)) + args.defaults
    rows = [(kind, arg, default) for (kind, arg), default in zip(leading, defaults, strict=True)]
    rows += [("*", args.vararg, None)]
    rows += [("keyword", arg, default) for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    rows += [("**", args.kwarg, None)]
    return ["each", *([kind, arg.arg, tree(arg.annotation), tree(default)] for kind, arg, default in rows if arg)]


def definition(name: str, node: ast.AST, result: ast.AST | None, body: list) -> list:
    bases = arguments(node.bases, node.keywords) if isinstance(node, ast.ClassDef) else []
    types = [["either", each.name, tree(each.bound), None] for each in getattr(node, "type_params", [])]
    params = parameters(node.args) if hasattr(node, "args") else ["each"]
    decorators = each(getattr(node, "decorator_list", []))
    return [name, decorators, ["each", *bases], ["each", *types], params, tree(result), each(body)]


def comprehension(head: list, generators: list[ast.comprehension]) -> list:
    for clause in generators:
        head += [["for", tree(clause.target), tree(clause.iter)], *(["if", tree(test)] for test in clause.ifs)]
    return UNSUPPORTED if any(clause.is_async for clause in generators) else head


def expression(node: ast.AST) -> list:
    kind = type(node).__name__.lower()
    match node:
        case ast.Name(name):
            return ["name", name]
        case ast.Constant(value):
            return constant(value)
        case ast.JoinedStr(parts):
            return ["f", *map(tree, parts)]
        case ast.FormattedValue(value, conversion, specifier):
            return ["format", conversion, tree(value), tree(specifier)]
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return [kind, *map(tree, items)]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return ["dict", *(["pair", tree(key), tree(value)] if key else ["**", tree(value)] for key, value in pairs)]
        case ast.ListComp(element, clauses) | ast.SetComp(element, clauses):
            return comprehension(["comprehension", kind.removesuffix("comp"), tree(element)], clauses)
        case ast.DictComp(key, value, clauses):
            return comprehension(["comprehension", "dict", ["pair", tree(key), tree(value)]], clauses)
        case ast.GeneratorExp(element, clauses):
            return comprehension(["generator", tree(element)], clauses)
        case ast.UnaryOp(op, operand):
            return ["unary", spelling(op), tree(operand)]
        case ast.BinOp(left, op, right):
            return ["binary", spelling(op), tree(left), tree(right)]
        case ast.BoolOp(op, [*others, last]):
            return ["binary", spelling(op), tree(ast.BoolOp(op, others)), tree(last)] if others else tree(last)
        case ast.Compare(first, ops, others):
            return ["compare", *map(spelling, ops), *map(tree, [first, *others])]
        case ast.IfExp(test, body, orelse):
            return ["conditional", tree(test), tree(body), tree(orelse)]
        case ast.Call(callee, args, keywords):
            return ["call", tree(callee), *arguments(args, keywords)]
        case ast.keyword(name, value):
            return ["keyword", name, tree(value)] if name else ["**", tree(value)]
        case ast.Starred(value):
            return ["*", tree(value)]
        case ast.Attribute(value, name):
            return ["attribute", name, tree(value)]
        case ast.Subscript(value, index):
            return ["subscript", tree(value), tree(index)]
        case ast.Slice(start, stop, step):
            return ["slice", tree(start), tree(stop), tree(step)]
        case ast.NamedExpr(target, value):
            return [":=", tree(target), tree(value)]
        case ast.Lambda(_, body):
            return ["lambda", *definition("lambda", node, None, [ast.Return(body)])]
    return UNSUPPORTED


def statement(node: ast.stmt) -> list:
    kind = type(node).__name__.lower()
    match node:
        case ast.Expr(value):
            return ["expression", tree(value)]
        case ast.Assign(targets, value):
            return ["assign", None, each(targets), None, tree(value)]
        case ast.AnnAssign(target, annotation, value):
            return ["assign", None, each([target]), tree(annotation), tree(value)]
        case ast.AugAssign(target, op, value):
            return ["augmented", spelling(op), each([target]), None, tree(value)]
        case ast.If(value, body, orelse) | ast.While(value, body, orelse) | ast.For(_, value, body, orelse):
            return [kind, tree(getattr(node, "target", None)), tree(value), each(body), each(orelse)]
        case ast.Break() | ast.Continue() | ast.Pass():
            return [kind]
        case ast.Return(value) | ast.Raise(value):
            return [kind, tree(value)]
        case ast.Assert(test, message):
            return [kind, tree(test), tree(message)]
        case ast.FunctionDef() | ast.ClassDef():
            start = "class" if kind == "classdef" else "def"
            return [start, *definition(node.name, node, getattr(node, "returns", None), node.body)]
        case ast.Import(names) | ast.ImportFrom(_, names):
            origin = [node.module or "", node.level] if kind == "importfrom" else [None, 0]
            return ["import", *origin, *(part for item in names for part in (item.name, item.asname))]
    return ["alias", *definition(node.name.id, node, node.value, [])] if kind == "typealias" else UNSUPPORTED


def tree(node: ast.AST | None) -> list | None:
    return node and (statement(node) if isinstance(node, ast.stmt) else expression(node))
