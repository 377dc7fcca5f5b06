"""Calls built kernels in a child process, which a sanitizer, a crash or an endless loop may end."""

import os
import pickle
import signal
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from loaded import BF16_CODE, KernelError, Module

from .dtypes import BF16, BOOL, DType
from .inputs import Input

PATIENCE = 30  # seconds for a call; only there to end a hang
GUARD = 0x55  # fills the gaps between an array's items


@dataclass
class Call:
    name: str
    parameters: dict[str, object]
    given: Input


@dataclass
class Death:
    output: str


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


def perform(module: Module, call: Call) -> dict[str, object] | str:
    """The outcome in the oracle's form, or the text of the error."""
    given, arrays = call.given, {}
    for name, shape in given.shapes.items():
        arrays[name] = spread(
            encode(call.parameters[name].element, given.values[name]).reshape(shape), given.steps[name]
        )
    views = arrays | {name: arrays[owner][..., part] for name, (owner, part) in given.windows.items()}
    args = [
        views[name] if name in views else encode(kind, given.values[name]).item()
        for name, kind in call.parameters.items()
    ]
    try:
        result = module.call(call.name, *args)
    except KernelError as error:
        return str(error)
    results = list(result) if type(result) is tuple else [result]
    function = module.functions[call.name]
    for n, param in enumerate(function.params[function.param_count : function.param_count + len(results)]):
        if param.dtype == BF16_CODE:
            results[n] = decode(BF16, np.array(results[n], "u2"))
    outcome = {"result": [int(item) if type(item) is bool else item for item in results]}
    for name, view in arrays.items():
        outcome[name] = decode(call.parameters[name].element, view)
        view.view(f"u{view.itemsize}")[...] = int.from_bytes(bytes([GUARD] * view.itemsize), "little")
        if (view.base.view("u1") != GUARD).any():
            return f"a write beside the items of {name}"
    return outcome


def serve(library: Path, calls: list[Call], answers: Path, log: Path) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    module = Module(library)
    with answers.open("ab", buffering=0) as file:
        for call in calls:
            signal.alarm(PATIENCE)
            file.write(pickle.dumps(outcome := perform(module, call)))
            if type(outcome) is str and ".py:" not in outcome:
                break  # CUDA's own errors leave the device unusable to this process


def perform_all(library: Path, calls: list[Call], folder: Path) -> list[dict[str, object] | str | Death]:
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
