"""ndt.scoped against NumPy, at each scope and for blocks of any size."""

import functools
import os
from fractions import Fraction

import numpy as np
import pytest
from driver import KERNELS, ROOT, build, need_device, refuse, succeed
from elements import fetch, send

from runtime import call, load_file, load_string, make, operands, upload

SCOPES = {"THREAD": 1, "Tile[2]": 2, "Tile[4]": 4, "Tile[8]": 8, "Tile[16]": 16, "WARP": 32, "BLOCK": 1024}
BLOCKS = [(1, 1), (7, 1), (32, 1), (33, 1), (256, 1), (1024, 1), (5, 9)]
M, N, WIDTH = 5, 7, 1100


def apply(module, name, *args):
    call("ndt_function_apply", make("ndt_module_find", module, name.encode()), operands(args), len(args), None, 0, None)


@functools.cache
def built(scope, dtype, device):
    text = (KERNELS / "scoped.py").read_text().replace("else BLOCK", f"else {scope}")
    return load_string(text.replace("T = f32", f"from ndt import {dtype} as T"), device, name="scoped")


def block_of(vector, rows, columns, ld, inc=1):
    return np.lib.stride_tricks.as_strided(vector, (rows, columns), (inc * 8, ld * 8))


def updated(rows, n, is_float):
    w = rows.copy()
    x, y = rows[0, :n], rows[1, :n]
    results = (
        2 * x + y, 2 * x + y, 2 * x, 2 * x - 3 * y, 3 * x, -2 * x, y, x, 2 * x + 3 * y, 2 * y - 3 * x,
        np.clip(x, -2, y), 7, np.maximum(x, y), np.minimum(x, 1), abs(x), y + 1, x - y,
        x < y, x >= 2, x * y != 0, x == 0,
    )  # fmt: skip
    for k, result in enumerate(results, 2):
        w[k, :n] = result
    square = functools.partial(block_of, rows=N, columns=N, ld=N)
    block_of(w[23], M, N, 11, 2)[...] += 2 * block_of(w[0], M, N, 6)
    block_of(w[24], M, N, 6)[...] = block_of(w[0], M, N, 11, 2)
    square(w[25])[...] = np.eye(N)
    square(w[26])[...] += np.diag([3] * M + [0] * (N - M))
    block_of(w[27], N, M, N)[...] = block_of(w[0], M, N, M).T
    square(w[28])[...] = square(w[0]).T
    square(w[29])[...] = (square(w[1]) + square(w[1]).T) / 2 if is_float else square(w[1])
    square(w[30])[...] = square(w[1]).T + np.eye(N)
    w[31, :n], w[32, :n] = np.cumsum(y), np.cumsum(x) - x
    return w


def iamax(x):
    sizes = np.append(np.where(np.isnan(x), -1, abs(x)), -1)
    return sizes.argmax(), max(sizes.max(), 0)


@functools.cache
def fixed_tree(terms):
    """As the manual gives it. Fractions stand in for a fused multiply-add."""
    sums = [np.float32(0)] * 32
    for i, term in enumerate(terms):
        sums[i % 32] = np.float32(Fraction(float(sums[i % 32])) + term)
    while len(sums) > 1:
        sums = [a + b for a, b in zip(sums[::2], sums[1::2], strict=True)]
    return sums[0]


def measured(rows, n, noise, size, limits):
    x, y, exact = rows[0, :n], rows[1, :n], [Fraction(float(each)) for each in noise[: n // 2]]
    composed = functools.reduce(lambda value, rank: (value * (2 * rank + 3) + rank) % 2**32, range(size), 0)
    return [
        x @ y, rows[0, :33] @ rows[1, :33], (block_of(rows[0], M, N, 6) * block_of(rows[1], M, N, 11, 2)).sum(),
        x.sum(), x.min(initial=limits[1]), x.max(initial=limits[0]), y.max(initial=-100), abs(x).sum(), x @ x,
        abs(x).max(initial=0), abs(x - y).sum(), *iamax(x), *iamax(noise[:n]), y.sum(), x.sum(), sum(range(size)),
        composed, size, fixed_tree(tuple(each * each for each in exact)), fixed_tree(tuple(exact)),
    ]  # fmt: skip


def check(scope, dtype, device, block, n):
    chance, threads = np.random.default_rng(n), block[0] * block[1]
    sizes = [min(SCOPES[scope], threads - first) for first in range(0, threads, SCOPES[scope])]
    sizes *= 1 + (device == "cuda")
    work = chance.integers(-4, 5, (len(sizes), 2, WIDTH)).astype(np.float64)[:, np.arange(33) % 2]
    noise = chance.normal(size=WIDTH).astype(np.float32)
    noise[n // 2 :: 3] = np.nan
    got, numbers = send(work, dtype, device), upload(np.zeros((len(sizes), sizes[0], 22)), device)
    apply(built(scope, dtype, device), "run", n, got, upload(noise, device), numbers, *block)
    got, numbers, limits = fetch(got), numbers.numpy(), (-(2**31), 2**31 - 1) if dtype == "i32" else (-np.inf, np.inf)
    for team in {0, len(sizes) // 2 - 1, len(sizes) // 2, len(sizes) - 1}:
        np.testing.assert_array_equal(got[team], updated(work[team], n, dtype != "i32"))
        want = np.broadcast_to(measured(work[team], n, noise, sizes[team], limits), (sizes[team], 22))
        numbers[team, :, 8] = numbers[team, :, 8].round()
        np.testing.assert_array_equal(numbers[team, : sizes[team]], want)


@pytest.mark.parametrize("dtype", ["f32", "i32", "f16", "f64"] if "NDT_EVERY_DTYPE" in os.environ else ["f32"])
def test_a_thread_on_the_cpu(dtype):
    for n in (0, 1, 31, 100, WIDTH):
        check("THREAD", dtype, "cpu", (1, 1), n)


@pytest.mark.parametrize(
    ("scope", "dtype"), [*((scope, "f32") for scope in SCOPES), ("WARP", "f16"), ("BLOCK", "f64"), ("BLOCK", "i32")]
)
def test_each_scope_on_cuda(scope, dtype):
    need_device("cuda")
    for block in BLOCKS:
        for n in (0, 1, 33, WIDTH if block[0] < 256 or SCOPES[scope] > 8 else 70):
            check(scope, dtype, "cuda", block, n)


def test_conjugate_gradients(target):
    chance = np.random.default_rng(0)
    factors, b = chance.normal(size=(3001, 19, 19)), chance.normal(size=(3001, 19)).astype(np.float32)
    a = (factors @ factors.transpose(0, 2, 1) + 19 * np.eye(19)).astype(np.float32)
    b[5] = 0
    x = upload(np.ones_like(b), target)
    apply(
        load_file(ROOT / "examples/conjugate_gradients.py", target),
        "solve",
        upload(a, target),
        upload(b, target),
        x,
        1e-6,
    )
    np.testing.assert_allclose(x.numpy(), np.linalg.solve(a.astype(np.float64), b[..., None])[..., 0], 0, 1e-6)


@pytest.mark.parametrize(
    ("scope", "message"), [("WARP", "the only scope on the CPU is THREAD"), ("Tile[3]", "a scope is")]
)
def test_a_scope_that_is_refused(scope, message, write):
    text = f"from ndt import *\nfrom ndt.scoped import *\n@kernel\ndef f(x: list[f32]):\n    scal({scope}, 3, 2, x)\n"
    assert message in refuse("check", write("f.py", text))
    assert succeed("run", write("f.py", text.replace(scope, "THREAD")), "f", "[1,2,3]") == "x = [2.0, 4.0, 6.0]\n"


@pytest.mark.slow
def test_the_cuda_code_builds():
    """The example has a warp's functions, and this a block's."""
    assert build(KERNELS / "scoped.py", "cuda").is_file()
    assert succeed("warm", "--target", "cuda", "--dtype", "f32", "halo_pack", "halo_unpack").startswith("built")
