"""Times an add of 8 elements from C."""

import os
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.jobs import Job
from benchmarks.machine import c_compiler
from benchmarks.paths import PEERS, ROOT
from benchmarks.rows import Row
from benchmarks.timing import OURS, interleave, output_of

CALLS = 200_000


def build(compiler: tuple[str, ...], ndtc: Path, folder: str) -> str:
    libraries = (ndtc.parent / "transpiler/libndtc.so.0", ndtc.parent / "runtime/libndt.so.0")
    links = [word for path in libraries for word in ("-Xlinker", path, "-Xlinker", f"-rpath={path.parent}")]
    includes = (f"-I{ROOT}/runtime/include", f"-I{ROOT}/transpiler/include")
    output_of(*compiler, "-O2", *includes, PEERS / "small_calls.c", *links, "-o", f"{folder}/small_calls")
    return f"{folder}/small_calls"


def on_cpu(job: Job, ndtc: Path) -> list[Row]:
    # Both sides on one core, since a virtual machine's cores can differ twofold. No other job shares this process.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    a, b, out = np.ones((3, 8), np.float32)
    rows = []
    with TemporaryDirectory() as folder:
        program = build((c_compiler(),), ndtc, folder)
        for mode, statement in (("given", "add(a, b, out)"), ("new", "add(a, b)")):
            numpy = timeit.Timer(statement, globals={"add": np.add, "a": a, "b": b, "out": out})
            sides = {
                OURS: lambda mode=mode: float(output_of(program, mode)),
                "NumPy": lambda numpy=numpy: numpy.timeit(CALLS) / CALLS,
            }
            seconds = interleave(sides, 9)
            rows.append(Row(f"add 8, {mode} output", seconds[OURS], "NumPy", seconds["NumPy"], job.target))
    return rows


def on_gpu(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        program = build(("nvcc", "-arch=native", "-x", "cu"), ndtc, folder)
        ours, bare = map(float, output_of(program, "given").split())
    return [Row("add 8, given output", ours, "a bare launch", bare, job.target)]
