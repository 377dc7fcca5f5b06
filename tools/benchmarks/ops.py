"""Times an element-wise op, called through libndt, against the fastest of its peers. All are given their outputs."""

import os
import sys
from ctypes import c_void_p
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.jobs import Job, OpCase
from benchmarks.op_problems import DTYPES, PROBLEMS, OpProblem, drawing
from benchmarks.paths import KERNELS, ROOT
from benchmarks.rows import COPY, Row
from benchmarks.timing import OURS, Call, time_calls

sys.path.append(str(ROOT / "tests/support"))
runtime = import_module("runtime")


def wrap(x: Tensor) -> object:
    dtype = next(name for name, each in DTYPES.items() if each == x.dtype)
    return runtime.wrap_address(x, x.data_ptr(), dtype, x.device.type, x.shape, x.stride())


def bind(problem: OpProblem, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Call:
    device = outputs[0].device.type
    arrays = [wrap(x) for x in inputs + outputs]
    op = runtime.Op(problem.op, runtime.load_file(KERNELS / "chain.py", device) if problem.op == "chain" else None)
    given = runtime.operands([*arrays[: len(inputs)], *problem.numbers])
    handles = (c_void_p * len(outputs))(*(array.handle for array in arrays[len(inputs) :]))
    function = partial(runtime.library().ndt_op_call, op.handle, given, len(given), handles, len(handles), None)

    def call() -> object:
        runtime.check(function())
        return arrays

    return call


def verify(sides: dict[str, Call], problem: OpProblem, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> None:
    is_float = inputs[0].is_floating_point()
    expected = [x.to(outputs[0].dtype) for x in problem.formula(*(x.double() if is_float else x for x in inputs))]
    tolerance = 8 * torch.finfo(inputs[0].dtype).eps if is_float else 0
    for name, call in sides.items():
        for out in outputs:
            out.fill_(77)
        call()
        for out, want in zip(outputs, expected, strict=True):
            if not (torch.allclose(out, want, tolerance, tolerance) if is_float else torch.equal(out, want)):
                raise RuntimeError(f"{name} gives a wrong result")


def measure(case: OpCase, device: str, name: str) -> list[Row]:
    problem = PROBLEMS[case.problem]
    inputs = problem.inputs(drawing(case.dtype, device), *case.shape)
    outputs = tuple(torch.empty(inputs[0].shape, dtype=inputs[0].dtype, device=device) for _ in range(case.outputs))
    peers = import_module(f"benchmarks.peers.ops_{device}").peers_of(problem, inputs, outputs)
    peers["PyTorch"] = partial(problem.eager, *inputs, *outputs)
    sides = {OURS: bind(problem, inputs, outputs), **peers}
    verify(sides, problem, inputs, outputs)
    return against_best(case, device, name, sides, sum(x.nbytes for x in inputs + outputs))


def against_best(case: OpCase, device: str, name: str, sides: dict[str, Call], least_bytes: int) -> list[Row]:
    peers = [side for side in sides if side != OURS]
    if device == "cuda" and least_bytes:
        source = torch.randint(256, (least_bytes // 2,), dtype=torch.uint8, device=device)
        sides[COPY] = partial(torch.empty_like(source).copy_, source)
    timer = import_module("benchmarks.gpu" if device == "cuda" else "benchmarks.cpu").time_batch
    seconds = time_calls(sides, timer, *((15, 0.005) if device == "cuda" else (9, 0.02)))
    best = min(peers, key=seconds.__getitem__)
    row = partial(Row, name, seconds[OURS], least_bytes=least_bytes)
    rows = [row(best, seconds[best], case.target, at_memory_limit=case.target == 1)]
    return [*rows, row(COPY, seconds[COPY], case.share_of_copy)] if COPY in sides else rows


def compare(job: Job, ndtc: Path) -> list[Row]:
    os.environ["NDTC"] = str(ndtc)
    torch.manual_seed(0)
    return [row for case in job.cases for row in measure(case, job.problem, f"{case.problem} {case.label}")]
