"""Times a kernel with its run-time checks against the same kernel without, on either device."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import problems
from benchmarks.jobs import Job
from benchmarks.module import bind
from benchmarks.rows import Row
from benchmarks.timing import OURS, BatchTimer, time_calls

UNCHECKED = "--no-check"


def against_unchecked(
    job: Job,
    ndtc: Path,
    target: str,
    time_batch: BatchTimer,
    place: Callable = lambda problem: problem.arguments,
    to_host: Callable = np.asarray,
) -> list[Row]:
    problem = getattr(problems, job.problem)(job.size)
    arguments = place(problem)
    build = partial(bind, ndtc, target, problem, arguments)
    sides = {OURS: build(), UNCHECKED: build("--no-check")}
    problem.verify(sides, arguments, to_host)
    seconds = time_calls(sides, time_batch)
    return [Row(job.name, seconds[OURS], UNCHECKED, seconds[UNCHECKED], job.target, problem.least_bytes)]
