"""NumPy, PyTorch and Numba on the reductions. Each is given its output if it can take one."""

from functools import partial

import numpy as np
from numba import njit, prange
from torch import Tensor

from benchmarks.reduction_problems import Reduction
from benchmarks.timing import Call

F = np.float32
STRIP = 1024


def sum_all(x: np.ndarray, _: np.ndarray) -> float:
    total, flat = F(0), x.ravel()
    for i in prange(len(flat)):
        total += flat[i]
    return total


def sum_rows(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    for i in prange(x.shape[0]):
        total = F(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        out[i] = total
    return out


def sum_columns(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    for strip in prange((x.shape[1] + STRIP - 1) // STRIP):
        totals = out[strip * STRIP : (strip + 1) * STRIP]
        totals[:] = 0
        for i in range(x.shape[0]):
            row = x[i, strip * STRIP : (strip + 1) * STRIP]
            for j in range(len(totals)):
                totals[j] += row[j]
    return out


def cumsum(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    total = F(0)
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    return out


def peers_of(problem: Reduction, inputs: tuple[Tensor, ...], out: Tensor) -> dict[str, Call]:
    name, x = "cumsum" if problem.form == "scan" else problem.op, inputs[0].numpy()
    takes_out = problem.axis is not None and name != "layer_norm"
    peers: dict[str, Call] = {"PyTorch": partial(problem.formula, *inputs, **({"out": out} if takes_out else {}))}
    if hasattr(np, name):
        peers["NumPy"] = partial(getattr(np, name), x, problem.axis, out=out.numpy())
    if name == "sum":
        loops = {None: sum_all, 0: sum_columns, 1: sum_rows}[problem.axis]
        peers["Numba"] = partial(njit(loops, parallel=True), x, out.numpy())
    elif name == "cumsum" and x.ndim == 1:
        peers["Numba"] = partial(njit(cumsum), x, out.numpy())
    return peers
