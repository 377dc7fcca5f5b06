"""Makes a PyTorch op of the kernels in swiglu.py, and trains a layer with it: train.py [cpu|cuda]

The op has gradients, and torch.compile can trace it. PyTorch allocates the results, and the kernels run on its stream.
"""

import sys
from pathlib import Path
from typing import Any

import ndt
import torch
from torch import Tensor

kernels = ndt.load(Path(__file__).with_name("swiglu.py"))


@torch.library.custom_op("example::swiglu", mutates_args=())
def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return kernels.forward(gate, up, out=gate.new_empty(gate.shape))


@torch.library.custom_op("example::swiglu_backward", mutates_args=())
def swiglu_backward(gradient: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    return kernels.backward(gradient, gate, up, out=(gate.new_empty(gate.shape), up.new_empty(up.shape)))


def save_inputs(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:  # noqa: ANN401 - PyTorch's own type
    ctx.save_for_backward(*inputs)


# The tracer needs the results' shapes without running anything.
swiglu.register_fake(lambda gate, up: gate.new_empty(gate.shape))
swiglu_backward.register_fake(lambda gradient, gate, up: (gate.new_empty(gate.shape), up.new_empty(up.shape)))
swiglu.register_autograd(lambda ctx, gradient: swiglu_backward(gradient, *ctx.saved_tensors), setup_context=save_inputs)


def main(device: str) -> None:
    torch.manual_seed(0)
    widen, narrow = torch.nn.Linear(2, 64, device=device), torch.nn.Linear(32, 1, device=device)
    optimizer = torch.optim.Adam([*widen.parameters(), *narrow.parameters()], lr=0.01)
    x = torch.randn(256, 2, device=device)
    for step in range(201):
        gate, up = widen(x).chunk(2, dim=1)  # views with gaps, which are not copied
        loss = torch.nn.functional.mse_loss(narrow(swiglu(gate, up)), x[:, :1] * x[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "cuda" if torch.cuda.is_available() else "cpu")
