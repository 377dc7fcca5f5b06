"""Times the first use of an op, a product and a user's kernel on the GPU, with every cache empty."""

import json
import os
import statistics
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.latency import race, time_cold
from benchmarks.paths import KERNELS, PEERS
from benchmarks.release import RELEASE, build_release
from benchmarks.rows import Row
from benchmarks.timing import OURS, output_of, time_process

OPS = "sin", "hypot", "std", "prod"
PRODUCTS = "matmul bf16 2048", "matmul f32 2048", "matmul bf16 1", "attention bf16", "attention f32"

Seconds = dict[str, float]


def first_calls(library: str, jobs: tuple[str, ...], **settings: str) -> Seconds:
    """Makes each call once in a new process, for which ndt's, CuPy's and the driver's caches are empty."""
    with TemporaryDirectory() as folder:
        caches = {name: f"{folder}/{name}" for name in ("NDT_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")}
        env = {**os.environ, **caches, **settings}
        return json.loads(output_of(sys.executable, PEERS / "first_gpu_calls.py", library, *jobs, env=env))


def medians(sides: Mapping[str, Callable[[], Seconds]], rounds: int) -> dict[str, Seconds]:
    """The sides take turns. A median also leaves out the first run, which reads the compilers from disk."""
    runs = [{name: run() for name, run in sides.items()} for _ in range(rounds)]
    return {name: {job: statistics.median(run[name][job] for run in runs) for job in runs[0][name]} for name in sides}


def ops(job: Job, ndtc: Path) -> list[Row]:
    ours = partial(first_calls, "ndt", OPS, PYTHONPATH=str(ndtc.parent / "python"))
    seconds = medians({OURS: ours, "CuPy": partial(first_calls, "cupy", OPS)}, 3)
    rows = [Row(f"first {name}", seconds[OURS][name], "CuPy", seconds["CuPy"][name]) for name in OPS]
    ours_in_all, theirs_in_all = (sum(seconds[side].values()) for side in (OURS, "CuPy"))
    return [*rows, Row("those four together", ours_in_all, "CuPy", theirs_in_all, job.target)]


def products(job: Job, ndtc: Path) -> list[Row]:
    ours = partial(first_calls, "ndt", PRODUCTS, PYTHONPATH=str(ndtc.parent / "python"))
    seconds = medians({OURS: ours, RELEASE: partial(ours, PYTHONPATH=str(build_release() / "runtime/python"))}, 3)
    return [Row(f"first {name}", seconds[OURS][name], RELEASE, seconds[RELEASE][name], job.target) for name in PRODUCTS]


def kernel(job: Job, ndtc: Path) -> list[Row]:
    rows = []
    with TemporaryDirectory() as folder:
        nvcc = ("nvcc", "-O3", "-shared", "-Xcompiler", "-fPIC", PEERS / "empty.cu", "-o", f"{folder}/empty.so")
        for name in ("saxpy", "dot"):
            ours = partial(time_cold, ndtc, "build", "--target", "cuda", KERNELS / f"{name}.py")
            named = Job(f"{job.name}, {name}", job.runner, target=job.target)
            rows += race(named, ours, "nvcc, an empty kernel", partial(time_process, *nvcc), 5)
    return rows
