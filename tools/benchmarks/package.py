"""Times the Python package: a process's first result, small calls, and what the default checks of indices cost."""

import os
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

from benchmarks import problems
from benchmarks.jobs import Job
from benchmarks.latency import DOT_RESULT, caching_in
from benchmarks.paths import KERNELS
from benchmarks.rows import Row
from benchmarks.timing import OURS, interleave, time_calls, time_process

NUMPY_SCRIPT = "import numpy as np\nprint(np.dot(np.array([1.0, 2, 3]), np.array([4.0, 5, 6])))\n"
ARRAYS = "x, y = (ndt.asarray(v, dtype='f32') for v in ([1, 2, 3], [4, 5, 6]))\n"
SCRIPTS = {
    "an op": f"import ndt\n{ARRAYS}print(sum((x * y).to_python()))\n",
    "load": f"import ndt\n{ARRAYS}print(ndt.load({str(KERNELS / 'dot.py')!r}).dot(x, y))\n",
    "@kernel": f"import ndt\n{(KERNELS / 'dot.py').read_text()}\n{ARRAYS}print(dot(x, y))\n",
}


def import_ndt(ndtc: Path) -> ModuleType:
    sys.path.insert(0, str(ndtc.parent / "python"))
    return import_module("ndt")


def start(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        env = {**caching_in(folder), "PYTHONPATH": str(ndtc.parent / "python")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        sides = {}
        for index, (name, text) in enumerate({**SCRIPTS, "NumPy": NUMPY_SCRIPT}.items()):
            (path := Path(folder, f"script{index}.py")).write_text(text)
            sides[name] = partial(time_process, sys.executable, path, env=env, prints=DOT_RESULT)
            sides[name]()
        seconds = interleave(sides, 21)
    return [Row(f"start, {name}", seconds[name], "NumPy", seconds["NumPy"], job.target) for name in SCRIPTS]


def race(
    name: str,
    ours: str,
    peer: str,
    theirs: str,
    names: dict[str, object],
    target: float | None,
    wait: Callable[[], object],
) -> Row:
    def sample(timer: timeit.Timer, calls: int = 20_000) -> float:
        began = time.perf_counter()
        timer.timeit(calls)
        wait()
        return (time.perf_counter() - began) / calls

    sides = {side: partial(sample, timeit.Timer(text, globals=names)) for side, text in ((OURS, ours), (peer, theirs))}
    interleave(sides, 1)
    seconds = interleave(sides, 15)
    return Row(name, seconds[OURS], peer, seconds[peer], target)


def small_calls(job: Job, ndtc: Path) -> list[Row]:
    """The arrays a, b and c are ours, and x, y and z the peer's."""
    ndt, device = import_ndt(ndtc), job.problem
    values = np.random.default_rng(0).random((3, 8), np.float32)
    library = import_module("numpy" if device == "cpu" else "torch")
    theirs = [row.copy() if device == "cpu" else library.tensor(row, device=device) for row in values]
    ours = [ndt.asarray(row, device=device, copy=True) for row in values]
    names = dict(zip("abcxyz", ours + theirs, strict=True), add=ndt.add, their_add=library.add)
    names["saxpy"] = ndt.load(KERNELS / "saxpy.py").saxpy
    if not (ours[0] + ours[1]).to_python() == ndt.add(*theirs[:2]).to_python() == (values[0] + values[1]).tolist():
        raise RuntimeError("the sum is wrong")
    peer = "NumPy" if device == "cpu" else "PyTorch"
    if device == "cpu":
        names["numba_saxpy"] = import_module("numba").njit(_saxpy)
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # a virtual machine's cores can differ twofold
    given_output = job.target if device == "cpu" else 1.7  # the driver's launch is most of both sides' time
    cases = [
        ("a + b", "a + b", peer, "x + y", job.target),
        ("add, given output", "add(a, b, out=c)", peer, "their_add(x, y, out=z)", given_output),
        (f"add, {peer}'s", "add(x, y, out=z)", peer, "their_add(x, y, out=z)", None),
        (
            f"kernel, {peer}'s",
            "saxpy(0.0, x, y)",
            *(("Numba", "numba_saxpy(0.0, x, y)") if device == "cpu" else (peer, "y.add_(x, alpha=0.0)")),
            None,
        ),
    ]
    return [race(*case[:4], names, case[4], ndt.synchronize) for case in cases]


def _saxpy(a: float, x: np.ndarray, y: np.ndarray) -> None:
    for i in range(len(x)):
        y[i] += a * x[i]


def cost_of_bounds(job: Job, ndtc: Path) -> list[Row]:
    ndt, timing = import_ndt(ndtc), import_module("benchmarks.gpu" if job.name.endswith("GPU") else "benchmarks.cpu")
    rows = []
    for name, size in (
        ("stencil", job.size),
        ("dot", job.size),
        ("matvec", job.size),
        ("mandelbrot", 2**20),
        ("nbody", job.size // 512),
    ):
        problem = getattr(problems, name)(max(size, 2048))
        arguments = timing.on_device(problem) if hasattr(timing, "on_device") else problem.arguments
        sides = {
            side: partial(getattr(ndt.load(problem.source, check=check), problem.function), *arguments)
            for side, check in ((OURS, None), ("check=False", False))
        }
        problem.verify(sides, arguments, lambda x: x.get() if hasattr(x, "get") else x)
        seconds = time_calls(sides, timing.time_batch)
        rows.append(Row(f"bounds, {name}", seconds[OURS], "check=False", seconds["check=False"], job.target))
    return rows
