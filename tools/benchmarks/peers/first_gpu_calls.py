"""Prints, as JSON, how long the first call of each job takes in this process: first_gpu_calls.py ndt|cupy JOB...

The caller empties the caches. The arrays are on the GPU before any clock starts, and each result is checked afterwards.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module

import numpy as np

library, *jobs = sys.argv[1:]
xp = import_module(library)
wait = xp.synchronize if library == "ndt" else xp.cuda.Device().synchronize
random = np.random.default_rng(0)

Problem = tuple[Callable[[], object], np.ndarray, float]  # the call, its right result, and a tolerance


def to_gpu(values: np.ndarray, dtype: str = "f32") -> object:
    """Converts on the CPU, so that no code for the GPU is built."""
    return xp.asarray(values).astype(dtype).to("cuda") if library == "ndt" else xp.asarray(values)


def to_numpy(result: object) -> np.ndarray:
    return np.asarray(result.to("cpu").astype("f32")) if library == "ndt" else result.get()


def uniform(*shape: int) -> np.ndarray:
    return random.uniform(-1, 1, shape).astype(np.float32)


def op(name: str) -> Problem:
    values = 1 + uniform(1024, 1024) / 1024
    x, exact = to_gpu(values), values.astype(np.float64)
    if name == "hypot":
        return lambda: xp.hypot(x, x.T), np.hypot(exact, exact.T), 1e-5
    return lambda: getattr(xp, name)(x), getattr(np, name)(exact), 1e-2 if name == "prod" else 1e-4


def matmul(dtype: str, rows: str) -> Problem:
    left, right = uniform(int(rows), 2048), uniform(2048, 2048)
    a, b = to_gpu(left, dtype), to_gpu(right, dtype)
    return lambda: xp.matmul(a, b), left @ right, 1e-2


def attention(dtype: str) -> Problem:
    q, k, v = uniform(3, 2, 4, 512, 64)
    weights = np.exp(q @ k.swapaxes(-1, -2) / 8)
    arrays = [to_gpu(each, dtype) for each in (q, k, v)]
    return lambda: xp.attention(*arrays), weights / weights.sum(-1, keepdims=True) @ v, 2e-2


def prepare(job: str) -> Problem:
    name, *details = job.split()
    return {"matmul": matmul, "attention": attention}[name](*details) if details else op(name)


seconds = {}
for job in jobs:
    call, expected, tolerance = prepare(job)
    wait()
    start = time.perf_counter()
    result = call()
    wait()
    seconds[job] = time.perf_counter() - start
    error = np.linalg.norm(to_numpy(result) - expected) / np.linalg.norm(expected)
    assert error < tolerance, f"{job} is off by {error}"
print(json.dumps(seconds))
