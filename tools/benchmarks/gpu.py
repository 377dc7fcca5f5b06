"""Times a kernel on the GPU against the fastest of its peers, and against the device's copy bandwidth."""

from functools import partial
from pathlib import Path

import cupy
import numpy as np

from benchmarks import problems
from benchmarks.checking import against_unchecked
from benchmarks.jobs import GPU_SIZE, Job
from benchmarks.module import bind
from benchmarks.peers.numba_gpu import peers_of
from benchmarks.rows import COPY, Row
from benchmarks.timing import OURS, Call, time_calls


def time_batch(call: Call, count: int) -> float:
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    call()  # keeps the device busy while Python queues the first timed launch
    start.record()
    for _ in range(count):
        call()
    stop.record()
    stop.synchronize()
    return cupy.cuda.get_elapsed_time(start, stop) / 1e3 / count


def on_device(problem: problems.Problem) -> list[np.generic | cupy.ndarray]:
    return [cupy.asarray(value) if isinstance(value, np.ndarray) else value for value in problem.arguments]


def compare(job: Job, ndtc: Path) -> list[Row]:
    problem = getattr(problems, job.problem)(job.size)
    arguments = on_device(problem)
    peers = peers_of(job.problem, arguments)
    sides = {OURS: bind(ndtc, "cuda", problem, arguments), **peers}
    problem.verify(sides, arguments, cupy.asnumpy)

    source = cupy.asarray(problems.normal(GPU_SIZE))
    destination = cupy.empty_like(source)
    if problem.least_bytes:
        sides[COPY] = partial(cupy.copyto, destination, source)
    seconds = time_calls(sides, time_batch)

    row = partial(Row, job.name, seconds[OURS], least_bytes=problem.least_bytes)
    rows = []
    if peers:
        best = min(peers, key=seconds.__getitem__)
        rows.append(row(best, seconds[best], job.target, at_memory_limit=job.at_memory_limit))
    if problem.least_bytes:
        rows.append(row(COPY, seconds[COPY] * problem.least_bytes / (2 * source.nbytes), job.share_of_copy))
    return rows


def cost_of_check(job: Job, ndtc: Path) -> list[Row]:
    return against_unchecked(job, ndtc, "cuda", time_batch, on_device, cupy.asnumpy)
