"""The element-wise jobs: their operands as PyTorch tensors, and what PyTorch computes from them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
DTYPES |= {"i8": torch.int8, "u8": torch.uint8, "i32": torch.int32, "i64": torch.int64}
A, B = 1.5, -0.25

Draw = Callable[..., Tensor]  # random elements of a shape


@dataclass(frozen=True)
class OpProblem:
    op: str
    inputs: Callable[[Draw, int, int], tuple[Tensor, ...]]
    formula: Callable[..., tuple[Tensor, ...]]  # for the reference, and for torch.compile
    eager: Callable[..., object]  # the fastest way to put that in given outputs, which follow the inputs
    numbers: tuple[float, ...] = ()


def images(draw: Draw, rows: int, columns: int) -> tuple[Tensor]:
    """About as many elements, as NCHW seen in the order NHWC. The odd size has odd sides too."""
    channels, height, width = (256, 64, 64) if rows % 2 == 0 else (255, 63, 65)
    return (draw(max(1, rows * columns >> 20), channels, height, width).permute(0, 2, 3, 1),)


def eager_chain(x: Tensor, y: Tensor, out: Tensor) -> None:
    torch.mul(x, A, out=out).add_(B).sigmoid_().mul_(y)


def eager_divmod(a: Tensor, b: Tensor, quotient: Tensor, rest: Tensor) -> None:
    torch.floor_divide(a, b, out=quotient)
    torch.remainder(a, b, out=rest)


def adding(inputs: Callable[[Draw, int, int], tuple[Tensor, ...]]) -> OpProblem:
    return OpProblem("add", inputs, lambda a, b: (a + b,), lambda a, b, out: torch.add(a, b, out=out))


def copying(inputs: Callable[[Draw, int, int], tuple[Tensor, ...]]) -> OpProblem:
    return OpProblem("copy", inputs, lambda x: (x,), lambda x, out: out.copy_(x))


def one(draw: Draw, rows: int, columns: int) -> tuple[Tensor]:
    return (draw(rows, columns),)


def two(draw: Draw, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    return draw(rows, columns), draw(rows, columns)


PROBLEMS = {
    "add": adding(two),
    "row add": adding(lambda draw, rows, columns: (draw(rows, columns), draw(columns))),
    "column add": adding(lambda draw, rows, columns: (draw(rows, columns), draw(rows, 1))),
    "short rows": adding(lambda draw, rows, columns: (draw(rows * columns // 3, 3), draw(3))),
    "a + b.T": adding(lambda draw, rows, columns: (draw(rows, columns), draw(columns, rows).T)),
    "transpose": copying(lambda draw, rows, columns: (draw(columns, rows).T,)),
    "NHWC": copying(images),
    "exp": OpProblem("exp", one, lambda x: (x.exp(),), lambda x, out: torch.exp(x, out=out)),
    "tanh": OpProblem("tanh", one, lambda x: (x.tanh(),), lambda x, out: torch.tanh(x, out=out)),
    "gelu": OpProblem(
        "gelu",
        one,
        lambda x: (torch.nn.functional.gelu(x, approximate="tanh"),),
        lambda x, out: torch.ops.aten.gelu.out(x, approximate="tanh", out=out),
    ),
    "chain": OpProblem("chain", two, lambda x, y: (torch.sigmoid(A * x + B) * y,), eager_chain, (A, B)),
    "divmod": OpProblem(
        "divmod",
        lambda draw, rows, columns: (draw(rows, columns), draw(rows, columns) // 32 | 1),
        lambda a, b: (a // b, a % b),
        eager_divmod,
    ),
}


def drawing(dtype: str, device: str) -> Draw:
    def draw(*shape: int) -> Tensor:
        if DTYPES[dtype].is_floating_point:
            return torch.randn(shape, device=device).to(DTYPES[dtype])
        limits = torch.iinfo(DTYPES[dtype])
        return torch.randint(limits.min, limits.max, shape, dtype=DTYPES[dtype], device=device)

    return draw
