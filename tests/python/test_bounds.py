"""By default an index out of bounds raises, and one test of the arguments stands for the checks wherever it can."""

import os
import random

import ndt
import numpy as np
import pytest
from driver import ROOT, python

KERNELS = int(os.environ.get("NDT_BOUNDS_KERNELS", "48"))
MARGIN = 4096


class Writer:
    """Kernels that are also plain Python, whose indices are sometimes in bounds."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def number(self, names, depth=2):
        if not depth or self.pick([0, 0, 1]):
            return self.pick([*names, *names, "0", "1", "2", "len(x)"])
        a, b = self.number(names, depth - 1), self.number(names, depth - 1)
        forms = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})", "({} // 2)", "({} % 3)", "(-{})"]
        forms += ["({} & 3)", "({} >> 1)", "near({}, {})", "({0} if {0} < {1} else {1})", "({} % (n * n + 1))"]
        return self.pick(forms).format(a, b)

    def test(self, names):
        a, b = self.pick(names), self.number(names, 1)
        return self.pick(
            [
                f"0 <= {a} < len(x)",
                f"{a} < {b}",
                f"{a} >= {b}",
                f"not {a} > {b}",
                f"{a} < 0 or {a} >= len(x)",
                f"{a} + 1 <= {b} and {a} > 0",
            ]
        )

    def block(self, names, depth, in_loop=False):
        lines = []
        for _ in range(self.pick([1, 2, 3])):
            kind = self.pick(["read", "read", "set", "leave", "helper"] + ["for", "for", "if", "while"] * bool(depth))
            if kind in ("read", "helper"):
                index = self.number(names, self.pick([0, 1, 2]))
                lines.append(f"total += x[{index}]" if kind == "read" else f"total += at(x, {index})")
            elif kind == "set":
                lines.append(
                    f"k = {self.pick([self.number(names), 'x[0] - 3'])} % 64 - 8"
                    if self.pick([0, 1])
                    else f"k = {self.number(['n', 'm'])}"
                )
            elif kind == "leave":
                lines += [f"if {self.test(names)}:", "    continue" if in_loop else "    return total"]
            elif kind == "if":
                lines += [
                    f"if {self.test(names)}:",
                    *self.inner(names, depth, in_loop),
                    "else:",
                    *self.inner(names, depth, in_loop),
                ]
            elif kind == "while":
                lines += [
                    f"w{depth} = 0",
                    f"while w{depth} < m:",
                    f"    w{depth} += 1",
                    *self.inner([*names, f"w{depth}"], depth, True),
                ]
            else:
                name, step = f"i{depth}", self.pick(["1", "1", "-1", "2", "3", "(m * m + 1)"])
                lines += [
                    f"for {name} in range({self.number(names, 1)}, {self.number(names, 1)}, {step}):",
                    *self.inner([*names, name, name], depth, True),
                ]
        return lines

    def inner(self, names, depth, in_loop):
        return [f"    {line}" for line in self.block(names, depth - 1, in_loop)]

    def kernel(self, name):
        body = ["total = 0", "k = n", *self.block(["n", "m", "k"], 2), "return total"]
        return f"@kernel\ndef {name}(x: Array1[int], n: int, m: int) -> int:\n" + "".join(
            f"    {line}\n" for line in body
        )


HELPERS = "def near(a, b):\n    return a + b % 2\n\ndef at(x, i):\n    return x[i]\n"


def result_of(function, *args):
    try:
        return function(*args)
    except IndexError:
        return IndexError


def test_random_kernels_raise_exactly_where_python_does(write):
    text = HELPERS + "".join(Writer(seed).kernel(f"k{seed}") for seed in range(KERNELS))
    compiled, plain = ndt.load(write("random_indices.py", "from ndt import Array1, kernel\n" + text)), {}
    exec(text, {"kernel": lambda function: plain.setdefault(function.__name__, function), "Array1": list})
    raised = 0
    for length in (0, 1, 3, 6, 20):
        memory = np.full(2 * MARGIN + length, 10**9)  # a read outside shows in the total
        x = memory[MARGIN : MARGIN + length]
        x[:] = np.arange(length) * 7 % 11
        for name, function in plain.items():
            for n, m in ((n, m) for n in range(-4, 8) for m in (-2, 0, 1, 2, 5)):
                expected = result_of(function, x.tolist(), n, m)
                assert result_of(getattr(compiled, name), x, n, m) == expected, (name, length, n, m)
                raised += expected is IndexError
    assert 0.1 < raised / (5 * 60 * KERNELS) < 0.9


EDGES = """
from typing import Annotated
from ndt import *

@kernel
def wraps(x: Array1[int], n: int) -> int:
    return x[n * n * n]

@kernel
def narrow(x: Array1[int], n: int) -> int:
    return x[i8(n)] + x[u8(n) & 127]

@kernel
def table(x: Array1[int], n: int) -> int:
    return (1, 2, 3)[n]

@kernel
def local(x: Array1[int], n: int) -> int:
    values: Annotated[list[int], 4] = []
    values[n] = 5
    return values[3]

@kernel
def vector(x: Array1[int], n: int) -> int:
    return sum(load[Vector[int, 4]](x, n))

@kernel
def sliced(x: Array1[int], n: int) -> int:
    return x[2:][n]

@kernel
def changed(x: Array1[int], n: int) -> int:
    k = 0
    p = ref(k)
    p[0] = n
    return x[k]

@elementwise
def pick(i: int) -> int:
    return (10, 20, 30)[i]
"""


def test_edges(write):
    m, x = ndt.load(write("edges.py", EDGES)), np.arange(6)
    good = [
        m.wraps(x, -1),
        m.wraps(x, 2**22),
        m.narrow(x, 258),
        m.table(x, -3),
        m.local(x, 3),
        m.local(x, -1),
        m.vector(x, 2),
        m.sliced(x, 3),
        m.changed(x, 5),
    ]
    assert good == [5, 0, 4, 1, 5, 5, 14, 5, 5]
    assert m.pick(np.array([2, -3])).to_python() == [30, 10]
    bad = [
        (m.wraps, 2),
        (m.wraps, 2**21),
        (m.narrow, 255),
        (m.table, 3),
        (m.local, 4),
        (m.local, -5),
        (m.vector, 3),
        (m.sliced, 4),
        (m.changed, 6),
    ]
    for function, n in [*bad, (lambda x, n: m.pick(x), 0)]:
        with pytest.raises(IndexError, match=r"edges.py:\d+"):
            function(x, n)


EXTREMES = """
from ndt import *

@kernel
def shifted(x: Array1[int], n: int) -> int:
    total = 0
    for k in range(len(x)):
        total += x[k + n]
    return total

@kernel
def numbered(x: Array1[int], n: int) -> int:
    total = 0
    for k, value in enumerate(x, n):
        total += x[k]
    return total

@kernel
def strided(x: Array1[int], n: int) -> int:
    total = 0
    for k in range(5):
        total += x[k * n]
    return total
"""


@pytest.mark.parametrize("check", [None, True])
def test_indices_that_go_round_64_bits(write, check):
    m, x = ndt.load(write("extremes.py", EXTREMES), check=check), np.arange(40)
    for function in (m.shifted, m.numbered, m.strided):
        assert function(x, 0) == (0 if function is m.strided else 780)
        for n in (-(2**63), 1 - 2**63, 2**63 - 1, 2**63 - 20, 2**62, 2**62 + 1):
            with pytest.raises((IndexError, OverflowError)):
                function(x, n)


DEEP = """
import threading, ndt
from typing import Annotated

@ndt.kernel
def dive(n: int) -> int:
    room: Annotated[list[int], 8000] = []
    room[n % 8000] = n
    return 0 if n == 0 else dive(n - 1) + room[n * 7 % 8000]

def run():
    try:
        dive(10**7)
    except RecursionError:
        print("stopped")

run()
threading.stack_size(400_000)
threading.Thread(target=run).start()
"""


def test_recursion_with_large_frames_raises(write):
    assert python(write("deep.py", DEEP)) == "stopped\n" * 2


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize(("name", "count"), [("heat", 3), ("nbody", 3), ("mandelbrot", 1)])
def test_plain_loops_need_only_the_one_test(name, count, target):
    text = (ROOT / f"examples/{name}.py").read_bytes()
    code = ndt._core.Source(f"{name}.py".encode(), text, (), (), {}, target, None, False, False).emit()
    assert code.count("_stays_in_bounds(") == 2 * count  # defined, and called
