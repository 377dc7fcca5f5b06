"""Loops with a second way out that compares the counter with where it began, against CPython.

nvcc miscounts their iterations unless lower/cuda/exits.c hides the test.
"""

import itertools

import numpy as np
import pytest
from driver import TARGETS, build, need_device, want_build
from loaded import Module

LOOPS = (
    ("for i in range(n + OFFSET, n + 9):", "pass"),
    ("for i in range(n - OFFSET, n - 9, -1):", "pass"),
    ("for i in range(n + OFFSET, stop, 2):", "pass"),
    ("i = n + OFFSET\n    while i < stop:", "i += 1"),
    ("i = n - OFFSET\n    while i > -stop:", "i -= 1"),
)
EXITS = (
    "if TEST:\n            break",
    "if TEST:\n            return -total",
    "if holds(TEST):\n            break",
    "ends = TEST\n        if ends or total < 0:\n            break",
)
TESTS = ("i < n", "i > n", "-i > -n", "i - n < -1", "i >= n + 5", "i <= n - 5", "i == n - 3", "not i != n + 3")
EXTRAS = """
def holds(test):
    return test
def above(i, n):
    assert i >= n
def skips(n, stop):
    total = 0
    for i in range(n, stop):
        total += i * i
        if i >= n:
            continue
        break
    return total
def asserts(n, stop):
    total = 0
    for i in range(n, stop):
        above(i, n)
        total += i * i
    return total
def tests_first(n, stop):
    total, i = 0, n
    while i >= n and i < stop:
        total += i * i
        i += 1
    return total
"""
FORM = "    total = 0\n    {}\n        {}\n        total = total * 2 + i * i\n        {}\n    return total\n"
FORMS = [
    FORM.format(head.replace("OFFSET", str(number % 3)), leave.replace("TEST", test), step)
    for number, ((head, step), leave, test) in enumerate(itertools.product(LOOPS, EXITS, TESTS))
]
NAMES = [*(f"form{number}" for number in range(len(FORMS))), "skips", "asserts", "tests_first"]
HELPERS = EXTRAS + "".join(f"def form{number}(n, stop):\n{form}" for number, form in enumerate(FORMS))
KERNEL = "@kernel\ndef run[T: (i32, i64)](out: Array1[T], n: T, stop: T) -> None:\n" + "".join(
    f"    out[{number}] = {name}(n, stop)\n" for number, name in enumerate(NAMES)
)


@pytest.fixture(scope="module", params=TARGETS)
def exits(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Module:
    source = tmp_path_factory.mktemp("exits") / "exits.py"
    source.write_text("from ndt import Array1, i32, i64, kernel\n" + HELPERS + KERNEL)
    want_build(request.param)
    path = build(source, request.param)
    need_device(request.param)
    return Module(path)


def test_every_iteration_runs(exits: Module) -> None:
    python = {}
    exec(HELPERS, python)
    for dtype, n in itertools.product(("i4", "i8"), (-3, 0, 4)):
        out = np.zeros(len(NAMES), dtype)
        exits.run(out, n, 11)
        assert dict(zip(NAMES, out.tolist(), strict=True)) == {name: python[name](n, 11) for name in NAMES}
