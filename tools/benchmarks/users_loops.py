"""Times plain loop nests, called from Python, against the same text in Numba, PyTorch, and each other."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.jobs import USERS, WORST_OF_A_FAMILY, Job
from benchmarks.loop_programs import COMPILED, FAMILIES, PROGRAMS, TRIPLE, Arguments
from benchmarks.package import import_ndt
from benchmarks.rows import Row
from benchmarks.timing import OURS, Call, interleave

UNCHECKED, NUMBA, MATMUL = "check=False", "Numba", "ndt.matmul"
ROUNDS, BATCH_SECONDS, TIMED_ONCE_SECONDS = 9, 0.01, 0.2


def locate(kernel: str) -> tuple[str, str]:
    file, function = kernel.split(".")
    return f"benchmarks.kernels.loops.{file}", function


class Trial:
    """Makes the sides of one program's race. Each has its own arguments, and is run once and checked as it is made."""

    def __init__(self, name: str, device: str, ndtc: Path, verifies: bool = True) -> None:
        os.environ["NDTC"] = str(ndtc)
        self.ndt = import_ndt(ndtc)
        self.name, self.program, self.device, self.verifies = name, PROGRAMS[name], device, verifies
        self.arguments = self.program.arguments(device)

    def placed(self, place: Callable[[np.ndarray], object]) -> Arguments:
        return tuple(place(x) if isinstance(x, np.ndarray) else x for x in self.arguments)

    def copy(self, x: np.ndarray) -> object:
        """On the GPU it is ndt's own, since a call with checks on data waits if another library shares an array."""
        if self.device == "cpu":
            return np.copy(x)
        move = partial(self.ndt.asarray, device=self.device, copy=True)
        return move(x) if x.flags.c_contiguous else move(x.T).T

    @cached_property
    def expected(self) -> np.ndarray:
        return self.program.formula(np, *self.placed(np.copy))

    def verify(self, side: str, got: np.ndarray) -> None:
        if not self.verifies:
            return
        tolerance = 1e-4 if got.dtype == np.float32 else 1e-9
        agrees = got.shape == self.expected.shape and np.isclose(got, self.expected, tolerance, 1e-9)
        if 1 - np.mean(agrees) > self.program.share_wrong:
            raise RuntimeError(f"{side}'s result for {self.name} differs from NumPy's")

    def bind(self, side: str, function: Callable[..., object]) -> Call:
        arguments = self.placed(self.copy)
        call = partial(function, *arguments)
        call()
        self.verify(side, np.asarray(self.ndt.asarray(arguments[0], device="cpu")))
        if not self.program.needs_fresh_input:
            return call
        start = self.copy(self.arguments[0])

        def afresh() -> None:
            arguments[0][...] = start
            call()

        afresh()
        return afresh

    def ours(self, side: str = OURS) -> Call:
        module, function = locate(self.program.kernel)
        kernel = getattr(import_module(module), function)
        return self.bind(side, kernel.with_options(check=False) if side == UNCHECKED else kernel)

    def numba(self) -> Call:
        from benchmarks.peers.numba_twins import twin

        return self.bind(NUMBA, twin(*locate(self.program.in_numba or self.program.kernel)))

    def matmul(self) -> Call:
        return self.bind(MATMUL, lambda c, a, b: self.ndt.matmul(a, b, out=c))

    def torch(self) -> Call:
        import torch

        warnings.filterwarnings("ignore", "Sparse CSR")
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        formula = self.program.formula
        if self.program.gpu_peer == COMPILED:
            formula = torch.compile(formula, dynamic=False)
        call = partial(formula, torch, *self.placed(partial(torch.tensor, device=self.device)))
        self.verify(self.program.gpu_peer, call().cpu().numpy())
        return call

    def race(self, sides: Mapping[str, Call]) -> dict[str, float]:
        """A very slow side is timed once, and stays out of the rounds."""
        time_batch = import_module("benchmarks.gpu" if self.device == "cuda" else "benchmarks.cpu").time_batch
        first = {side: time_batch(call, 1) for side, call in sides.items()}
        samplers = {
            side: partial(time_batch, sides[side], max(1, round(BATCH_SECONDS / seconds)))
            for side, seconds in first.items()
            if seconds < TIMED_ONCE_SECONDS
        }
        seconds = first | interleave(samplers, ROUNDS)
        self.ndt.synchronize()
        return seconds

    def against(self, peer: str, theirs: Call, job: Job) -> Row:
        seconds = self.race({OURS: self.ours(), peer: theirs})
        return Row(job.name.removeprefix(USERS), seconds[OURS], peer, seconds[peer], job.target)

    def listed(self, peers: Mapping[str, Call]) -> list[Row]:
        """Against itself unchecked, and then against its peer if it has one."""
        seconds = self.race({OURS: self.ours(), UNCHECKED: self.ours(UNCHECKED), **peers})
        return [Row(self.name, seconds[OURS], side, seconds[side]) for side in (UNCHECKED, *peers)]


def each_of_family(job: Job, ndtc: Path, peer: str, make: Callable[[Trial], Call]) -> dict[str, Row]:
    trials = (Trial(name, "cpu", ndtc) for name in FAMILIES[job.problem])
    return {trial.name: trial.against(peer, make(trial), job) for trial in trials}


def worst_of(rows: Mapping[str, Row], target: float | None) -> Row:
    name, row = min(rows.items(), key=lambda item: item[1].ratio)
    return Row(f"{row.job}, worst: {name}", row.seconds, row.peer, row.peer_seconds, target)


def family(job: Job, ndtc: Path) -> list[Row]:
    rows = each_of_family(job, ndtc, NUMBA, Trial.numba)
    ours = geometric_mean(row.seconds for row in rows.values())
    theirs = geometric_mean(row.peer_seconds for row in rows.values())
    mean = Row(f"{job.problem}, mean of {len(rows)}", ours, NUMBA, theirs, job.target)
    return [mean, worst_of(rows, WORST_OF_A_FAMILY)]


def against_matmul(job: Job, ndtc: Path) -> list[Row]:
    return [worst_of(each_of_family(job, ndtc, MATMUL, Trial.matmul), job.target)]


def against_numba(job: Job, ndtc: Path) -> list[Row]:
    trial = Trial(job.problem, "cpu", ndtc)
    return [trial.against(NUMBA, trial.numba(), job)]


def against_baseline(job: Job, ndtc: Path) -> list[Row]:
    return [Trial(job.problem, "cuda", ndtc).against(job.baseline, Trial(job.baseline, "cuda", ndtc).ours(), job)]


def against_torch(job: Job, ndtc: Path) -> list[Row]:
    trial = Trial(job.problem, "cuda", ndtc)
    return [trial.against(trial.program.gpu_peer, trial.torch(), job)]


def against_unchecked(job: Job, ndtc: Path) -> list[Row]:
    trial = Trial(job.problem, "cuda", ndtc)
    return [trial.against(UNCHECKED, trial.ours(UNCHECKED), job)]


def list_on_cpu(job: Job, ndtc: Path) -> list[Row]:
    trial = Trial(job.problem, "cpu", ndtc)
    return trial.listed({MATMUL: trial.matmul()} if job.problem in TRIPLE else {NUMBA: trial.numba()})


def prepare_for_gpu(job: Job, ndtc: Path) -> list[Row]:
    """Fills the caches and checks our results, so that `list_on_gpu` has only to time."""
    trial = Trial(job.problem, "cuda", ndtc)
    for side in (OURS, UNCHECKED):
        trial.ours(side)
    if trial.program.gpu_peer == COMPILED:
        trial.torch()
    return []


def list_on_gpu(job: Job, ndtc: Path) -> list[Row]:
    trial = Trial(job.problem, "cuda", ndtc, verifies=False)
    return trial.listed({trial.program.gpu_peer: trial.torch()} if trial.program.gpu_peer else {})
