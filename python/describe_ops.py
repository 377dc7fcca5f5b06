"""Write the package's lists of the library's names, and their stubs.

usage: describe_ops.py LISTS.py OPS.pyi BLAS.pyi SCOPED.pyi TILES.pyi NAMES.txt KERNEL_FILE...

NAMES.txt is the output of core/list_names.c, and the kernel files are those of the standard library.
The Python that runs this may be too old to parse type parameters, so they are cut out first.
"""

import ast
import re
import sys
from pathlib import Path
from typing import NamedTuple

HEADING = "# Generated from the standard library's source.\n"
OPENING = f"""{HEADING}import builtins
from typing import Any, TypeVar, overload

from ._core import Array, ArrayLike, ArrayObject, DTypeLike, Shape

_Out = TypeVar("_Out", bound=ArrayObject)
"""
KEYWORDS = ["dtype: DTypeLike = None", "out: Any = None"]
SCAN = ["axis: int | None = None", "*", "include_initial: builtins.bool = False", *KEYWORDS]
ATTRIBUTES = "real", "imag"  # On an array these ops are views, and not methods.
CUMULATIVE = {f"cumulative_{name}": f"The scan of `{name}`." for name in ("sum", "prod")}


class Name(NamedTuple):
    """What the compiler says of one name of a built-in module."""

    kind: str
    details: list[str]


def read_names(path: Path) -> dict[str, dict[str, Name]]:
    modules: dict[str, dict[str, Name]] = {}
    for module, name, kind, *details in map(str.split, path.read_text().splitlines()):
        modules.setdefault(module, {})[name] = Name(kind, details)
    return modules


def functions_in(path: Path) -> dict[str, ast.FunctionDef]:
    text = re.sub(r"(?m)^(def \w+)\[.*?\]\(", r"\1(", re.sub(r"(?m)^type .*", "", path.read_text()))
    return {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}


def is_op(function: ast.FunctionDef) -> bool:
    decorators = "".join(map(ast.unparse, function.decorator_list))
    return decorators.startswith(("elementwise", "reduction")) and function.name[0] != "_"


def spelled(op: ast.FunctionDef, kind: str) -> tuple[list[str], list[str]]:
    """Returns the op's inputs, annotated as `kind`, and its options, as they are written in a stub."""
    first_default = len(op.args.args) - len(op.args.defaults)
    defaults = [""] * first_default + [f" = {ast.unparse(value)}" for value in op.args.defaults]
    inputs = [f"{each.arg}: {kind}{default}" for each, default in zip(op.args.args, defaults, strict=True)]
    pairs = zip(op.args.kwonlyargs, op.args.kw_defaults, strict=True)
    options = [f"{each.arg}: builtins.bool = {ast.unparse(value)}" for each, value in pairs if value]
    # The package's clip takes the array API's bounds, which may be left out.
    if op.name == "clip" and op.decorator_list:
        inputs[1:] = [f"min: {kind} | None = None", f"max: {kind} | None = None"]
    return inputs, options


def documentation(op: ast.FunctionDef) -> str:
    inputs, options = (list(map(unannotated, parts)) for parts in spelled(op, "T"))
    body = op.body[1:] if ast.get_docstring(op) else op.body
    formula = ast.unparse(body[0].value) if isinstance(body[0], ast.Return) and body[0].value else ""
    is_plain = formula and not re.search(r"\b(_|T\b|TARGET)", formula)
    summary = f"For each element, {formula.replace('ndt.', '')}." if is_plain else "An element-wise op."
    signature = f"{op.name}({', '.join([*inputs, '*', *options, 'out=None'])})"
    return f"{signature}\n\n{summary} {ast.get_docstring(op) or ''}".strip()


def overloads(op: ast.FunctionDef, is_method: bool) -> str:
    """Returns an op's three signatures: on numbers as in a kernel, into a new array, and into a given one."""
    outputs = (
        len(op.returns.slice.elts)
        if isinstance(op.returns, ast.Subscript) and isinstance(op.returns.slice, ast.Tuple)
        else 1
    )
    new, given = (f"tuple[{', '.join([one] * outputs)}]" if outputs > 1 else one for one in ("Array", "_Out"))
    forms = [("ArrayLike", ["out: None = None"], new), ("ArrayLike", [f"out: {given}"], given)]
    text = ""
    for kind, last, result in forms if is_method else [("float", [], "Any"), *forms]:
        inputs, options = spelled(op, kind)
        inputs[0] = "self" if is_method else inputs[0]
        parameters = [*inputs, *(["*"] if options or last else []), *options, *last]
        text += "@overload\n" + define(op.name, parameters, result, documentation(op))
    return text


class Reduction:
    def __init__(self, op: ast.FunctionDef, functions: dict[str, ast.FunctionDef]) -> None:
        (decorator,) = op.decorator_list
        assert isinstance(decorator, ast.Call)
        parts = {each.arg: ast.unparse(each.value) for each in decorator.keywords}
        finish, spread = (functions.get(parts.get(name, "")) for name in ("finish", "spread"))
        self.name, self.spreads = op.name, "spread" in parts
        self.arrays = [f"{name}: ArrayLike" for name in "xy"[: int(parts.get("inputs", 1))]]
        self.arrays += spelled(spread, "ArrayLike | None")[0][2:] if spread else []
        self.numbers = spelled(finish, "float")[0][2:] if finish else []
        is_pair = finish and finish.returns and ast.unparse(finish.returns).startswith("tuple")
        self.result = "tuple[Array, Array]" if is_pair else "Array"
        signature = ", ".join(map(unannotated, self.parameters()))
        self.documentation = f"{op.name}({signature})\n\nA reduction. {ast.get_docstring(op) or ''}".strip()

    def parameters(self) -> list[str]:
        axis = f"axis: Shape | None = {-1 if self.spreads else None}"
        return [
            *self.arrays,
            axis,
            "*",
            *self.numbers,
            *([] if self.spreads else ["keepdims: builtins.bool = False"]),
            *KEYWORDS,
        ]

    def stub(self) -> str:
        scan = [*self.arrays, *SCAN[:2], *self.numbers, *SCAN[2:]]
        methods = [("__call__", self.parameters()), *([] if self.spreads else [("scan", scan)])]
        lines = (define(name, ["self", *parameters], self.result, self.documentation) for name, parameters in methods)
        return f"class _{self.name}_op:\n{indented(''.join(lines))}{self.name}: _{self.name}_op\n"

    def method(self) -> str:
        return define(self.name, ["self", *self.parameters()[1:]], self.result, self.documentation)


def unannotated(parameter: str) -> str:
    return re.sub(r": [^=]*?( = |$)", lambda found: found[1].strip(), parameter)


def define(name: str, parameters: list[str], result: str, doc: str = "") -> str:
    return f"def {name}({', '.join(parameters)}) -> {result}:\n    {repr(doc) if doc else '...'}\n"


def indented(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.splitlines())


def describe(paths: list[Path]) -> tuple[dict[str, str], str, str]:
    """Returns the ops' documentation, their stubs as functions, and their stubs as methods."""
    docs, stubs, methods = {}, "", ""
    for functions in map(functions_in, paths):
        for op in filter(is_op, functions.values()):
            reduction = Reduction(op, functions) if isinstance(op.decorator_list[0], ast.Call) else None
            docs[op.name] = reduction.documentation if reduction else documentation(op)
            stubs += reduction.stub() if reduction else overloads(op, False)
            if op.name not in ATTRIBUTES:
                methods += reduction.method() if reduction else overloads(op, True)
    return docs, stubs, methods


def describe_package(paths: list[Path]) -> tuple[list[str], str]:
    """Returns the names and the stub of a package that only kernels can call."""
    functions = {name: function for path in paths for name, function in functions_in(path).items()}
    imports = ast.parse(next(path for path in paths if path.stem == "__init__").read_text()).body
    names = [each.name for node in imports if isinstance(node, ast.ImportFrom) for each in node.names]
    stubs = (
        define(name, spelled(functions[name], "Any")[0], "Any", ast.get_docstring(functions[name]) or "")
        if name in functions
        else f"{name}: Any\n"
        for name in names
    )
    return names, f"{HEADING}from typing import Any\n\n{''.join(stubs)}"


def main() -> None:
    lists, ops_stub, blas_stub, scoped_stub, tiles_stub, listing, *files = map(Path, sys.argv[1:])
    docs, stubs, methods = describe([path for path in files if path.parent.name == "ops" and path.stem != "blas"])
    blas_docs, blas_stubs, _ = describe([path for path in files if path.stem == "blas"])
    scoped, scoped_stubs = describe_package([path for path in files if path.parent.name == "scoped"])
    tiles, tiles_stubs = describe_package([path for path in files if path.parent.name == "tiles"])
    for name, doc in CUMULATIVE.items():
        stubs += define(name, ["x: ArrayLike", *SCAN], "Array", doc)
        methods += define(name, ["self", *SCAN], "Array", doc)
    also_built_in = [name for name in read_names(listing)["ndt"] if name in docs]
    tables = {"DOCS": docs, "BLAS_DOCS": blas_docs, "SCOPED": scoped, "TILES": tiles, "ALSO_BUILT_IN": also_built_in}
    lists.write_text(HEADING + "".join(f"{name} = {table!r}\n" for name, table in tables.items()))
    declared = "".join(
        f"{name}: {'dict[str, str]' if isinstance(table, dict) else 'list[str]'}\n" for name, table in tables.items()
    )
    declared += f"__all__ = {[*docs, *CUMULATIVE]!r}\n\n"
    ops_stub.write_text(f"{OPENING}{declared}{stubs}\nclass _OpMethods:\n{indented(methods)}")
    blas_stub.write_text(f"{OPENING}__all__ = {list(blas_docs)!r}\n\n{blas_stubs}")
    # The stub does not define `plus`, so that default is left unnamed.
    scoped_stub.write_text(scoped_stubs.replace("= plus", "= ..."))
    tiles_stub.write_text(tiles_stubs)


if __name__ == "__main__":
    main()
