"""Shrinks a failing program for as long as it fails in the same way."""

import ast
import re
import time
import warnings
from collections.abc import Iterator

from .oracle import parse, unparse
from .runner import Failure, check, prepare


def substitutes(node: ast.AST) -> list[list[ast.AST]]:
    """What may stand in a node's place, with the smallest first."""
    if isinstance(node, ast.Return) and node.col_offset == 4:  # without it the program is refused for good reason
        return []
    if isinstance(node, ast.stmt):
        inside = [node.body, node.orelse] if isinstance(node, ast.If | ast.For | ast.While) else []
        return [[], *filter(None, inside)]
    if isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(node, ast.JoinedStr | ast.FormattedValue):
        return []
    parts = (
        [*node.args, *(each.value for each in node.keywords)]
        if isinstance(node, ast.Call)
        else ast.iter_child_nodes(node)
    )
    smaller = [[part] for part in parts if isinstance(part, ast.expr)]
    return [[ast.Constant(1)], *smaller] if smaller else []


def edits(node: ast.AST, level: type) -> Iterator[None]:
    """Makes each small change in turn, and undoes it when resumed."""
    for name, held in ast.iter_fields(node):
        if name in ("annotation", "returns", "decorator_list", "bases"):
            continue
        for n, child in enumerate(held if isinstance(held, list) else [held]):
            if not isinstance(child, ast.AST):
                continue
            for others in substitutes(child) if isinstance(child, level) else []:
                changed = held[:n] + others + held[n + 1 :] if isinstance(held, list) else others[0]
                setattr(node, name, changed or ([ast.Pass()] if name == "body" else []))
                yield
                setattr(node, name, held)
            yield from edits(child, level)


def narrowings(tree: ast.Module) -> Iterator[None]:
    """Drops one of the kernel's results, or a parameter that nothing reads."""
    kernel = tree.body[-1]
    tuples = [node.value for node in ast.walk(kernel) if isinstance(node, ast.Return)] + [
        getattr(kernel.returns, "slice", None)
    ]
    if all(isinstance(node, ast.Tuple) and len(node.elts) > 2 for node in tuples):
        for n in reversed(range(len(tuples[-1].elts))):
            kept = [node.elts for node in tuples]
            for node in tuples:
                node.elts = node.elts[:n] + node.elts[n + 1 :]
            yield
            for node, items in zip(tuples, kept, strict=True):
                node.elts = items
    read = {node.id for node in ast.walk(kernel) if isinstance(node, ast.Name)}
    kernel.args.args = [arg for arg in kernel.args.args if arg.arg in read]
    yield


def orderly_parts(text: str) -> set[str]:
    """What keeps a prange's iterations independent: where outputs go, and the conversion in a min or max."""
    places = re.findall(r"(?m)^ +(out\d+[.\[][^=\n]*\]) \+?= |\b(r\d+ = \S+ .{4}).*?( \+ 0\.0\))?$", text)
    return {*places, *re.findall(r"m(?:in|ax)\(r\d+, .{4}", text)}


def retry(failure: Failure, text: str) -> Failure | None:
    if "prange" in text and not orderly_parts(text) <= orderly_parts(unparse(parse(failure.text))):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", SyntaxWarning)
            case = prepare(failure.family, failure.seed, text, failure.build, failure.given)
    except Exception:  # the change left no valid program
        return None
    return next((found for found in check(failure.build, [case]) if found.kind == failure.kind), None)


def reduce(failure: Failure, seconds: float) -> Failure:
    deadline, tried = time.monotonic() + seconds, {failure.text}
    passes = [lambda tree: edits(tree, ast.stmt), narrowings, lambda tree: edits(tree, ast.expr)]
    before = None
    while before is not failure:
        before = failure
        for changes in passes:
            done = 0  # changes that did not work, which need no second try in this pass
            while True:
                tree, smaller = parse(failure.text), None
                for n, _ in enumerate(changes(tree)):
                    if time.monotonic() > deadline:
                        return failure
                    if n >= done and (text := unparse(tree)) not in tried:
                        tried.add(text)
                        if smaller := retry(failure, text):
                            failure, done = smaller, n
                            break
                if not smaller:
                    break
    return failure
