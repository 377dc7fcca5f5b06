"""The jobs of `reductions`: their operands as PyTorch tensors, and what PyTorch computes from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from benchmarks.op_problems import Draw, one

ALPHA = 0.001
HALO_WIDTH, LEVELS = 3, 64


@dataclass(frozen=True)
class Reduction:
    op: str
    axis: int | None
    formula: Callable[..., Tensor]
    inputs: Callable[[Draw, int, int], tuple[Tensor, ...]] = one
    form: str = "reduce"  # or scan, call or halo


def flat(draw: Draw, rows: int, columns: int) -> tuple[Tensor]:
    return (draw(rows * columns),)


def pair(draw: Draw, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    return draw(rows * columns), draw(rows * columns)


def rows_of(length: int) -> Callable[[Draw, int, int], tuple[Tensor]]:
    return lambda draw, rows, columns: (draw(rows * columns // length, length),)


def halo_of(field: Tensor) -> Tensor:
    """The flat positions of the border, on each level."""
    is_border = torch.ones_like(field, dtype=torch.bool)
    is_border[:, HALO_WIDTH:-HALO_WIDTH, HALO_WIDTH:-HALO_WIDTH] = False
    return is_border.flatten().nonzero().flatten().int()


def field_and_halo(draw: Draw, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    field = draw(LEVELS, rows // 8, columns // 8)
    return field, halo_of(field)


def message_and_halo(draw: Draw, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    halo = field_and_halo(draw, rows, columns)[1]
    return draw(len(halo)), halo


def unpacked(message: Tensor, halo: Tensor) -> Tensor:
    return message.new_zeros(int(halo[-1]) + 1).index_put_((halo,), message)


PROBLEMS = {
    "sum": Reduction("sum", None, torch.sum),
    "sum axis 0": Reduction("sum", 0, partial(torch.sum, dim=0)),
    "sum axis 1": Reduction("sum", 1, partial(torch.sum, dim=1)),
    "sum of 16s": Reduction("sum", 1, partial(torch.sum, dim=1), rows_of(16)),
    "argmax": Reduction("argmax", None, torch.argmax),
    "var": Reduction("var", 1, partial(torch.var, dim=1, correction=0)),
    "softmax": Reduction("softmax", 1, partial(torch.softmax, dim=1)),
    "softmax 128K": Reduction("softmax", 1, partial(torch.softmax, dim=1), rows_of(128 << 10)),
    "layer norm": Reduction(
        "layer_norm",
        1,
        lambda x, weight, bias: torch.nn.functional.layer_norm(x, x.shape[1:], weight, bias),
        lambda draw, rows, columns: (draw(rows, columns), draw(columns), draw(columns)),
    ),
    "cumsum": Reduction("sum", 0, partial(torch.cumsum, dim=0), flat, "scan"),
    "cumsum axis 0": Reduction("sum", 0, partial(torch.cumsum, dim=0), one, "scan"),
    "blas axpy": Reduction("axpy", None, lambda x, y: ALPHA * x + y, pair, "call"),
    "blas dot": Reduction("dot", None, torch.dot, pair),
    "blas nrm2": Reduction("nrm2", None, torch.linalg.vector_norm, flat),
    "blas iamax": Reduction("iamax", None, lambda x: x.abs().argmax(), flat),
    "halo pack": Reduction("pack_scalar", None, lambda field, halo: field.flatten()[halo], field_and_halo, "halo"),
    "halo unpack": Reduction("unpack_scalar", None, unpacked, message_and_halo, "halo"),
}
