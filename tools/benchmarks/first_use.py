"""Times the CPU's built-in ops with an empty cache, when they run on the prebuilt loops."""

import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cpu import time_batch
from benchmarks.jobs import Job
from benchmarks.package import import_ndt
from benchmarks.paths import PEERS
from benchmarks.rows import Row
from benchmarks.timing import OURS, output_of, time_calls

ROUNDS = 9
CALLS = {
    "a + b.T": lambda _, a, b: a + b.T,
    "exp": lambda xp, a, _: xp.exp(a),
    "sum": lambda xp, a, _: xp.sum(a),
    "argmax axis 0": lambda xp, a, _: xp.argmax(a, axis=0),
    "matmul": lambda _, a, b: a @ b,
}


def train(library: str, ndtc: Path) -> dict[str, float]:
    """The C compiler is a script that leaves a mark, so a run that starts one fails."""
    with TemporaryDirectory() as folder:
        (compiler := Path(folder, "cc")).write_text('#!/bin/sh\n: > "$0.ran"\nexit 1\n')
        compiler.chmod(0o755)
        env = {**os.environ, "NDT_CACHE_DIR": f"{folder}/cache", "CC": str(compiler)}
        env["PYTHONPATH"] = str(ndtc.parent / "python")
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        began = time.perf_counter()
        loss, accuracy, training = map(float, output_of(sys.executable, PEERS / "network.py", library, env=env).split())
        process = time.perf_counter() - began
        if Path(folder, "cc.ran").exists():
            raise RuntimeError("a compiler ran")
    return {"loss": loss, "accuracy": accuracy, "whole script": process, "training alone": training}


def network(job: Job, ndtc: Path) -> list[Row]:
    runs = [(train("ndt", ndtc), train("numpy", ndtc)) for _ in range(ROUNDS)]
    ours, theirs = (
        {key: statistics.median(run[key] for run in side) for key in side[0]} for side in zip(*runs, strict=True)
    )
    if abs(ours["accuracy"] - theirs["accuracy"]) > 0.05:
        raise RuntimeError(f"the accuracy is {ours['accuracy']}, and NumPy's is {theirs['accuracy']}")
    return [
        Row(f"first network, {part}", ours[part], "NumPy", theirs[part], job.target)
        for part in ("whole script", "training alone")
    ]


def prebuilt(job: Job, ndtc: Path) -> list[Row]:
    """What a program gets until its loops are tuned, or for good where there is no compiler."""
    os.environ["NDT_TUNE"] = "never"
    ndt, rows = import_ndt(ndtc), []
    for name, call in CALLS.items():
        for side in 64, 1024:
            theirs = np.random.default_rng(0).random((2, side, side), np.float32)
            ours = [ndt.asarray(each, copy=True) for each in theirs]
            sides = {OURS: partial(call, ndt, *ours), "NumPy": partial(call, np, *theirs)}
            np.testing.assert_allclose(np.asarray(sides[OURS]()), sides["NumPy"](), rtol=1e-4)
            seconds = time_calls(sides, time_batch, 9)
            rows.append(Row(f"prebuilt {name}, {side} x {side}", seconds[OURS], "NumPy", seconds["NumPy"], job.target))
    return rows
