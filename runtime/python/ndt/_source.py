"""Finds the text of a running function, and the names that it takes from outside.

It uses `_ast` and reads files itself, since importing `ast` and `inspect` would double the time to a first result.
"""

from __future__ import annotations

import _ast
import os
import sys
import time

from ._errors import CompileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FunctionType
    from typing import Any

    Uses = dict[str, "Use"]

_STARTED = time.time()


def children(node: Any) -> Iterator[Any]:
    for field in node._fields:
        value = getattr(node, field, None)
        yield from (item for item in (value if isinstance(value, list) else (value,)) if isinstance(item, _ast.AST))


def walk(node: Any) -> Iterator[Any]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting.extend(children(node))


def parse(text: str, mode: str = "exec") -> Any:
    return compile(text, "<kernel>", mode, _ast.PyCF_ONLY_AST, dont_inherit=True)


class Text:
    """A file or a notebook's cell. It `is_certain` if it cannot have changed since Python compiled it."""

    def __init__(self, text: str, is_certain: bool, changed: float = 0) -> None:
        self.text, self.is_certain, self.changed = text.replace("\r\n", "\n").replace("\r", "\n"), is_certain, changed
        self.definitions: dict[tuple[str, int], list[Any]] | None = None

    def find(self, code: CodeType) -> Any:
        if self.definitions is None:
            self.definitions = {}
            for node in walk(parse(self.text)):
                kind = type(node).__name__
                if kind in ("FunctionDef", "Lambda", "TypeAlias"):
                    name = "<lambda>" if kind == "Lambda" else getattr(node.name, "id", node.name)
                    line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                    self.definitions.setdefault((name, line), []).append(node)
        found = self.definitions.get((code.co_name, code.co_firstlineno), [])
        if len(found) > 1:  # lambdas on one line: the innermost that holds all the code
            found = sorted((node for node in found if _holds(node.body, code)), key=lambda node: -node.col_offset)
        return found[0] if found and (self.is_certain or self.compiles_to(code)) else None

    def compiles_to(self, code: CodeType) -> bool:
        waiting = [compile(self.text, "<kernel>", "exec", dont_inherit=True)]
        for each in waiting:
            waiting.extend(value for value in each.co_consts if isinstance(value, type(code)))
        return any(_essence(each) == _essence(code) for each in waiting)


def _holds(node: Any, code: CodeType) -> bool:
    places = [(line, start) for line, _, start, end in code.co_positions() if end]
    return all((node.lineno, node.col_offset) <= place < (node.end_lineno, node.end_col_offset) for place in places)


def _essence(code: CodeType) -> object:
    constants = [_essence(value) if isinstance(value, type(code)) else repr(value) for value in code.co_consts]
    return code.co_name, code.co_firstlineno, code.co_code, code.co_names, constants


_texts: dict[str, Text] = {}


def _read(function: FunctionType) -> Text | None:
    path = function.__code__.co_filename
    if path == "<string>" and "-c" in sys.orig_argv[:-1]:
        return Text(sys.orig_argv[sys.orig_argv.index("-c") + 1], False)
    if os.path.isfile(path):
        changed = os.stat(path).st_mtime
        if path in _texts and _texts[path].changed == changed:
            return _texts[path]
        with open(path, "rb") as file:
            data = file.read()
        if data.isascii() or b"coding" not in b"".join(data.split(b"\n", 2)[:2]):
            return Text(data.decode("utf-8-sig", "replace"), changed < _STARTED, changed)
        from importlib.util import decode_source

        return Text(decode_source(data), changed < _STARTED, changed)
    import inspect  # which knows notebooks, doctests, archives and the interactive prompt

    try:
        return Text("".join(inspect.findsource(function)[0]), path != "<string>")
    except OSError:
        return None


def remember(function: FunctionType) -> Text | None:
    """Reads the function's file now, so that editing it later changes nothing."""
    if text := _read(function):
        _texts[function.__code__.co_filename] = text
    return text


def locate(function: FunctionType, text: Text | None) -> tuple[Text, Any]:
    """The text that holds the function, and its syntax there."""
    code, is_unreadable = function.__code__, True
    for is_reread in (False, True):
        found = remember(function) if is_reread else text or _texts.get(code.co_filename)
        try:
            if found and (node := found.find(code)):
                return found, node
        except SyntaxError:
            pass
        is_unreadable &= found is None
    why = (
        "Python has not kept it; put it in a file"
        if is_unreadable or code.co_filename == "<string>"
        else "the file has changed since it ran"
    )
    raise CompileError(
        f"{code.co_filename}:{code.co_firstlineno}: error: cannot read the source of {code.co_name}: {why}"
    )


def excerpt(text: Text, node: Any, changes: dict[Any, str]) -> str:
    """The definition alone, without decorators, at its own line and column. `changes` replaces parts of it."""
    lines: list[bytes] = text.text.encode().split(b"\n")[node.lineno - 1 : node.end_lineno]
    lines[-1] = lines[-1][: node.end_col_offset]
    for part in sorted(changes, key=lambda part: (part.lineno, part.col_offset), reverse=True):
        first, last = part.lineno - node.lineno, part.end_lineno - node.lineno
        opening, rest = lines[first][: part.col_offset] + changes[part].encode(), lines[last][part.end_col_offset :]
        lines[first : last + 1] = [opening + rest] if first == last else [opening, *[b""] * (last - first - 1), rest]
    margin = lines[0][: node.col_offset]
    if isinstance(node, _ast.Lambda):
        opening = b"_ndt_value = ("
        lines[0] = opening.ljust(len(margin)) + lines[0][len(margin) :]
        lines[-1] += b")"
    elif margin.strip():  # a type alias after a colon
        lines[0] = lines[0][len(margin) :]
    elif margin:
        lines.insert(0, b"if True:")
    return "\n" * int(node.end_lineno - len(lines)) + b"\n".join(lines).decode()


class Use:
    """How a name or an attribute is used: as a whole, or through its attributes."""

    def __init__(self, node: Any) -> None:
        self.node, self.is_whole = node, False
        self.attributes: Uses = {}


def _targets(nodes: list[Any]) -> set[str]:
    """The names that these bind in their own scope."""
    names = set()
    for node in nodes:
        if isinstance(node, _ast.Name) and not isinstance(node.ctx, _ast.Load):
            names.add(node.id)
        elif not isinstance(node, (_ast.comprehension, _ast.Lambda)):
            names |= _targets(list(children(node)))
    return names


def parameters(node: Any) -> list[Any]:
    return [child for child in children(node.args) if isinstance(child, _ast.arg)] if hasattr(node, "args") else []


def note_uses(node: Any, bound: set[str], uses: Uses, is_annotation: bool = False) -> None:
    if is_annotation and isinstance(node, _ast.Constant) and isinstance(node.value, str):
        try:
            quoted = parse(node.value.strip(), "eval")
        except SyntaxError:
            return  # which the compiler reports
        for part in walk(quoted):
            part.lineno, part.col_offset = node.lineno, node.col_offset
        node = quoted
    path, root = [], node
    while isinstance(root, _ast.Attribute):
        path.append(root.attr)
        root = root.value
    if isinstance(root, _ast.Name):
        if root.id not in bound:
            use = uses.setdefault(root.id, Use(root))
            for attribute in reversed(path):
                use = use.attributes.setdefault(attribute, Use(node))
            use.is_whole = True
        return
    if isinstance(node, _ast.Lambda):
        bound = bound | {parameter.arg for parameter in parameters(node)}
    for index, clause in enumerate(getattr(node, "generators", ())):
        if not index:
            note_uses(clause.iter, bound, uses)
        bound = bound | _targets([clause.target])
    for child in children(node):
        note_uses(child, bound, uses, child is getattr(node, "annotation", None))


def body_uses(node: Any) -> Uses:
    """What a function, a lambda or a type alias takes from outside, apart from its annotations and defaults."""
    uses: Uses = {}
    generics = getattr(node, "type_params", [])
    body = node.body if isinstance(node, _ast.FunctionDef) else [getattr(node, "body", None) or node.value]
    for generic in generics:
        if getattr(generic, "bound", None):
            note_uses(generic.bound, set(), uses, True)
    bound = {each.name for each in generics} | {each.arg for each in parameters(node)} | _targets(body)
    for part in body:
        note_uses(part, bound, uses)
    return uses
