"""Builds a file of programs and calls them, in a process that a sanitizer, a crash or an endless loop may end.

It reads a Request from the file that its argument names, and adds each answer to the file `answers` beside that.
"""

import ctypes
import os
import pickle
import runpy
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .inputs import Input

BUILD_PATIENCE, CALL_PATIENCE = 900, 120  # seconds; only there to end a hang
NO_GPU = "no CUDA GPU"


@dataclass
class Request:
    source: Path
    is_annotated: bool  # If so the file is loaded as a whole, and otherwise Python runs it.
    options: dict[str, object]
    calls: list[tuple[str, Input]]


@dataclass
class Outcome:
    error: str | None = None  # the name of an exception
    message: str = ""
    results: tuple = ()
    blocks: dict[str, np.ndarray] | None = None


def leaks(call: Callable[[], object]) -> bool:
    """Under AddressSanitizer, whether each of several more calls leaves more memory allocated."""
    allocated = getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes", None)
    if not allocated:
        return False
    allocated.restype = ctypes.c_size_t
    for _ in range(12):
        before = allocated()
        call()
        if allocated() <= before:
            return False
    return True


def perform(kernel: Callable, given: Input, device: str) -> Outcome:
    import ndt

    def fetched(value: object) -> object:
        return value if np.isscalar(value) else np.array(ndt.asarray(value).to("cpu"))

    blocks = given.copies()
    try:
        if device == "cuda":
            blocks = {name: ndt.asarray(block).to(device) for name, block in blocks.items()}
        result = kernel(*given.arguments(blocks, (ndt if device == "cuda" else np).permute_dims).values())
        if device == "cuda":
            ndt.synchronize()
        results = () if result is None else result if isinstance(result, tuple) else (result,)
        return Outcome(None, "", tuple(map(fetched, results)), {name: fetched(each) for name, each in blocks.items()})
    except Exception as error:
        return Outcome(type(error).__name__, str(error))


def serve(request: Request, answer: Callable[[Outcome], object]) -> None:
    """The first answer is that of the build."""
    import ndt

    signal.alarm(BUILD_PATIENCE)
    device = "cuda" if request.options["target"] == "cuda" and ndt.has_gpu() else "cpu"
    try:
        if request.is_annotated:
            module = ndt.load(request.source, **request.options)
            kernels = {name: getattr(module, name) for name, _ in request.calls}
        else:
            names = runpy.run_path(str(request.source))
            kernels = {name: names[name].with_options(**request.options) for name, _ in request.calls}
    except Exception as error:
        answer(Outcome(type(error).__name__, str(error)))
        return
    # The first call builds the module, if loading has not.
    first = perform(kernels[request.calls[0][0]], request.calls[0][1], device)
    answer(first if first.error == "CompileError" or NO_GPU in first.message else Outcome())
    for name, given in request.calls if first.error != "CompileError" else []:
        signal.alarm(CALL_PATIENCE)
        outcome = perform(kernels[name], given, device)
        is_leaking = device == "cpu" and leaks(lambda: perform(kernels[name], given, device))  # noqa: B023
        answer(Outcome("a leak", "each call leaves more memory allocated") if is_leaking else outcome)
        if device == "cuda" and outcome.error == "RuntimeError":
            break  # CUDA's own errors leave the device unusable to this process.


def main() -> None:
    os.environ.pop("LD_PRELOAD", None)  # The C compiler needs no sanitizer.
    path = Path(sys.argv[1])
    with path.with_name("answers").open("wb", buffering=0) as file:
        serve(pickle.loads(path.read_bytes()), lambda outcome: file.write(pickle.dumps(outcome)))
