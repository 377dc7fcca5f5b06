"""Write the package's list of ops and its stub: describe_ops.py LIST.py STUB.pyi KERNEL_FILE...

The Python that runs this may be too old to parse type parameters, so they are cut out first.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

OPENING = """# Generated from the standard library's source.
import builtins
from typing import Any, TypeVar, overload

from ._core import Array, ArrayLike, ArrayObject

_Out = TypeVar("_Out", bound=ArrayObject)
DOCS: dict[str, str]

"""


def ops_in(path: Path) -> Iterator[ast.FunctionDef]:
    for match in re.finditer(
        r"(?m)^@elementwise\n(def \w+)(?:\[.*?\])?(\((?:.*\n)(?:(?:[ )].*)?\n)*)", path.read_text()
    ):
        function = ast.parse(match[1] + match[2]).body[0]
        assert isinstance(function, ast.FunctionDef)
        yield function


def spelled(op: ast.FunctionDef, kind: str) -> tuple[list[str], list[str]]:
    """The inputs, annotated as `kind`, and the options."""
    first_default = len(op.args.args) - len(op.args.defaults)
    defaults = [""] * first_default + [f" = {ast.unparse(value)}" for value in op.args.defaults]
    inputs = [f"{each.arg}: {kind}{default}" for each, default in zip(op.args.args, defaults, strict=True)]
    pairs = zip(op.args.kwonlyargs, op.args.kw_defaults, strict=True)
    options = [f"{each.arg}: builtins.bool = {ast.unparse(value)}" for each, value in pairs if value]
    if op.name == "clip":  # the package's takes the array API's bounds, which may be left out
        inputs[1:] = [f"min: {kind} | None = None", f"max: {kind} | None = None"]
    return inputs, options


def documentation(op: ast.FunctionDef) -> str:
    inputs, options = (
        [re.sub(r": [^=]*?( = |$)", lambda m: m[1].strip(), part) for part in parts] for parts in spelled(op, "T")
    )
    body = op.body[1:] if ast.get_docstring(op) else op.body
    formula = ast.unparse(body[0].value) if isinstance(body[0], ast.Return) and body[0].value else ""
    is_plain = formula and not re.search(r"\b(_|T\b|TARGET)", formula)
    summary = f"For each element, {formula.replace('ndt.', '')}." if is_plain else "An element-wise op."
    signature = f"{op.name}({', '.join([*inputs, '*', *options, 'out=None'])})"
    return f"{signature}\n\n{summary} {ast.get_docstring(op) or ''}".strip()


def overloads(op: ast.FunctionDef, is_method: bool) -> str:
    """On numbers, as in a kernel; into a new array; and into a given one."""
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
        text += f"@overload\ndef {op.name}({', '.join(parameters)}) -> {result}:\n    {documentation(op)!r}\n"
    return text


listing, stub, *files = map(Path, sys.argv[1:])
ops = [op for path in files if path.parent.name == "ops" for op in ops_in(path)]
listing.write_text(
    f"# Generated from the standard library's source.\nDOCS = { {op.name: documentation(op) for op in ops}!r}\n"
)
methods = "".join(f"    {line}\n" for op in ops for line in overloads(op, True).splitlines())
names = f"__all__ = {[op.name for op in ops]!r}\n\n"
stub.write_text(OPENING + names + "".join(overloads(op, False) for op in ops) + f"\nclass _OpMethods:\n{methods}")
