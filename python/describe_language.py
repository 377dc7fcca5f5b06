"""Write the stubs of `ndt` and `ndt.cuda` from the compiler's own tables.

usage: describe_language.py NAMES.txt OPS.py BUILTINS.pyi PRELUDE.py SHARED.pyi LANGUAGE.pyi CUDA.pyi

NAMES.txt is the output of core/list_names.c, and OPS.py is the list that describe_ops.py writes. A dtype, a constant or
an intrinsic is described by its row of NAMES.txt. A function that is written in the kernel language is described by
its definition in PRELUDE.py. The compiler has no signature for any other built-in name, so BUILTINS.pyi has one.

SHARED.pyi gets the names that both modules have, so that a file may import * from both.
"""

import ast
import runpy
import sys
from pathlib import Path

from describe_ops import Name, define, functions_in, read_names

HEADING = "# Generated from the compiler's tables.\n"
OPENING = f"{HEADING}import builtins\nfrom typing import Any, TypeAlias\n\n"

# The letters are those of an intrinsic's signature, which transpiler/ir/intrinsics.h explains. Any other is Any.
RESULT_TYPES = {"v": "None", "b": "builtins.bool", "s": "builtins.str", **dict.fromkeys("iulzek", "int")}
PARAMETER_TYPES = RESULT_TYPES | {"b": "object"}
# The keys are the words that list_names.c has for Python's types.
PYTHON_TYPES = {"object": "Any", "bool": "builtins.bool", "str": "builtins.str"}


def declared_in(stub: Path) -> set[str]:
    nodes = ast.parse(stub.read_text()).body
    variables = {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AnnAssign)}
    return variables | {node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))}


def intrinsic_stub(name: str, signature: str) -> str:
    """For example, "v?u" gives `def name(a: int = ..., /) -> None`."""
    required, _, optional = signature[1:].partition("?")
    parameters = [
        f"{chr(ord('a') + index)}: {PARAMETER_TYPES.get(letter, 'Any')}{'' if index < len(required) else ' = ...'}"
        for index, letter in enumerate(required + optional)
    ]
    return define(name, [*parameters, "/"] if parameters else [], RESULT_TYPES.get(signature[0], "Any"))


def prelude_stub(function: ast.FunctionDef, names: dict[str, Name]) -> str:
    def python_type(annotation: ast.expr | None) -> str:
        text = ast.unparse(annotation) if annotation else ""
        if text in names and names[text].kind == "type":
            return PYTHON_TYPES.get(word := names[text].details[0], word)
        return "None" if text == "None" else "Any"

    parameters = [f"{each.arg}: {python_type(each.annotation)}" for each in function.args.args]
    return define(function.name, parameters, python_type(function.returns), ast.get_docstring(function) or "")


def row_stub(name: str, row: Name) -> str:
    match row:
        case Name("type", [word]):
            return f"{name}: TypeAlias = {PYTHON_TYPES.get(word, word)}\n"
        case Name("constant", [word]):
            return f"{name}: {PYTHON_TYPES.get(word, word)}\n"
        case Name("bound", _):
            return f"{name}: TypeAlias = Any\n"
        case Name("list", _):
            return f"{name}: list[Any]\n"
        case Name("intrinsic", [signature]):
            return intrinsic_stub(name, signature)
    return ""  # The package defines the decorators itself.


def main() -> None:
    listing, op_lists, builtins_stub, prelude, shared_stub, language_stub, cuda_stub = map(Path, sys.argv[1:])
    modules = read_names(listing)
    ndt, cuda = modules["ndt"], modules["ndt.cuda"]
    ops = runpy.run_path(str(op_lists))["DOCS"]
    by_hand, functions = declared_in(builtins_stub), functions_in(prelude)

    def stubs(names: dict[str, Name]) -> str:
        text = ""
        for name, row in names.items():
            if name in by_hand:
                text += f"from ._builtins import {name} as {name}\n"
            elif name in functions:
                text += prelude_stub(functions[name], ndt)
            elif name not in ops:
                text += row_stub(name, row)
        return text

    shared = {name: row for name, row in ndt.items() if name in cuda}
    shared_stub.write_text(OPENING + stubs(shared))
    for stub, names in ((language_stub, ndt), (cuda_stub, cuda)):
        own = {name: row for name, row in names.items() if name not in shared}
        stub.write_text(f"{OPENING}from .{shared_stub.stem} import *\n{stubs(own)}")


if __name__ == "__main__":
    main()
