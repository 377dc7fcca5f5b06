"""Loops whose counters cross most of their types, against CPython.

ptxas overflows as it unrolls them unless lower/cuda/unrolling.c forbids that.
"""

import itertools
from collections.abc import Iterator

import numpy as np
import pytest
from driver import TARGETS, build, need_device, want_build
from loaded import Module

DTYPES = {"i32": "i4", "u32": "u4", "i64": "i8", "u64": "u8"}
BODY = "        seen ^= i\n        iterations += 1\n"
LOOPS = (
    "    i = low\n    while i < high:\nBODY        i += STEP\n",
    "    i = high\n    while i > low:\nBODY        i -= STEP\n",
    "    i = low\n    while i <= high:\nBODY        after = i + STEP\n        i = after\n",
    "    i = low\n    while True:\nBODY        i += STEP\n        if i >= high:\n            break\n",
    "    i = low\n    while less(i, high):\nBODY        i = add(i, STEP)\n",
    "    for i in range(low, high, STEP):\nBODY",
    "    for i in range(high, low, -STEP):\nBODY",
    "    for i in range(max(low, -(2**62) - 99), min(high, 2**62 + 99), STEP):\nBODY",
    "    for i in range(low % 7, high % 11, STEP):\n        seen = i\n",
)


def forms(dtype: str) -> Iterator[tuple[str, int]]:
    """The body of a function, and its step."""
    bits = int(dtype[1:])
    steps = [2 ** (bits - 2) - 1, 2 ** (bits - 3) + 3, 2 ** (bits - 5), 2 ** (bits - 12) + 1]
    for loop, step in itertools.product(LOOPS, steps):
        if dtype != "u64" or "range" not in loop:  # a range's counter is an i64
            text = loop.replace("BODY", BODY).replace("STEP", str(step))
            yield f"    seen, iterations = 0, 0\n{text}    return iterations, seen & 0x7FFFFFFF\n", step


def helpers(dtype: str) -> str:
    made = [f"def {dtype}_{n}(low, high):\n{body}" for n, (body, _) in enumerate(forms(dtype))]
    return "".join(made)


def kernel(dtype: str) -> str:
    calls = [
        f"    out[{n}, 0], out[{n}, 1] = {dtype}_{n}(ends[{n}, 0], ends[{n}, 1])\n" for n, _ in enumerate(forms(dtype))
    ]
    return f"@kernel\ndef run_{dtype}(ends: Array2[{dtype}], out: Array2[int]) -> None:\n" + "".join(calls)


SHARED = "def less(a, b):\n    return a < b\ndef add[T](a: T, b: T):\n    return a + b\n"


@pytest.fixture(scope="module", params=TARGETS)
def strides(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Module:
    source = tmp_path_factory.mktemp("strides") / "strides.py"
    head = f"from ndt import Array2, kernel, {', '.join(DTYPES)}\n{SHARED}"
    source.write_text(head + "".join(helpers(dtype) + kernel(dtype) for dtype in DTYPES))
    want_build(request.param)
    path = build(source, request.param)
    need_device(request.param)
    return Module(path)


@pytest.mark.parametrize("share", [1, 3, 1000])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_iteration_runs(strides: Module, dtype: str, share: int) -> None:
    python = {"less": lambda a, b: a < b, "add": lambda a, b: a + b}
    exec(helpers(dtype), python)
    limits = np.iinfo(DTYPES[dtype])
    # A step's room at each end, so that no counter wraps.
    lows = [(limits.min + step, step) for _, step in forms(dtype)]
    ends = [(low, low + (limits.max - step - low) // share) for low, step in lows]
    out = np.zeros((len(ends), 2), "i8")
    getattr(strides, f"run_{dtype}")(np.array(ends, DTYPES[dtype]), out)
    assert out.tolist() == [list(python[f"{dtype}_{n}"](*pair)) for n, pair in enumerate(ends)]
