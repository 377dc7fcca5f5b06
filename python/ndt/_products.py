"""Matrix products, convolution and attention. The work is libndt's."""

from __future__ import annotations

from . import _core, _library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ._core import Array, ArrayLike

__all__ = ["attention", "conv2d", "matmul"]


def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    epilogue: Callable[..., Any] | None = None,
    args: Sequence[ArrayLike] = (),
    tf32: bool = False,
    out: Any = None,
) -> Array | Any:
    """epilogue(alpha * (x1 @ x2) + beta * out, *args), where the epilogue is an element-wise op, in one pass.

    `tf32` lets the GPU round f32 factors to 11 bits.
    """
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"matmul: 'args' takes a tuple, not {type(args).__name__}")
    op: Any = epilogue._current() if isinstance(epilogue, _core.Live) else epilogue
    if hasattr(op, "compile_op"):  # Under NDT_INTERPRET an op is compiled only when it is asked to be.
        op = op.compile_op()
    elif op is _library.clip:
        op = _library.CLIP
    return _core.matmul(x1, x2, alpha, beta, op, tuple(args), tf32, out)


def _pair(name: str, value: Any) -> Any:
    pair = tuple(value) if isinstance(value, (tuple, list)) else (value, value)
    if len(pair) != 2 or not all(hasattr(each, "__index__") for each in pair):
        raise TypeError(f"conv2d: '{name}' takes an integer or two, not {value!r}")
    # The values are clamped to fit an i64, so that libndt reports what is wrong with them.
    return tuple(max(min(each, 2**62), -1) for each in pair)


def conv2d(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] = 0,
    dilation: int | tuple[int, int] = 1,
    groups: int = 1,
    *,
    channels_last: bool = False,
    tf32: bool = False,
    out: Any = None,
) -> Array | Any:
    """Convolves as PyTorch does.

    With `channels_last`, the channels are the last axis of x, the weight and the result.
    """
    pairs = _pair("stride", stride), _pair("padding", padding), _pair("dilation", dilation)
    return _core.conv2d(x, weight, bias, *pairs, groups, channels_last, tf32, out)


def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    /,
    *,
    causal: bool = False,
    scale: float | None = None,
    key_length: ArrayLike | None = None,
    out: Any = None,
) -> Array | Any:
    """softmax(scale * q @ k.mT) @ v, for the shapes (..., heads, length, size), without storing the scores.

    Only the first `key_length` keys count. With `causal`, the last query sees them all, and each before it one fewer.
    """
    return _core.attention(q, k, v, causal, scale, key_length, out)
