"""Times matmul, convolution and attention, called through libndt, against the vendors' libraries."""

import os
from ctypes import byref
from functools import partial
from importlib import import_module
from pathlib import Path

import torch

from benchmarks.jobs import Job, OpCase
from benchmarks.op_problems import drawing
from benchmarks.ops import runtime, wrap
from benchmarks.product_problems import PROBLEMS, Product
from benchmarks.rows import ROOFLINE, Row
from benchmarks.timing import OURS, Call, time_calls

OPENBLAS_SPIN = 0.15  # seconds that its threads go on for after a call
TOLERANCES = {
    "bf16": 5e-3,
    "f16": 1e-3,
    "f32": 1e-5,
    "f64": 1e-13,
    "tf32": 1e-3,
}  # of the error's norm, to the result's


def bind(problem: Product) -> Call:
    *arrays, out = (x if x is None else wrap(x) for x in (*problem.arrays, problem.out))
    entry = getattr(runtime.library(), f"ndt_{problem.function}")
    function = partial(entry, *(x and x.handle for x in arrays), byref(problem.options), byref(out.handle), None)

    def call() -> object:
        runtime.check(function())
        return arrays and out and problem.out

    return call


def least_seconds(dtype: str, operations: int, size: int) -> float:
    """By the GPU's highest clocks, with Hopper's operations in a cycle."""
    gpu = import_module("cupy").cuda.Device().attributes
    pace = gpu["MultiProcessorCount"] * gpu["ClockRate"] * 1e3 * (4096 if dtype == "bf16" else 256)
    return max(operations / pace, size / (gpu["MemoryClockRate"] * 2e3 * gpu["GlobalMemoryBusWidth"] / 8))


def measure(case: OpCase, device: str) -> list[Row]:
    torch.backends.cuda.matmul.allow_tf32 = False
    problem = PROBLEMS[case.problem](drawing(case.dtype, device), *case.shape)
    sides, want = {OURS: bind(problem), **problem.peers}, problem.exact()
    for name, call in sides.items():
        problem.out.fill_(torch.nan)
        error = torch.as_tensor(call())[: len(want)].double() - want
        if not error.norm() <= TOLERANCES.get(case.problem, TOLERANCES[case.dtype]) * want.norm():
            raise RuntimeError(f"{name} gives a wrong result: its error is {error.norm() / want.norm():.1e}")
    least_bytes = sum(x.nbytes for x in (*problem.arrays, problem.out) if x is not None)
    timer = import_module("benchmarks.gpu" if device == "cuda" else "benchmarks.cpu").time_batch
    if device == "cuda":
        seconds = time_calls(sides, timer, 15, 0.005)
    else:
        seconds = time_calls(sides, partial(timer, settle_seconds=OPENBLAS_SPIN), 9, 0.15)
    (peer,) = problem.peers
    row = partial(
        Row, f"{case.problem} {case.label}", seconds[OURS], least_bytes=least_bytes, operations=problem.operations
    )
    roofs = (
        [row(ROOFLINE, least_seconds(case.dtype, problem.operations, least_bytes))] if case.problem == "sweep" else []
    )
    return [row(peer, seconds[peer], case.target), *roofs]


def compare(job: Job, ndtc: Path) -> list[Row]:
    os.environ["NDTC"] = str(ndtc)
    torch.manual_seed(0)
    return [row for case in job.cases for row in measure(case, job.problem)]
