"""Random control flow over integers gives what CPython gives, in serial code and in a prange."""

import random

import numpy as np
import pytest
from driver import TARGETS, build, need_device
from loaded import Module

NAMES = ["a", "b", "c"]
PROGRAMS = 12
KERNELS = """
@kernel
def serial{n}(x: Array1[int], out: Array1[int]):
    for i in range(len(out)):
        out[i] = program{n}(x, i)

@kernel
def parallel{n}(x: Array1[int], out: Array1[int]):
    for i in prange(len(out)):
        out[i] = program{n}(x, i)
"""


class Writer:
    """Writes functions that always end, and whose values stay far from overflow."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.counters = 0

    def value(self, depth: int = 2) -> str:
        if not depth:
            return self.rng.choice([*NAMES, *NAMES, "i", "x[i]", "x[i - 3]", str(self.rng.randint(-9, 9))])
        forms = ["{} + {}", "{} - {}", "{} * {}", "{} ^ {}", "{} // ({} | 1)", "{} % ({} | 1)", "{} >> ({} & 3)"]
        forms += ["min({}, {})", "abs({})", "{} and {}", "{} or {}", "{} if {} > 0 else {}", "x[{} % 64 - 32]"]
        return "(" + self.rng.choice(forms).format(*(self.value(self.rng.randrange(depth)) for _ in range(3))) + ")"

    def test(self) -> str:
        # The mask is not 1: nvcc 13.0 crashes on `c += k; if (!(c & 1)) break;` in any loop over k.
        forms = ["{} < {}", "{} % 3 == 0", "{} <= {} < {}", "not {} & 5", "{} > 0 and {} != {}"]
        return self.rng.choice(forms).format(*(self.value(self.rng.randrange(2)) for _ in range(3)))

    def block(self, depth: int, in_loop: bool) -> list[str]:
        return ["    " + line for _ in range(self.rng.randint(1, 3)) for line in self.statement(depth, in_loop)]

    def otherwise(self, depth: int, in_loop: bool) -> list[str]:
        return ["else:", *self.block(depth, in_loop)] if self.rng.random() < 0.3 else []

    def loop(self, depth: int, in_loop: bool) -> list[str]:
        self.counters += 1
        k, bound = f"k{self.counters}", self.rng.choice(["4", "len(x) % 7", f"{self.value(1)} % 6"])
        head = self.rng.choice(
            [
                [f"for {k} in range({bound}):"],
                [f"for {k} in range({bound}, -3, -2):"],
                [f"{k} = 0", f"while {k} < {bound}:", f"    {k} += 1"],
            ]
        )
        return [*head, f"    c += {k}", *self.block(depth, True), *self.otherwise(depth, in_loop)]

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        kind = self.rng.choice(["assign", "swap", "leave", *["if", "loop", "loop"] * bool(depth)])
        first, second = self.rng.sample(NAMES, 2)
        if kind == "assign":
            return [f"{first} = {self.value()} % 199 - 99"]
        if kind == "swap":
            return [f"{first}, {second} = {second}, ({first} + {self.value(1)}) % 101"]
        if kind == "leave":
            exits = [f"return {first} - i", *["break", "continue"] * 2 * in_loop]
            return [f"if {self.test()}:", "    " + self.rng.choice(exits)]
        if kind == "if":
            return [f"if {self.test()}:", *self.block(depth - 1, in_loop), *self.otherwise(depth - 1, in_loop)]
        return self.loop(depth - 1, in_loop)

    def function(self, name: str) -> str:
        body = ["a, b, c = x[i], i % 10, 1", *self.loop(self.rng.randrange(3), False), "return a + 3 * b + 7 * c"]
        return f"def {name}(x, i):\n" + "".join(f"    {line}\n" for line in body)


SOURCES = [Writer(seed).function(f"program{seed}") for seed in range(PROGRAMS)]


@pytest.fixture(scope="module", params=TARGETS)
def programs(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Module:
    path = tmp_path_factory.mktemp("random") / "programs.py"
    path.write_text("from ndt import *\n" + "".join(text + KERNELS.format(n=n) for n, text in enumerate(SOURCES)))
    library = build(path, request.param)
    need_device(request.param)
    return Module(library)


@pytest.mark.parametrize("n", range(PROGRAMS))
def test_program(programs: Module, n: int) -> None:
    x, scope = np.random.default_rng(n).integers(-99, 100, 257), {}
    exec(SOURCES[n], scope)
    want = [scope[f"program{n}"](x.tolist(), i) for i in range(len(x))]
    for form in ("serial", "parallel"):
        out = np.zeros_like(x)
        programs.call(f"{form}{n}", x, out)
        assert out.tolist() == want, f"{form}:\n{SOURCES[n]}"
