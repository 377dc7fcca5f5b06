"""One NumPy program under `ndt.kernel` and under its peers: each is compiled, checked against NumPy, and timed."""

import inspect
import os
import signal
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import compress
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np

from benchmarks.package import import_ndt
from benchmarks.paths import ROOT
from benchmarks.timing import OURS, interleave

NUMPY, NUMBA, CUPY, TORCH, LOOPS = "NumPy", "Numba", "CuPy", "torch.compile", "prange loops"
PEERS = {"cpu": {"numpy": NUMPY, "numba": NUMBA}, "cuda": {"cupy": CUPY, "torch": TORCH}}
WITH_LOOPS = "jacobi_plate", "attention_weights"
ROUNDS, SAMPLE_SECONDS, TIMED_ONCE_SECONDS = 5, 0.02, 0.5
SETTLE_SECONDS = 0.1  # for the threads of the last side to stop spinning
SHARE_WRONG = 1e-3


class Impatient(BaseException):
    """It is no Exception, so that a compiler's own handlers let it through."""


@dataclass
class Result:
    first_build: float = 0
    seconds: dict[str, float] = field(default_factory=dict)  # by side
    dropped: dict[str, str] = field(default_factory=dict)  # why each peer that has no time does not


def import_fields(ndtc: Path) -> ModuleType:
    import_ndt(ndtc)
    sys.path.insert(0, str(ROOT / "tests/numpy"))
    return import_module("fields")


@dataclass
class Side:
    """A function with its own arguments. They are put back before each call, outside the time that is measured."""

    function: Callable[..., object]
    given: tuple[object, ...]
    changed: list[int]  # the positions of the arguments that the program writes
    place: Callable[[np.ndarray], object]
    fetch: Callable[[object], np.ndarray]
    wait: Callable[[], object]

    def __post_init__(self) -> None:
        self.arguments = tuple(self.place(x) if isinstance(x, np.ndarray) else x for x in self.given)
        self.originals = {k: self.place(self.given[k]) for k in self.changed}

    def run(self) -> tuple[object, float]:
        for k, original in self.originals.items():
            self.arguments[k][...] = original
        self.wait()
        start = time.perf_counter()
        result = self.function(*self.arguments)
        self.wait()
        return result, time.perf_counter() - start

    def sample(self, settle_seconds: float) -> float:
        time.sleep(settle_seconds)
        seconds, deadline = [], time.perf_counter() + SAMPLE_SECONDS
        while not seconds or time.perf_counter() < deadline:
            seconds.append(self.run()[1])
        return statistics.median(seconds)


class Trial:
    def __init__(self, name: str, device: str, ndtc: Path) -> None:
        self.fields, self.ndt = import_fields(ndtc), import_module("ndt")
        self.program, self.device = self.fields.PROGRAMS[name], device
        self.module = inspect.getmodule(self.program.function)
        self.given, self.after = self.program.arguments(device), self.program.arguments(device)
        self.expected = self.program.function(*self.after)
        self.changed = [k for k, x in enumerate(self.given) if not np.array_equal(x, self.after[k])]
        self.sides: dict[str, Side] = {}
        self.last_seconds: dict[str, float] = {}
        self.result = Result()

    def on_host(self, function: Callable[..., object]) -> Side:
        return Side(function, self.given, self.changed, np.copy, np.asarray, lambda: None)

    def compiled(self, kernel: Callable[..., object]) -> Side:
        """On the GPU the arrays are ndt's own, since a call with checks waits if another library shares one."""
        ndt, kernel = self.ndt, kernel.with_options(target=self.device)
        if self.device == "cpu":
            return self.on_host(kernel)
        place = partial(ndt.asarray, device=self.device, copy=True)
        return Side(kernel, self.given, self.changed, place, lambda x: np.asarray(x.to("cpu")), ndt.synchronize)

    def loops(self) -> Side:
        return self.compiled(getattr(import_module("benchmarks.kernels.sliceless"), self.program.name))

    def numpy(self) -> Side:
        return self.on_host(self.program.function)

    def numba(self) -> Side:
        from benchmarks.peers.numba_twins import twins_of

        return self.on_host(twins_of(self.module, has_array_code=True)[self.program.name])

    def with_globals(self, **changes: object) -> Callable[..., object]:
        """The program, in a copy of its module with these names changed."""
        names = {**vars(self.module), "prange": range, **changes}
        for name, value in vars(self.module).items():
            if inspect.isfunction(value) and value.__module__ == self.module.__name__:
                names[name] = FunctionType(value.__code__, names, argdefs=value.__defaults__)
        return names[self.program.name]

    def cupy(self) -> Side:
        import cupy

        tables = {name: cupy.asarray(x) for name, x in vars(self.module).items() if isinstance(x, np.ndarray)}
        function = self.with_globals(np=cupy, **tables)
        return Side(function, self.given, self.changed, cupy.array, cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize)

    def torch(self) -> Side:
        """PyTorch's own NumPy records the program as one graph, so one that branches on its data is left out.

        Dynamo's tracing of NumPy cannot make arrays on a GPU.
        """
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # Other programs are using the other cores.
        import torch
        import torch._numpy as tnp
        from torch.fx.experimental.proxy_tensor import make_fx
        from torch.utils._pytree import tree_map

        torch.backends.cuda.matmul.allow_tf32 = False
        are_arrays = [isinstance(x, np.ndarray) for x in self.given]
        with torch.device(self.device):
            tables = {name: tnp.array(x) for name, x in vars(self.module).items() if isinstance(x, np.ndarray)}
            program = self.with_globals(np=tnp, **tables)

            def on_tensors(*tensors: object) -> object:
                rest = map(tnp.asarray, tensors)
                result = program(*(next(rest) if isinstance(x, np.ndarray) else x for x in self.given))
                return tree_map(lambda x: getattr(x, "tensor", x), result)

            graph = make_fx(on_tensors)(*map(torch.tensor, compress(self.given, are_arrays)))
        compiled = torch.compile(graph, fullgraph=True, dynamic=False)

        def function(*arguments: object) -> object:
            return compiled(*compress(arguments, are_arrays))

        place, wait = partial(torch.tensor, device=self.device), getattr(torch, self.device).synchronize
        return Side(function, self.given, self.changed, place, lambda x: x.cpu().numpy(), wait)

    def enter(self, name: str, side: Side) -> float:
        """Checks a side's first call, and gives how much longer that took than the second."""
        result, first = side.run()
        got = result, tuple(side.arguments[k] for k in self.changed)
        want = self.expected, tuple(self.after[k] for k in self.changed)
        self.fields.registry.assert_same(got, want, side.fetch, f"{name}'s outcome", SHARE_WRONG)
        self.sides[name], self.last_seconds[name] = side, side.run()[1]
        return first - self.last_seconds[name]

    def prepare(self, skipped: list[str], patience: int) -> None:
        """A fault of ours is a failure. A peer that fails, is wrong or takes too long is only left out."""

        def give_up(*_: object) -> None:
            raise Impatient(f"not ready in {patience} s")

        self.result.first_build = self.enter(OURS, self.compiled(self.ndt.kernel(self.program.function)))
        if self.program.name in WITH_LOOPS:
            self.enter(LOOPS, self.loops())
        signal.signal(signal.SIGALRM, give_up)
        warnings.simplefilter("ignore")
        for method, peer in PEERS[self.device].items():
            if method in skipped:
                continue
            try:
                signal.setitimer(signal.ITIMER_REAL, patience, 1)
                self.enter(peer, getattr(self, method)())
            except (Exception, Impatient) as error:
                signal.setitimer(signal.ITIMER_REAL, 0)
                self.result.dropped[peer] = f"{type(error).__name__}: {error}".splitlines()[0][:120]
            signal.setitimer(signal.ITIMER_REAL, 0)

    def race(self) -> Result:
        """A very slow side is timed once, and stays out of the rounds."""
        settle_seconds = SETTLE_SECONDS if self.device == "cpu" else 0
        samplers = {name: partial(side.sample, settle_seconds) for name, side in self.sides.items()}
        slow = {name: samplers.pop(name)() for name in self.sides if self.last_seconds[name] > TIMED_ONCE_SECONDS}
        self.result.seconds = slow | interleave(samplers, ROUNDS)
        return self.result
