"""ndt.random.Generator, in Python and in kernels."""

import math

import ndt
import numpy as np
import pytest
from ndt import kernel, prange
from ndt.random import Generator

# The known answers of Philox4x32-10 that come with Random123, as the key, the counter and the output.
KNOWN = [
    ("00000000 00000000", "00000000 00000000 00000000 00000000", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff ffffffff", "ffffffff ffffffff ffffffff ffffffff", "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ("a4093822 299f31d0", "243f6a88 85a308d3 13198a2e 03707344", "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


def test_known_answers():
    two_words = kernel(lambda rng: (rng.bits(), rng.bits()))
    for row in KNOWN:
        k0, k1, c0, c1, c2, c3, a, b, c, d = (int(word, 16) for word in " ".join(row).split())
        seed, block, stream, answer = k1 << 32 | k0, c1 << 32 | c0, c3 << 32 | c2, (a << 32 | b, c << 32 | d)
        rng = Generator(seed, stream, 2 * block)
        assert (rng.bits(), rng.bits()) == answer
        if block < 2**63:  # A kernel counts its words in 64 bits.
            assert two_words(Generator(seed, stream, 2 * block)) == answer


def draw(seed, reals, integers):
    for i in prange(len(reals)):
        rng = Generator(seed, i)
        reals[i, 0] = rng.random()
        reals[i, 1] = rng.uniform(-3, 0.1)
        reals[i, 2] = rng.standard_normal()
        integers[i, 0] = rng.integers(6)
        reals[i, 3] = rng.normal(10, 0.3)
        reals[i, 4] = ndt.random.Generator(seed + 1, stream=i).normal()
        integers[i, 1] = rng.integers(-(2**62), 2**62 + 2**61)  # A quarter of these words are rejected.


def drawn(function, count, target="cpu"):
    arrays = ndt.asarray(np.zeros((count, 5))).to(target), ndt.asarray(np.zeros((count, 2), int)).to(target)
    function(2**40 + 7, *arrays)
    return [np.asarray(array.to("cpu")) for array in arrays]


@pytest.fixture(scope="module")
def in_python():
    reals, integers = np.zeros((1500, 5)), np.zeros((1500, 2), int)
    draw(2**40 + 7, reals, integers)
    return [reals.tobytes(), integers.tobytes()]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_kernel_draws_what_python_does(in_python, target, threads):
    ndt.set_threads(threads)
    try:
        assert [array[:1500].tobytes() for array in drawn(kernel(draw), 100_000, target)] == in_python
    finally:
        ndt.set_threads(None)
    assert "__global__" in ndt.compile_str(kernel(draw), 1, np.zeros((9, 5)), np.zeros((9, 2), int), target="cuda")


def test_an_interpreted_kernel_draws_the_same(in_python, monkeypatch):
    monkeypatch.setenv("NDT_INTERPRET", "1")
    assert [array.tobytes() for array in drawn(kernel(draw), 1500)] == in_python


def test_moments():
    count = 400_000
    reals, integers = drawn(kernel(draw), count)
    columns = [*reals.T, integers[:, 0], integers[:, 1] / 2.0**61]
    means = [0.5, -1.45, 0, 10, 0, 2.5, 0.5]
    deviations = [1 / math.sqrt(12), 3.1 / math.sqrt(12), 1, 0.3, 1, math.sqrt(35 / 12), 5 / math.sqrt(12)]
    margin = 5 / math.sqrt(count)
    for column, mean, deviation in zip(columns, means, deviations, strict=True):
        assert abs(column.mean() - mean) < margin * deviation
        assert abs(column.std() / deviation - 1) < margin
    assert abs((reals[:, 2] ** 4).mean() - 3) < margin * math.sqrt(96)
    assert np.abs(np.corrcoef([*columns, np.roll(columns[0], 1)]) - np.eye(8)).max() < margin


def test_a_generator_goes_on_from_python_to_a_kernel_and_back():
    ours, theirs = Generator(-5, 3), Generator(-5, 3)
    once = kernel(lambda rng: rng.normal())
    assert [ours.normal(), once(ours), once(ours), ours.normal()] == [theirs.normal() for _ in range(4)]
    assert kernel(lambda seed: Generator(seed, 3).normal())(5) == Generator(5, 3).normal()
    assert kernel(lambda seed: Generator(seed, 3))(5) == Generator(5, 3)
    for function in (lambda n: Generator(1).integers(n), lambda n: Generator(1).integers(4, n)):
        for form in (function, kernel(function)):
            with pytest.raises(ValueError, match="needs low < high"):
                form(0)
