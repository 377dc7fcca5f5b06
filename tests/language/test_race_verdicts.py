"""Whenever two iterations of a random prange conflict, the loop is refused, runs in order, or its call is refused.

A race need not show in a result, so CPython lists the elements that each iteration touches, and the emitted C is made
to tell which form of the loop it ran. NDT_RACE_FILES sets how many files of loops are tried.
"""

import ctypes
import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from driver import execute, ndtc, succeed
from loaded import KernelError, Module

LOOPS_IN_A_FILE, CALLS_OF_A_LOOP = 40, 300
HEADER = "from ndt import Array2, kernel, prange, u8\n"
SIGNATURE = "(a: Array2[int], b: Array2[int], n: int, k: int, m: int) -> None:"

OFFSETS = ["", "", "", " + 1", " - 1", " + 2", " + k", " + k", " - k", " + m", " + k + m", " + n", " + w", " + k - 1"]
FIXED = ["0", "1", "-1", "k", "m", "k + 1", "k - 1", "w"]
RANGES = ["n", "n", "k, n", "m, n", "1, n", "k, k + n", "len(x)", "x.shape[1]", "k, n, 2", "n, k, -1", "n // 2"]
RANGES += ["k // 2, n", "min(k, m), max(k, m)", "int(0.75 * k), n", "m, n, 2"]
VIEWS = ["", "", "", "", "", "[k:]", "[:m]", "[:, k:]", "[:, :m]", "[1:]", "[:, ::-1]", "[:, ::2]", ".T"]
GUARDS = ["i <= v", "k <= 0", "m < 0", "i % 2 == 0", "i != k", "i > m", "k != m", "i + k >= 0", "(i + m) % 2 != 1"]


def subscript(pick: random.Random, counters: list[str]) -> str:
    counter = pick.choice(counters)
    scaled = pick.choice(
        ["{}"] * 8 + ["2 * {}", "-{}", "{} // 2", "n - 1 - {}", "({} + 1) % len(x)", "{} % 3", "abs({} - m)"]
    )
    return scaled.format(counter) + pick.choice(OFFSETS)


def random_loop(pick: random.Random) -> tuple[list[str], str, str]:
    """The lines that lead to one statement, and the places that it writes and reads."""
    lines = [
        "v = u8(k + 35)",
        "w = int(v) % 70 - 35",
        f"x = a{pick.choice(VIEWS)}",
        f"y = {pick.choice(['x', 'x', 'a' + pick.choice(VIEWS), 'b' + pick.choice(VIEWS)])}",
    ]
    inner = pick.choice([None, None, "range", "prange"])
    heads = [f"for i in prange({pick.choice(RANGES)}):"]
    heads += [f"for j in {inner}({pick.choice(RANGES)}):"] if inner else []
    heads += [f"if {pick.choice(GUARDS)}:"] * (pick.random() < 0.4)
    order = pick.choice([1, -1])

    def axes() -> list[str]:
        return [subscript(pick, ["i"]), subscript(pick, ["j"]) if inner else pick.choice(FIXED)][::order]

    written = axes()
    read = [own if pick.random() < 0.6 else other for own, other in zip(written, axes(), strict=True)]
    lines += ["    " * depth + head for depth, head in enumerate(heads)]
    return [*lines, "    " * len(heads)], f"x[{', '.join(written)}]", f"y[{', '.join(read)}]"


# Each is sound as it stands: its loops and guard, the subscript that it writes, and those that it may read.
NONLINEAR = [
    ("i: n; j: k", "i * k + j", "i * k + j"),
    ("i: n; j: k", "j * n + i", "j * n + i"),
    ("i: n; j: i", "i * n + j", "j * n + i"),
    ("i: 1, n; j: 1, k - 1; (i + j) % 2 == 0", "i * k + j", "i * k + j - 1; (i - 1) * k + j; i * k + j + k"),
    ("i: m + 1, n; j: m + 1, n", "i * n + j", "i * n + m; m * n + j"),
    ("i: n; j: i + 1", "i * (i + 1) // 2 + j", "i * (i + 1) // 2 + j"),
    ("i: n; j: i, n", "j * (j + 1) // 2 + i", "j * (j + 1) // 2 + i"),
    ("i: n; j: i + 1, n", "n * i - i * (i + 1) // 2 + j - i - 1", "n * i - i * (i + 1) // 2 + j - i - 1"),
    ("i: n * k", "i % k * n + i // k", "i % k * n + i // k"),
    ("i: n * k * m", "(i // (k * m) * m + i % m) * k + i // m % k", "(i // (k * m) * m + i % m) * k + i // m % k"),
    ("i: 4 * n", "i // k * 2 * k + i % k", "i // k * 2 * k + i % k + k"),
    ("i: 4 * n; i ^ k > i", "i", "i ^ k"),
    ("i: 4 * n; i & k == 0", "i", "i + k; i | k; i ^ k"),
    ("i: 4 * n; i & (1 << k)", "i", "i ^ (1 << k); i - (1 << k)"),
    ("i: 4 * n; (i >> k) & 1 == 0", "i | (1 << k)", "i"),
    ("i: 4 * n", "(i >> k << k + 1) | (i & (1 << k) - 1)", "(i >> k << k + 1) | (i & (1 << k) - 1) | 1 << k"),
    ("i: 4 * n", "(i & -(1 << k)) << 1 | i & (1 << k) - 1", "((i & -(1 << k)) << 1 | i & (1 << k) - 1) + (1 << k)"),
    ("i: n * k", "(n - 1 - i // k) * k + i % k", "(n - 1 - i // k) * k + i % k"),
    ("i: n; j: 1 << k", "i << k | j", "i << k | j"),
    ("i: n; j: 8", "i * 8 + (j ^ (i & m))", "i * 8 + (j ^ (i & m))"),
]
INNER_LOOPS = [
    "for j in prange({start}, {stop}):",
    "for j in prange({start}, {stop}):",
    "j = ({start}) - 1\nwhile j + 1 < ({stop}):\n    j += 1",
    "j = ({stop})\nfor _ in range({start}, {stop}):\n    j -= 1",
    "j = ({start}) - 2\nfor _ in range(m):\n    j += 1\nfor _ in range({start}, {stop}):\n    j += 1",
]
SLIPS = {
    r"\b[nkm]\b": ["n", "k", "m", "(n + 1)", "(k - 1)", "(m + 1)"],
    r"\b[ij]\b(?!:)": ["i", "(i + 1)", "(i - 1)", "(i + m)", "(i // 2)", "(-i)"],
    r"\b\d\b": ["0", "1", "2", "3"],
    r"(?<= )[-+|^&](?= )": ["+", "-", "|", "^", "&"],
}


def slipped(pick: random.Random, text: str) -> str:
    pattern = pick.choice([pattern for pattern in SLIPS if re.search(pattern, text)])
    start, stop = pick.choice([match.span() for match in re.finditer(pattern, text)])
    return text[:start] + pick.choice(SLIPS[pattern]) + text[stop:]


def nonlinear_loop(pick: random.Random) -> tuple[list[str], str, str]:
    """A sound loop with up to two slips of the pen, so that a proof that is slightly wrong would pass it."""
    heads, written, reads = pick.choice(NONLINEAR)
    outermost, *others = heads.split("; ")
    text = "\n".join([*others, written, pick.choice(reads.split("; "))])
    for _ in range(pick.choice([0, 1, 1, 1, 2])):
        text = slipped(pick, text)
    *others, written, read = text.splitlines()
    lines = [f"for i in prange({outermost[3:]}):"]
    for depth, head in enumerate(others, 1):
        start, _, stop = head.removeprefix("j: ").rpartition(", ")
        form = pick.choice(INNER_LOOPS).format(start=start or 0, stop=stop) if ":" in head else f"if {head}:"
        lines += ["    " * depth + line for line in form.splitlines()]
    written, read = pick.choice([(written, read), (written, read), (read, written), (written, written)])
    return [*lines, "    " * (len(others) + 1)], f"a[0, {written}]", f"a[0, {read}]"


def function_text(name: str, lines: list[str], statement: str) -> str:
    return f"def {name}{SIGNATURE}\n" + "\n".join("    " + line for line in lines) + statement + "\n"


def conflict_finder(lines: list[str], written: str, read: str) -> Callable[..., bool]:
    """A function of the kernel's arguments, where each element holds its own number."""
    iteration = "(i, j)" if "for j in prange" in "".join(lines) else "i"
    writers, users = defaultdict(set), defaultdict(set)

    def note(who: object, target: int, source: int) -> None:
        for elements in (writers[target], users[target], users[source]):
            elements.add(who)

    names = {"Array2": list, "prange": range, "u8": lambda value: value % 256, "note": note}
    exec(function_text("trace", lines, f"note({iteration}, {written}, {read})"), names)

    def conflicts(*args: object) -> bool:
        writers.clear()
        users.clear()
        names["trace"](*args)
        return any(len(users[element]) > 1 for element in writers)

    return conflicts


def telling_module(texts: dict[str, str], folder: Path) -> Module:
    """Those of the kernels that are not refused. Its `in_order` is set by a loop that runs so."""
    source = folder / "loops.py"
    source.write_text(HEADER + "".join(f"@kernel\n{text}" for text in texts.values()))
    lines, refused = source.read_text().splitlines(), set()
    for line, message in re.findall(r"(?m)^\S+?:(\d+):\d+: error: (.*)", ndtc("check", source).stderr):
        assert "would race" in message
        refused.add(re.findall(r"def (\w+)", "\n".join(lines[: int(line)]))[-1])
    source.write_text(HEADER + "".join(f"@kernel\n{text}" for name, text in texts.items() if name not in refused))
    code = re.sub(r"// .*(run in order|take turns).*", "in_order = 1;", succeed("emit", source))
    (folder / "loops.c").write_text("int in_order;\n" + code)
    done = execute("cc", "-O0", "-w", "-shared", "-fPIC", "-fopenmp", "loops.c", "-lm", "-o", "loops.so", cwd=folder)
    assert done.returncode == 0, done.stderr
    return Module(folder / "loops.so")


def long_row_arguments(pick: random.Random) -> tuple:
    row = np.arange(pick.choice([20, 64, 400, 400]))[None]
    return row, row, *(pick.randint(pick.choice([-4, 0, 1, 2]), 6) for _ in range(3))


def random_arguments(pick: random.Random) -> tuple:
    rows, columns, shift = pick.randint(1, 7), pick.randint(1, 7), pick.choice([0, 0, 1, 8])
    whole = np.arange(16 * 8).reshape(16, 8)
    return whole[:rows, :columns], whole[shift : shift + rows, :columns], *(pick.randint(-4, 5) for _ in range(3))


@pytest.mark.parametrize("seed", range(int(os.environ.get("NDT_RACE_FILES", "2"))))
@pytest.mark.parametrize(
    ("make_loop", "make_arguments"),
    [(random_loop, random_arguments), pytest.param(nonlinear_loop, long_row_arguments, marks=pytest.mark.slow)],
    ids=["affine", "nonlinear"],
)
@pytest.mark.sampled
def test_no_conflict_goes_unnoticed(make_loop: Callable, make_arguments: Callable, seed: int, tmp_path: Path) -> None:
    pick = random.Random(seed)
    loops = {f"loop{number}": make_loop(pick) for number in range(LOOPS_IN_A_FILE)}
    texts = {name: function_text(name, lines, f"{to} = 2 * {of} + i") for name, (lines, to, of) in loops.items()}
    module = telling_module(texts, tmp_path)
    in_order, outcomes = ctypes.c_int.in_dll(module.library, "in_order"), Counter()
    for name in module.functions:
        conflicts = conflict_finder(*loops[name])
        for _ in range(CALLS_OF_A_LOOP):
            args = make_arguments(pick)
            try:
                has_conflict = conflicts(*args)
            except (IndexError, ValueError, ZeroDivisionError):
                continue
            in_order.value = 0
            try:
                module.call(name, *args)
                is_parallel = not in_order.value
            except KernelError as error:
                is_parallel = "overlap" not in str(error)
            assert not (has_conflict and is_parallel), (
                f"{texts[name]}{args[0].shape}, b from {args[1][0, 0]}, {args[2:]}"
            )
            outcomes[has_conflict, is_parallel] += 1
    assert outcomes[True, False] > 50, "the loops are meant to conflict"
    assert 2 * outcomes[False, True] > outcomes[False, False], "a call with no conflict often stays parallel"
