"""Times reductions, scans, level-1 ops and halo packing, called through libndt, against the fastest of their peers."""

import os
from ctypes import c_int64, c_void_p
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.jobs import Job, OpCase
from benchmarks.op_problems import drawing
from benchmarks.ops import against_best, runtime, wrap
from benchmarks.reduction_problems import ALPHA, PROBLEMS, Reduction
from benchmarks.rows import Row
from benchmarks.timing import OURS, Call

# Ours and a peer's, as a share of the largest result. Some peers add in order, or round each step to bf16.
TOLERANCES = {torch.float32: (1e-4, 1e-2), torch.bfloat16: (1e-2, 10)}


def bind(problem: Reduction, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Call:
    arrays, library = [wrap(x) for x in inputs + outputs], runtime.library()
    if problem.form == "halo":
        function = partial(getattr(library, f"ndt_halo_{problem.op}"), *(x.handle for x in arrays), c_int64(0), None)
    else:
        given = runtime.operands([*([ALPHA] if problem.op == "axpy" else []), *arrays[: len(inputs)]])
        handles = (c_void_p * len(outputs))(*(array.handle for array in arrays[len(inputs) :]))
        axes = runtime.dims(None if problem.axis is None else [problem.axis])
        how = {"reduce": (axes, False), "scan": (problem.axis, False), "call": ()}[problem.form]
        op, entry = runtime.Op(problem.op), getattr(library, f"ndt_op_{problem.form}")
        function = partial(entry, op.handle, given, len(given), *how, handles, len(handles), None)

    def call() -> object:
        runtime.check(function())
        return arrays and outputs[0]

    return call


def verify(name: str, result: object, want: Tensor, dtype: torch.dtype) -> None:
    got = (result if isinstance(result, Tensor) else torch.as_tensor(result, device=want.device)).reshape(want.shape)
    tolerance = TOLERANCES[dtype][name != OURS] if want.is_floating_point() else 0
    if not (got.to(want.dtype) - want).abs().max() <= tolerance * (want.abs().max() + 1):
        raise RuntimeError(f"{name} gives a wrong result")


def measure(case: OpCase, device: str, name: str) -> list[Row]:
    problem = PROBLEMS[case.problem]
    inputs = problem.inputs(drawing(case.dtype, device), *case.shape)
    is_index = problem.op in ("argmax", "iamax")
    exact = partial(problem.formula, *(x.double() if x.is_floating_point() else x for x in inputs))
    outputs = (torch.zeros(exact().shape, dtype=torch.int64 if is_index else inputs[0].dtype, device=device),)
    if problem.op in ("axpy", "iamax"):
        outputs = inputs[1:] if problem.op == "axpy" else (*outputs, inputs[0].new_empty(()))
    peers = import_module(f"benchmarks.peers.reductions_{device}").peers_of(problem, inputs, outputs[0])
    sides = {OURS: bind(problem, inputs, outputs), **peers}
    for side, call in sides.items():
        want = exact() + int(side == "cuBLAS" and is_index)  # which counts from 1
        verify(side, call(), want, inputs[0].dtype)
    least_bytes = sum(x.nbytes for x in inputs + outputs) if problem.form != "halo" else 0
    return against_best(case, device, name, sides, least_bytes)


def compare(job: Job, ndtc: Path) -> list[Row]:
    os.environ["NDTC"] = str(ndtc)
    torch.manual_seed(0)
    return [row for case in job.cases for row in measure(case, job.problem, f"{case.problem} {case.label}")]
