"""Runs a program in NumPy, and refuses it where a right compiler could give another answer.

Every float must be a small multiple of a power of two, so that no product rounds, and a sum is the same in any order.
The text is run with checks around its operations:

    t = (a * b).sum()    becomes    t = _exact(_summable(_exact(a * b)).sum())
"""

import ast
import functools
import re
import warnings
from types import CodeType

import numpy as np

LARGEST_SIZE = 300_000  # elements
SHAPE_FAULTS = "broadcast|mismatch|not aligned|reshape|zero-size|empty sequence|to unpack|must match|cannot assign"
SUMS, PRODUCTS = ("sum", "cumsum", "trace"), ("dot", "matmul", "cross")
ROUGH = "rough"  # the one variable that may be rounded, which a program only returns


class Unfit(Exception):
    """NumPy refuses the code, or its answer is not the only right one."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


def exact(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        require(value.size <= LARGEST_SIZE)
        if value.dtype.kind in "fc":
            scale, limit = (4, 128) if value.dtype == np.float16 else (16, 2**14)
            require((abs(value) <= limit).all() and (np.rint(value * scale) == value * scale).all())
    return value


def summable(value: np.ndarray) -> np.ndarray:
    if value.dtype.kind in "fc":
        require(abs(value).sum(dtype=float) <= (512 if value.dtype == np.float16 else 2**20))
    return value


def factor(value: np.ndarray) -> np.ndarray:
    require(max(value.shape) <= 5000)
    require(abs(value.astype(complex)).max(initial=0) ** 2 * max(value.shape) <= 2**16)
    return value


def read(value: object) -> object:
    """NumPy does not see every overlap of a store's target with its value or its index, so they are copied first."""
    if isinstance(value, tuple):
        return tuple(map(read, value))
    return value.copy() if isinstance(value, np.ndarray) else value


CHECKS = {"_exact": exact, "_summable": summable, "_factor": factor, "_read": read}


def through(check: str, node: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(check, ast.Load()), [node], [])


class Guard(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            node.left, node.right = through("_factor", node.left), through("_factor", node.right)
        return through("_exact", node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = getattr(node.func, "attr", None)
        if check := "_summable" if name in SUMS else "_factor" if name in PRODUCTS else None:
            node.args = [through(check, each) for each in node.args] if name in PRODUCTS else node.args
            if getattr(node.func.value, "id", None) != "np":
                node.func.value = through(check, node.func.value)
            elif name in SUMS:
                node.args[0] = through(check, node.args[0])
        return through("_exact", node)

    def store(self, node: ast.Assign | ast.AugAssign, target: ast.expr) -> list[ast.stmt]:
        self.generic_visit(node)
        node.value = through("_read", node.value)
        if isinstance(target, ast.Subscript):
            target.slice = through("_read", ast.Subscript(ast.parse("np.s_").body[0].value, target.slice, ast.Load()))
        while not isinstance(target, ast.Name):
            target = target.func if isinstance(target, ast.Call) else target.value
        return [node, ast.Expr(through("_exact", ast.Name(target.id, ast.Load())))]

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.stmt]:
        target = node.targets[0]
        if isinstance(target, ast.Subscript):
            return self.store(node, target)
        return node if getattr(target, "id", None) == ROUGH else self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        return self.store(node, node.target)


@functools.lru_cache(256)
def guarded(text: str) -> CodeType:
    return compile(ast.fix_missing_locations(Guard().visit(ast.parse(text))), "<program>", "exec")


def new_scope(arguments: dict[str, object]) -> dict[str, object]:
    return {"np": np, "prange": range, **CHECKS, **arguments}


def run(texts: list[str], scope: dict[str, object]) -> str | None:
    """Gives the name of the exception that a kernel must raise too, if there is one."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            for text in texts:
                exec(guarded(text), scope)
        except np.exceptions.AxisError as error:
            raise Unfit from error
        except IndexError:
            return "IndexError"
        except ValueError as error:
            require(re.search(SHAPE_FAULTS, str(error)))
            return "ValueError"
        except (TypeError, OverflowError, NameError, MemoryError, Warning) as error:
            raise Unfit from error
    return None
