"""`ndtc explain` names each loop by its line, and says what it became or what held it back."""

import re

import pytest
from driver import KERNELS, Write, refuse, succeed

# A kernel of scheduled.py, a target, and for each of its loops in order some words that its notes must have.
BECAME = [
    ("product_ikj", "cpu", ["split threads tiled", "independent simd", "interchanged register", "independent tiled"]),
    ("product_ikj", "cuda", ["split grid tiled", "independent grid", "interchanged register", "independent tiled"]),
    ("min_plus", "cpu", ["independent tiled", "independent tiled", "tiled"]),
    ("gram", "cpu", ["tiled"] * 3),
    ("convolve", "cuda", ["tiled", "independent", *["tiled"] * 4]),
    ("tally", "cpu", ["private checked"]),
    ("tally_atomically", "cuda", ["private"]),
    ("sparse", "cuda", ["grid", "batched serial"]),
    ("sparse_shared", "cuda", ["grid", "grouped"]),
    ("neighbours", "cpu", ["threads reordered", "independent simd peeled", "unrolled", "unrolled"]),
    ("add_rows", "cpu", ["independent threads", "independent simd"]),
    ("nearest", "cpu", ["simd", "serial", "serial"]),
    ("divide", "cpu", ["divisor"]),
    ("row_statistics", "cuda", ["grid", "grouped serial", "grouped serial"]),
    ("scan_by_columns", "cpu", ["serial", "interchanged serial", "independent threads"]),
    ("look_up", "cuda", ["independent rehearsed private"]),
    ("hop", "cuda", ["serial"]),
    ("through_pointer", "cuda", ["serial"]),
    ("residues", "cuda", ["rehearsed"]),
    ("least_by_steps", "cuda", ["host", "grid", "rehearsed private", "independent grid"]),
    ("narrow_peaks", "cuda", ["serial", "serial"]),
    ("scan_in_place", "cuda", ["grid", "grouped"]),
    ("shades", "cuda", ["private", "independent grid"]),
]
HELD_BACK = [
    ("for i in range(1, len(x)): x[i] += x[i - 1]", "cuda", "serial: .* writes an element of 'x' on line 5"),
    ("for i in range(1, len(x)): x[i] += x[i - 1]", "cpu", "serial: .* writes an element of 'x' on line 5"),
    ("for i in range(len(x)): x[i] += 1", "cpu", "serial: .* too light.*\n +help: its iterations are independent"),
    ("for i in range(len(x)): x[where[i]] = i", "cpu", "serial: .* can raise an error.*\n +help: .*write prange"),
    ("for i in range(len(x)): x[where[i]] = i", "cuda", "serial: .* writes an element of 'x' on line 5"),
    ("for i in prange(len(x)): x[i] = math.gamma(x[i])", "cpu", "scalar: .*gamma, which has no vector form"),
    ("for _ in range(7): x[0] *= x[1]", "cpu", "unrolled: It is short"),
    ("while x[0] > 1: x[0] /= 2", "cpu", "serial: .*while loop"),
]


def words_by_line(text: str) -> dict[int, set[str]]:
    loops = re.findall(r"(?m)^\S+:(\d+): .*\n((?: .*\n)+)", text)
    return {int(line): set(re.findall(r"(?m)^    (\w+):", notes)) for line, notes in loops}


@pytest.mark.parametrize(("kernel", "target", "wanted"), BECAME)
def test_what_loops_became(kernel: str, target: str, wanted: list[str]) -> None:
    source = KERNELS / "scheduled.py"
    before, _, after = source.read_text().partition(f"def {kernel}(")
    lines = enumerate(after.partition("@kernel")[0].splitlines(), before.count("\n") + 1)
    found = words_by_line(succeed("explain", source, "--target", target))
    for line, words in zip((number for number, text in lines if " for " in text), wanted, strict=True):
        assert set(words.split()) <= found[line], line
        assert not {"independent", "serial"} <= found[line], line


@pytest.mark.parametrize(("loop", "target", "pattern"), HELD_BACK)
def test_what_held_a_loop_back(write: Write, loop: str, target: str, pattern: str) -> None:
    head = "import math\nfrom ndt import *\n@kernel\ndef f(x: Array1[float], where: Array1[int]) -> None:\n"
    text = succeed("explain", write("held.py", f"{head}    {loop}\n"), "--target", target)
    assert f"held.py:5: {loop}\n" in text
    assert re.search(pattern, text)


def test_a_prange_that_gets_no_threads(write: Write) -> None:
    text = """from ndt import *
@kernel
def f(x: Array2[float]) -> None:
    for j in prange(x.shape[1]):
        while x[0, j] > 1:
            for i in prange(len(x)):
                x[i, j] /= 2
"""
    assert words_by_line(succeed("explain", write("inner.py", text), "--target", "cuda"))[6] == {"serial"}


def test_a_faulty_file_gets_its_error(write: Write) -> None:
    source = write("bad.py", "from ndt import *\n@kernel\ndef f() -> int:\n    return missing\n")
    assert re.search(r"bad.py:4:\d+: error: .*missing", refuse("explain", source))
