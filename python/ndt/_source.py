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


def _start_of_process() -> float:
    try:
        with open("/proc/self/stat", "rb") as file:
            ticks = int(file.read().rpartition(b")")[2].split()[19])
    except (OSError, IndexError, ValueError):
        return 0
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK") - 0.02


_STARTED = _start_of_process()


def children(node: Any) -> Iterator[Any]:
    for field in node._fields:
        value = getattr(node, field, None)
        yield from (item for item in (value if isinstance(value, list) else (value,)) if isinstance(item, _ast.AST))


def walk(node: Any) -> Iterator[Any]:
    """Yields the node and all below it, and sets the `parent` of each child."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        for child in children(node):
            child.parent = node
            waiting.append(child)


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
        line = code.co_firstlineno if self.is_certain else self.line_of(code)
        found = self.definitions.get((code.co_name, line), [])
        # Among lambdas on one line, the innermost that holds all the code is chosen. Code that is only a constant has
        # no positions, and is compared instead.
        if len(found) > 1:
            found = sorted((node for node in found if _holds(node.body, code)), key=lambda node: -node.col_offset)
            if not any(end for *_, end in code.co_positions()):
                found = [
                    node for node in found if _essence(_compiled(_ast.Expression(node), "eval")[1]) == _essence(code)
                ]
        return found[0] if found else None

    def line_of(self, code: CodeType) -> int:
        """Returns the line where the text has exactly this code, which an edit may have moved, or else 0."""
        lines = [each.co_firstlineno for each in _compiled(self.text, "exec") if _essence(each) == _essence(code)]
        if code.co_firstlineno in lines:
            return code.co_firstlineno
        return lines[0] if len(lines) == 1 else 0


def _compiled(source: Any, mode: str) -> list[CodeType]:
    """Compiles the source, and returns its code object followed by all those nested in it."""
    found = [compile(source, "<kernel>", mode, dont_inherit=True)]
    for each in found:
        found.extend(value for value in each.co_consts if isinstance(value, type(each)))
    return found


def _holds(node: Any, code: CodeType) -> bool:
    places = [(line, start) for line, _, start, end in code.co_positions() if end]
    return all((node.lineno, node.col_offset) <= place < (node.end_lineno, node.end_col_offset) for place in places)


def _essence(code: CodeType) -> object:
    constants = [_essence(value) if isinstance(value, type(code)) else repr(value) for value in code.co_consts]
    return code.co_name, code.co_code, code.co_names, constants


_texts: dict[str, list[Text]] = {}  # This holds each version of a file that has been read, the latest first.


def _read(function: FunctionType) -> Text | None:
    path = function.__code__.co_filename
    if path == "<string>" and "-c" in sys.orig_argv[:-1]:
        return Text(sys.orig_argv[sys.orig_argv.index("-c") + 1], False)
    if os.path.isfile(path):
        changed = os.stat(path).st_mtime
        if path in _texts and _texts[path][0].changed == changed:
            return _texts[path][0]
        with open(path, "rb") as file:
            data = file.read()
        if data.isascii() or b"coding" not in b"".join(data.split(b"\n", 2)[:2]):
            return Text(data.decode("utf-8-sig", "replace"), changed < _STARTED, changed)
        from importlib.util import decode_source

        return Text(decode_source(data), changed < _STARTED, changed)
    import inspect  # This module knows notebooks, doctests, archives and the interactive prompt.

    try:
        return Text("".join(inspect.findsource(function)[0]), path != "<string>")
    except OSError:
        return None


def remember(function: FunctionType) -> Text | None:
    """Reads the function's file now, so that editing it later changes nothing."""
    text, path = _read(function), function.__code__.co_filename
    if text and text.changed and text not in _texts.setdefault(path, []):
        for earlier in _texts[path]:
            earlier.is_certain = False  # The module may have been reloaded since.
        _texts[path].insert(0, text)
    return text


def locate(function: FunctionType, text: Text | None) -> tuple[Text, Any]:
    """Returns the text that holds the function, and its node there. `text` was read when it was decorated."""
    code = function.__code__
    candidates = [each for each in (text, remember(function), *_texts.get(code.co_filename, ())) if each]
    for each in candidates:
        try:
            if node := each.find(code):
                return each, node
        except SyntaxError:
            continue
    is_kept = candidates and code.co_filename != "<string>"
    why = "the file has changed since it ran" if is_kept else "Python has not kept it; put it in a file"
    place = f"{code.co_filename}:{code.co_firstlineno}"
    raise CompileError(f"{place}: error: cannot read the source of {code.co_name}: {why}")


def excerpt(text: Text, node: Any, changes: dict[Any, str]) -> str:
    """Returns the definition without decorators, at its own line and column. `changes` replaces parts of it."""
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
    elif margin.strip():  # The definition is a type alias that follows a colon.
        lines[0] = lines[0][len(margin) :]
    elif margin:
        lines.insert(0, b"if True:")
    return "\n" * int(node.end_lineno - len(lines)) + b"\n".join(lines).decode()


class Use:
    """Records how a name or an attribute is used: as a whole, or through its attributes."""

    def __init__(self, node: Any) -> None:
        self.node, self.is_whole = node, False
        self.attributes: Uses = {}


def _targets(nodes: list[Any]) -> set[str]:
    """Returns the names that the nodes bind in their own scope."""
    names = set()
    for node in nodes:
        if isinstance(node, _ast.Name) and not isinstance(node.ctx, _ast.Load):
            names.add(node.id)
        elif isinstance(node, _ast.FunctionDef):
            names.add(node.name)
        elif not isinstance(node, (_ast.comprehension, _ast.Lambda, _ast.ClassDef)):
            names |= _targets(list(children(node)))
    return names


def enclosing_names(node: Any) -> set[str]:
    """Returns the variables of the functions around a definition."""
    names: set[str] = set()
    while node := getattr(node, "parent", None):
        if isinstance(node, _ast.FunctionDef):
            names |= _targets(node.body) | {each.arg for each in parameters(node)}
    return names


def parameters(node: Any) -> list[Any]:
    return [child for child in children(node.args) if isinstance(child, _ast.arg)] if hasattr(node, "args") else []


def note_uses(node: Any, bound: set[str], uses: Uses, is_annotation: bool = False) -> None:
    if is_annotation and isinstance(node, _ast.Constant) and isinstance(node.value, str):
        try:
            quoted = parse(node.value.strip(), "eval")
        except SyntaxError:
            return  # The compiler reports the error.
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
    if isinstance(node, _ast.Raise):  # The compiler takes only the exception's name, so its class is not captured.
        for argument in getattr(node.exc, "args", ()):
            note_uses(argument, bound, uses)
        return
    if isinstance(node, (_ast.Lambda, _ast.FunctionDef)):
        _note_nested(node, bound, uses)
        return
    for index, clause in enumerate(getattr(node, "generators", ())):
        if not index:
            note_uses(clause.iter, bound, uses)
        bound = bound | _targets([clause.target])
    for child in children(node):
        note_uses(child, bound, uses, child is getattr(node, "annotation", None))


def default_uses(node: Any, uses: Uses) -> Uses:
    """Returns those of a signature's uses that are in its defaults."""
    found: Uses = {}
    for part in (*node.args.defaults, *filter(None, node.args.kw_defaults)):
        note_uses(part, set(), found)
    return {name: use for name, use in uses.items() if name in found}


def names_in(code: CodeType) -> Iterator[str]:
    """Yields the globals and the attributes that the code names, or any code inside it."""
    yield from code.co_names
    for value in code.co_consts:
        if isinstance(value, type(code)):
            yield from names_in(value)


def _note_nested(node: Any, bound: set[str], uses: Uses) -> None:
    """Notes the uses of a function inside another. Its signature is in the outer scope, and its body in its own."""
    bound = bound | {each.name for each in getattr(node, "type_params", ())}
    for part in (*getattr(node, "decorator_list", ()), *node.args.defaults, *filter(None, node.args.kw_defaults)):
        note_uses(part, bound, uses)
    for part in filter(None, (getattr(node, "returns", None), *(each.annotation for each in parameters(node)))):
        note_uses(part, bound, uses, True)
    body = node.body if isinstance(node, _ast.FunctionDef) else [node.body]
    bound = bound | {each.arg for each in parameters(node)} | _targets(body)
    for part in body:
        note_uses(part, bound, uses)


def body_uses(node: Any) -> Uses:
    """Returns the outside names that a function, a lambda or a type alias uses, apart from those in its signature."""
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
