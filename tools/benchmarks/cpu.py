"""Times a kernel on the CPU against the fastest of its peers."""

import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import problems
from benchmarks.checking import against_unchecked
from benchmarks.jobs import Job
from benchmarks.module import bind
from benchmarks.peers import numba_cpu
from benchmarks.rows import Row
from benchmarks.timing import OURS, Call, time_calls

SETTLE_SECONDS = 0.03


def time_batch(call: Call, count: int, settle_seconds: float = SETTLE_SECONDS) -> float:
    # The last side's threads spin for a while before they sleep, and this side's must wake.
    time.sleep(settle_seconds)
    call()
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def peers_of(name: str, problem: problems.Problem) -> dict[str, Call]:
    peers: dict[str, Call] = {"Numba": partial(getattr(numba_cpu, name), *problem.arguments)}
    if name in ("exp", "log", "tanh"):
        x, out = problem.arguments
        peers["NumPy"] = partial(getattr(np, name), x, out=out)
        if find_spec("torch"):
            torch = import_module("torch")
            peers["PyTorch"] = partial(getattr(torch, name), torch.from_numpy(x), out=torch.from_numpy(out))
    return peers


def compare(job: Job, ndtc: Path) -> list[Row]:
    problem = getattr(problems, job.problem)(job.size)
    peers = peers_of(job.problem, problem)
    sides = {OURS: bind(ndtc, "cpu", problem, problem.arguments), **peers}
    problem.verify(sides, problem.arguments)
    seconds = time_calls(sides, time_batch)
    best = min(peers, key=seconds.__getitem__)
    return [Row(job.name, seconds[OURS], best, seconds[best], job.target, problem.least_bytes, job.at_memory_limit)]


def cost_of_check(job: Job, ndtc: Path) -> list[Row]:
    return against_unchecked(job, ndtc, "cpu", time_batch)
