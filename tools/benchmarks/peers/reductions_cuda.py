"""PyTorch, torch.compile and CuPy on the reductions, cuBLAS on the level-1 ops, and CuPy's indexing on halos."""

from functools import partial

import cupy
import numpy as np
import torch
from cupy.cuda import cublas
from torch import Tensor

from benchmarks.reduction_problems import ALPHA, Reduction
from benchmarks.timing import Call


def with_cublas(op: str, inputs: tuple[Tensor, ...], out: Tensor) -> Call:
    """Its results stay on the device, as ours do."""
    handle, alpha = cublas.create(), np.float32([ALPHA])
    vectors = [part for x in inputs for part in (x.data_ptr(), 1)]
    if op == "axpy":
        function = partial(cublas.saxpy, handle, len(inputs[0]), alpha.ctypes.data, *vectors)
    else:
        cublas.setPointerMode(handle, cublas.CUBLAS_POINTER_MODE_DEVICE)
        name = "isamax" if op == "iamax" else f"s{op}"
        function = partial(getattr(cublas, name), handle, len(inputs[0]), *vectors, out.data_ptr())
    return lambda: (function(), alpha, out)[2]


def with_indexing(op: str, inputs: tuple[Tensor, ...], out: Tensor) -> dict[str, Call]:
    source, halo, target = (cupy.from_dlpack(x).ravel() for x in (*inputs, out))
    if op == "pack_scalar":
        return {"CuPy": lambda: source[halo], "CuPy take": partial(source.take, halo, out=target)}
    return {"CuPy": lambda: (target.__setitem__(halo, source), out)[1]}


def peers_of(problem: Reduction, inputs: tuple[Tensor, ...], out: Tensor) -> dict[str, Call]:
    if problem.form == "halo":
        return with_indexing(problem.op, inputs, out)
    if problem.op in ("axpy", "dot", "nrm2", "iamax"):
        return {"cuBLAS": with_cublas(problem.op, inputs, out)}
    torch.compiler.reset()
    compiled = torch.compile(lambda *given: problem.formula(*given), dynamic=False)
    peers: dict[str, Call] = {"PyTorch": partial(problem.formula, *inputs), "torch.compile": partial(compiled, *inputs)}
    name = "cumsum" if problem.form == "scan" else problem.op
    if inputs[0].dtype != torch.bfloat16 and hasattr(cupy, name):
        peers["CuPy"] = partial(getattr(cupy, name), cupy.from_dlpack(inputs[0]), axis=problem.axis)
    return peers
