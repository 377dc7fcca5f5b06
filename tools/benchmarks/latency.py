"""Times whole processes, from their start to their result, with empty caches and with full ones."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.paths import KERNELS, PEERS
from benchmarks.rows import Row
from benchmarks.timing import OURS, interleave, output_of, time_process

DOT = (KERNELS / "dot.py", "dot", "[1,2,3]", "[4,5,6]")
DOT_RESULT = "32.0"
NUMBA = (sys.executable, PEERS / "numba_script.py")


def caching_in(folder: str) -> dict[str, str]:
    return {**os.environ, "NDT_CACHE_DIR": f"{folder}/ndt", "NUMBA_CACHE_DIR": f"{folder}/numba"}


def time_cold(*command: str | Path, prints: str | None = None) -> float:
    with TemporaryDirectory() as folder:
        return time_process(*command, env=caching_in(folder), prints=prints)


def race(job: Job, ours: Callable[[], float], peer: str, theirs: Callable[[], float], rounds: int) -> list[Row]:
    # The first run of each reads its program from disk, and fills any cache that is kept.
    ours()
    theirs()
    seconds = interleave({OURS: ours, peer: theirs}, rounds)
    return [Row(job.name, seconds[OURS], peer, seconds[peer], job.target)]


def cached_run(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        warm = partial(time_process, env=caching_in(folder), prints=DOT_RESULT)
        return race(job, partial(warm, ndtc, "run", *DOT), "Numba, cached", partial(warm, *NUMBA), 7)


def first_build(job: Job, ndtc: Path) -> list[Row]:
    cold = partial(time_cold, prints=DOT_RESULT)
    return race(job, partial(cold, ndtc, "run", *DOT), "Numba, first result", partial(cold, *NUMBA), 5)


def cached_gpu_run(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        bare = f"{folder}/bare"
        output_of("nvcc", "-O3", "-arch=native", PEERS / "bare.cu", "-o", bare)
        warm = partial(time_process, env=caching_in(folder), prints=DOT_RESULT)
        ours = partial(warm, ndtc, "run", "--target", "cuda", *DOT)
        return race(job, ours, "a bare CUDA program", partial(warm, bare), 7)
