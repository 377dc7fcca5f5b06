"""Calls built kernels in a child process, which a sanitizer, a crash or an endless loop may end."""

import math
import os
import pickle
import signal
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from loaded import BF16_CODE, GpuMirror, KernelError, Module, ParamInfo

from .dtypes import BF16, BOOL, DType
from .inputs import Input, Window

PATIENCE = 30  # seconds for a call; only there to end a hang
GUARD = 0x55  # fills the gaps between an array's items
MARGIN = 64  # items before and after a packed array


@dataclass
class Call:
    name: str
    parameters: dict[str, object]
    given: Input


@dataclass
class Death:
    output: str


@dataclass
class Raised:
    message: str
    arrays: dict[str, list]


class Inspected(Module):
    """Keeps the GPU's copies of a call's arrays, so that they can be fetched after an error too."""

    mirror = GpuMirror()

    def convert(self, param: ParamInfo, arg: np.ndarray | float, mirror: GpuMirror) -> object:
        self.mirror = mirror
        return super().convert(param, arg, mirror)


def encode(dtype: DType, items: object) -> np.ndarray:
    if dtype is BF16:
        return np.asarray(np.array(items, "f4").view("u4") >> 16, "u2")
    return np.array(items, "?" if dtype is BOOL else f"{dtype.name[0]}{dtype.bits // 8}")


def decode(dtype: DType, array: np.ndarray) -> object:
    if dtype is BF16:
        return np.asarray(array.astype("u4") << 16, "u4").view("f4").tolist()
    return (array.view("u1") if dtype is BOOL else array).tolist()


def spread(dense: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """A view with these steps, into a block that has an item to spare at each end of each axis."""
    block = np.empty([length * abs(step) + 2 for length, step in zip(dense.shape, steps, strict=True)], dense.dtype)
    block.view("u1")[...] = GUARD
    view = block[tuple(slice(1, -1, step) if step > 0 else slice(-2, 0, step) for step in steps)]
    view[...] = dense
    return view


def pack(dense: np.ndarray, steps: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    """A view with its axes in this order in memory. Only the whole has a margin, so steps of 1 leave no gaps."""
    lengths = [dense.shape[axis] * abs(steps[axis]) for axis in order]
    block = np.empty(math.prod(lengths) + 2 * MARGIN, dense.dtype)
    block.view("u1")[...] = GUARD
    view = block[MARGIN:-MARGIN].reshape(lengths).transpose(np.argsort(order))
    view = view[tuple(slice(None, None, step) for step in steps)]
    view[...] = dense
    return view


def through(window: Window, owner: np.ndarray) -> np.ndarray:
    view = owner[(..., *window.parts)]
    view = view.T if window.is_transposed else view
    return np.broadcast_to(view, window.repeated_to) if window.repeated_to else view


def contents(call: Call, arrays: dict[str, np.ndarray]) -> dict[str, list] | str:
    found = {}
    for name, view in arrays.items():
        found[name] = decode(call.parameters[name].element, view)
        view.view(f"u{view.itemsize}")[...] = int.from_bytes(bytes([GUARD] * view.itemsize), "little")
        if (view.base.view("u1") != GUARD).any():
            return f"a write beside the items of {name}"
    return found


def perform(module: Inspected, call: Call) -> dict[str, object] | Raised | str:
    """The outcome in the oracle's form, or the program's error, or the text of any other fault."""
    given, arrays = call.given, {}
    for name, shape in given.shapes.items():
        dense, steps = encode(call.parameters[name].element, given.values[name]).reshape(shape), given.steps[name]
        arrays[name] = pack(dense, steps, given.orders[name]) if name in given.orders else spread(dense, steps)
    views = arrays | {name: through(window, arrays[window.owner]) for name, window in given.windows.items()}
    args = [
        views[name] if name in views else encode(kind, given.values[name]).item()
        for name, kind in call.parameters.items()
    ]
    try:
        result = module.call(call.name, *args)
    except KernelError as error:
        if ".py:" not in str(error):
            return str(error)
        module.mirror.copy_back()
        return found if type(found := contents(call, arrays)) is str else Raised(str(error), found)
    results = list(result) if type(result) is tuple else [result]
    function = module.functions[call.name]
    for n, param in enumerate(function.params[function.param_count : function.param_count + len(results)]):
        if param.dtype == BF16_CODE:
            results[n] = decode(BF16, np.array(results[n], "u2"))
    outcome = {"result": [int(item) if type(item) is bool else item for item in results]}
    return found if type(found := contents(call, arrays)) is str else outcome | found


def serve(library: Path, calls: list[Call], answers: Path, log: Path) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    module = Inspected(library)
    with answers.open("ab", buffering=0) as file:
        for call in calls:
            signal.alarm(PATIENCE)
            file.write(pickle.dumps(outcome := perform(module, call)))
            if type(outcome) is str:
                break  # CUDA's own errors leave the device unusable to this process


def perform_all(library: Path, calls: list[Call], folder: Path) -> list[dict[str, object] | Raised | str | Death]:
    outcomes, answers, log = [], folder / "answers", folder / "log"
    while len(outcomes) < len(calls):
        answers.write_bytes(b"")
        if not (child := os.fork()):
            try:
                serve(library, calls[len(outcomes) :], answers, log)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with answers.open("rb") as file:
            while file.peek(1):
                outcomes.append(pickle.load(file))
        if status:
            cause = signal.Signals(-status).name if status < 0 else f"status {status}"
            outcomes.append(Death(f"{log.read_text(errors='replace')}ended by {cause}"))
    return outcomes
