"""The jobs of `products`. PyTorch reaches cuBLAS and cuDNN on the GPU, and NumPy OpenBLAS on the CPU."""

import math
from collections.abc import Callable
from ctypes import Structure
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.op_problems import Draw
from benchmarks.ops import runtime, wrap
from benchmarks.paths import KERNELS
from benchmarks.timing import Call


@dataclass(frozen=True)
class Product:
    function: str  # libndt's, without its prefix
    arrays: tuple[Tensor | None, ...]
    options: Structure
    out: Tensor
    exact: Callable[[], Tensor]  # the first of a batch will do
    operations: int
    peers: dict[str, Call]
    owners: tuple[object, ...] = ()  # of what `options` points to


def matmul(draw: Draw, *shape: int) -> Product:
    """The shape is one side, or any batches and then m, k and n."""
    *batches, m, k, n = shape * 3 if len(shape) == 1 else shape
    a, b, out = draw(*batches, m, k), draw(*batches, k, n), draw(*batches, m, n)
    if a.is_cuda:
        peers = {"cuBLAS": partial(torch.matmul, a, b, out=out)}
    else:
        peers = {"OpenBLAS": partial(np.matmul, a.numpy(), b.numpy(), out=out.numpy())}
    return Product(
        "matmul", (a, b), runtime.MatmulOptions(), out, lambda: a.double() @ b.double(), 2 * k * out.numel(), peers
    )


def tf32(draw: Draw, *shape: int) -> Product:
    torch.backends.cuda.matmul.allow_tf32 = True
    return replace(matmul(draw, *shape), options=runtime.MatmulOptions(tf32=True))


def mixed(draw: Draw, *shape: int) -> Product:
    """The right factor is half as wide. PyTorch takes one dtype, so its side converts that first."""
    plain = matmul(draw, *shape)
    a, b = plain.arrays
    b = (b * 20).to(torch.bfloat16 if a.dtype == torch.float32 else torch.int8)
    return replace(
        plain,
        arrays=(a, b),
        exact=lambda: a.double() @ b.double(),
        peers={"PyTorch": lambda: torch.matmul(a, b.to(a.dtype), out=plain.out)},
    )


def gelu(draw: Draw, side: int) -> Product:
    plain, bias = matmul(draw, side), draw(side)
    op, held = runtime.Op("bias_gelu", runtime.load_file(KERNELS / "bias_gelu.py", bias.device.type)), wrap(bias)
    return replace(
        plain,
        options=runtime.MatmulOptions(epilogue=op.handle, args=runtime.operands([held]), arg_count=1),
        exact=lambda: functional.gelu(plain.exact() + bias, approximate="tanh"),
        peers={"cuBLASLt": partial(torch._addmm_activation, bias, *plain.arrays, use_gelu=True, out=plain.out)},
        owners=(held,),
    )


def attend_with(backend: SDPBackend, *inputs: Tensor, is_causal: bool) -> Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(*inputs, is_causal=is_causal)


def attention(draw: Draw, *shape: int, decodes: bool = False) -> Product:
    """Causal, for (batches, heads, length, size). Decoding has one query."""
    q, k, v = draw(*shape[:2], 1 if decodes else shape[2], shape[3]), draw(*shape), draw(*shape)
    attend = partial(attend_with, is_causal=not decodes)
    if q.is_cuda and q.dtype != torch.float32:
        peers = {"cuDNN": partial(attend, SDPBackend.CUDNN_ATTENTION, q, k, v)}
    else:
        peers = {"PyTorch": partial(functional.scaled_dot_product_attention, q, k, v, is_causal=not decodes)}
    return Product(
        "attention",
        (q, k, v),
        runtime.AttentionOptions(True),
        torch.empty_like(q),
        lambda: attend(SDPBackend.MATH, *(x[:1].double() for x in (q, k, v))),
        (4 if decodes else 2) * q.numel() * shape[2],
        peers,
    )


def conv(draw: Draw, images: int, channels: int, height: int, width: int) -> Product:
    """3 x 3, with as many filters as channels, which are last."""
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    x, weight = draw(images, height, width, channels), draw(channels, 3, 3, channels)

    def convolve(x: Tensor, weight: Tensor) -> Tensor:
        return functional.conv2d(x, weight, padding=1).permute(0, 2, 3, 1)

    seen = [each.permute(0, 3, 1, 2) for each in (x, weight)]
    return Product(
        "conv2d",
        (x, weight, None),
        runtime.ConvOptions(padding=(1, 1), channels_last=True),
        torch.empty_like(x),
        lambda: convolve(*(each.double() for each in seen)),
        2 * x.numel() * math.prod(weight.shape[1:]),
        {"cuDNN" if x.is_cuda else "PyTorch": partial(convolve, *seen)},
    )


PROBLEMS = {"matmul": matmul, "skinny": matmul, "tf32": tf32, "gelu": gelu, "conv": conv, "attention": attention}
PROBLEMS |= {"sweep": matmul, "mixed": mixed, "decoding": partial(attention, decodes=True)}
